"""The trail that the simulated arm's tip leaves in RViz and on the page."""

from collections import deque

from polestep.arm.model import Arm
from polestep.numerics.arrays import Pair, State

_POINTS = 120
_SPACING = 15_000_000  # ns between two points


class TipTrail:
    """`points` has the tip's recent (x, z) in metres, the oldest first."""

    def __init__(self, arm: Arm) -> None:
        self.points: deque[Pair] = deque(maxlen=_POINTS)
        self._arm = arm
        self._last_stamp = 0

    def extend(self, stamp: int, state: State) -> None:
        """Add the tip's place in this state, unless the stamp (ns) is too soon after the last."""
        if stamp - self._last_stamp >= _SPACING:
            self._last_stamp = stamp
            self.points.append(self._arm.tip(state))
