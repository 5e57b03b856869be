"""Coulomb friction, in a form that a fixed step can integrate.

The force is c sign(v), exactly, above a small speed. Below that it is proportional to v, so a joint
that should stick creeps instead. The speed is that which the friction alone stops in about 2 ms.
"""

from typing import Any, NamedTuple

STOPPING_TIME = 0.002  # s; RK4 follows this well at the default step of 1 ms


class DryFriction(NamedTuple):
    """The Coulomb friction of one joint."""

    size: float  # c, in N or N·m
    creep: float  # the speed from which it has that size

    @classmethod
    def of_joint(cls, size: float, least_inertia: float) -> "DryFriction":
        """`least_inertia` is the least ratio of the joint's effort to its acceleration."""
        return cls(size, size * STOPPING_TIME / least_inertia if size else 1.0)

    def force(self, v: Any) -> Any:
        """Return c clip(v / creep, −1, 1), in arithmetic that serves floats and arrays alike."""
        return self.size * (abs(v + self.creep) - abs(v - self.creep)) / (2 * self.creep)
