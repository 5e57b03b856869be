"""The 2-link arm: its equations, its controller and its rig.

Read `model` first, then `kinematics` and `controller`. `target`, `reference` and `circle` say where
the arm should be. The other modules describe the rig: its parameters, its page and its reports.
"""

from polestep.arm.model import Arm

__all__ = ["Arm"]
