"""Moving to polynomials.py."""

from polestep.mechanism.polynomials import PER_JOINT

__all__ = ["PER_JOINT"]
