"""The dry friction of a joint: c sign(v) while it slides, and up to a static level at rest.

`sticking.py` integrates that law exactly. A solver that needs a continuous force takes
`DryFriction.force`, which rounds off the jump at v = 0.
"""

from typing import Any, NamedTuple

from polestep.numerics.arrays import clip
from polestep.settings.fields import SettingError

STOPPING_TIME = 0.002  # s; RK4 follows the rounded force well at a step of 1 ms
_FADING = 0.03  # of the speed that c alone stops in one period


class DryFriction(NamedTuple):
    """The dry friction of one joint, in N or N·m."""

    size: float  # c, the Coulomb friction while it slides
    static: float  # the most that it holds at rest, which is c or more
    creep: float  # the speed that c alone stops in STOPPING_TIME

    @classmethod
    def of_joint(cls, size: float, stiction: float, least_inertia: float) -> "DryFriction":
        """`least_inertia` is the least ratio of the joint's effort to its acceleration."""
        static = max(size, stiction)
        creep = (size or static) * STOPPING_TIME / least_inertia if static else 1.0
        return cls(size, static, creep)

    def force(self, v: Any) -> Any:
        """Return c clip(v / creep, −1, 1), in arithmetic that serves floats and arrays alike."""
        return self.size * (abs(v + self.creep) - abs(v - self.creep)) / (2 * self.creep)

    def to_overcome(self, speed: float, wanted: float, period: float) -> float:
        """Return what a motor must add for one period, to go from `speed` to the `wanted` speed.

        That is c, or the static level for a joint that must set off or turn back. It fades out
        for the very smallest wanted speeds, or the motor would buzz at its goal.
        """
        slow = _FADING * self.creep * period / STOPPING_TIME
        sets_off = speed * wanted <= 0
        return (self.static if sets_off else self.size) * clip(wanted / slow, -1.0, 1.0)


def check_stiction(key: str, stiction: float, coulomb: float) -> None:
    """Raise SettingError for a static level that is given, and is below the Coulomb friction."""
    if stiction and stiction < coulomb:
        raise SettingError(
            key,
            f"is {stiction:g}, below the Coulomb friction of {coulomb:g}; give the whole effort "
            "at which the joint breaks away, or 0 for the same as the Coulomb friction",
        )
