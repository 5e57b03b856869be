"""Angles as people read them while a rig runs."""

import math

from polestep.numerics.arrays import wrap

_LARGEST = 200.0  # degrees


class ShownAngles:
    """Turns angles into degrees from −200 to 200.

    The range is wider than a turn, so that an angle that rests near 180° keeps its sign.
    """

    def __init__(self) -> None:
        self._last: dict[str, float] = {}

    def degrees(self, name: str, radians: float) -> float:
        """Return the next value to show of the angle with this name."""
        shown = math.degrees(wrap(radians))
        last = self._last.get(name, shown)
        with_other_sign = shown - math.copysign(360, shown)  # the same direction
        if abs(with_other_sign) < _LARGEST and abs(with_other_sign - last) < 180:
            shown = with_other_sign
        self._last[name] = shown
        return shown
