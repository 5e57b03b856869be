"""Moving to scaled_system.py."""

from polestep.mechanism.scaled_system import ScaledSystem as Machine

__all__ = ["Machine"]
