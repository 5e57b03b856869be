"""A cart-pole, a 2-link arm and a biped's legs, for ROS 2 and for plain Python.

The public API is what its modules list in `__all__`. Every other name is private and may change.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polestep.lab.simulate.run import simulate

__all__ = ["simulate"]


def __getattr__(name: str) -> Any:
    """Import `simulate` on first use, since every node and command imports this file."""
    if name != "simulate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from polestep.lab.simulate.run import simulate

    return simulate
