"""Angles as people read them while a rig runs."""

import math

from polestep.numerics.arrays import wrap

_WIDEST = 200.0  # degrees


class ShownAngles:
    """Degrees within about half a turn. An angle that rests at 180° keeps its sign."""

    def __init__(self) -> None:
        self._last: dict[str, float] = {}

    def degrees(self, name: str, radians: float) -> float:
        """Return the next value to show of the angle with this name."""
        shown = math.degrees(wrap(radians))
        across = shown - math.copysign(360, shown)  # the same direction, with the other sign
        if abs(across) < _WIDEST and abs(across - self._last.get(name, shown)) < 180:
            shown = across
        self._last[name] = shown
        return shown
