"""Keep a motion in step with its servos: slow it down on a slow bus, and notice a stalled joint.

The bridge moves a target by at most max_speed times one period in each cycle. On a crowded bus its
cycles come late, so a fast motion would lose its shape. It is slowed down instead.
"""

from collections.abc import Mapping
from typing import NamedTuple

from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.settings import JointPlayerSettings

_SAVED_CYCLES = 3  # whose time may be used later, since states do not come evenly
_LEAST_PROGRESS = 0.02  # rad by which a joint that lags must move, not to count as stalled
_STALL_TIME = 1.0  # s


class _Standstill(NamedTuple):
    angle: float  # rad
    since: float  # s


class Pace:
    """Each cycle of the bridge adds to a budget of time, and playing the motion uses it up.

    One cycle adds the time in which the motion's fastest joint moves as far as the bridge allows.
    """

    def __init__(self, motion: Motion, settings: JointPlayerSettings) -> None:
        top_speed = max(float(motion.top_speeds().max()), settings.joint_speed)
        self._time_per_cycle = max(settings.max_speed / top_speed, 1.0) / settings.rate  # s
        self._largest_budget = _SAVED_CYCLES * self._time_per_cycle
        self._budget = self._largest_budget
        self._stall_angle = settings.stall_angle
        self._lagging: dict[str, _Standstill] = {}  # the joints that are far from their commands

    @property
    def is_behind(self) -> bool:
        """Whether a joint is more than `stall_angle` from its command."""
        return bool(self._lagging)

    def note_cycle(self) -> None:
        """Count one cycle of the bridge."""
        self._budget = min(self._budget + self._time_per_cycle, self._largest_budget)

    def allowed(self, elapsed: float) -> float:
        """Return by how many of the `elapsed` seconds the motion may advance."""
        spent = min(elapsed, self._budget)
        self._budget -= spent
        return spent

    def stalled_joint(
        self, commands: Mapping[str, float], measured: Mapping[str, float], now: float
    ) -> str:
        """Return the name of a joint that stands still far from its command, or an empty string.

        Call it in each period, with the commanded and the measured angles (rad) and the time (s).
        """
        lagging = {}
        for name, command in commands.items():
            angle = measured[name]
            if abs(command - angle) > self._stall_angle:
                standstill = self._lagging.get(name)
                if standstill is None or abs(angle - standstill.angle) > _LEAST_PROGRESS:
                    standstill = _Standstill(angle, since=now)
                lagging[name] = standstill
        self._lagging = lagging

        for name, standstill in lagging.items():
            if now - standstill.since > _STALL_TIME:
                return name
        return ""
