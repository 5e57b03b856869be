"""Moving to bodies.py."""

from polestep.mechanism.bodies import BASE, JointedBody

__all__ = ["BASE", "JointedBody"]
