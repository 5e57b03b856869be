"""The 2-link arm: its model and its controller."""

from polestep.arm.model import Arm

__all__ = ["Arm"]
