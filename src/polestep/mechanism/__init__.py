"""Any mechanism that a URDF describes: its equations, and a controller that swings it up."""

from polestep.mechanism.model import Mechanism

__all__ = ["Mechanism"]
