"""Keep a motion in step with its servos.

The bridge moves a target by at most max_speed times one period in each cycle. On a crowded bus its
cycles come late, so a fast motion would lose its shape. It is slowed down instead.
"""

from collections.abc import Mapping

from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.settings import JointPlayerSettings

_SAVED_CYCLES = 3  # whose time may be spent late, since states do not come evenly
_PROGRESS = 0.02  # rad by which a joint that lags must move, not to count as stalled
_STALL_TIME = 1.0  # s


class Pace:
    """Each cycle of the bridge earns the time in which the motion moves as far as it may."""

    def __init__(self, motion: Motion, settings: JointPlayerSettings) -> None:
        top_speed = max(float(motion.top_speeds().max()), settings.joint_speed)
        self._per_cycle = max(settings.max_speed / top_speed, 1.0) / settings.rate  # s of motion
        self._saved = _SAVED_CYCLES * self._per_cycle
        self._stall_angle = settings.stall_angle
        self._lagging: dict[str, tuple[float, float]] = {}  # where each stood, and since when

    @property
    def is_behind(self) -> bool:
        """Whether a joint is far from its command."""
        return bool(self._lagging)

    def note_cycle(self) -> None:
        """Count one cycle of the bridge."""
        self._saved = min(self._saved + self._per_cycle, _SAVED_CYCLES * self._per_cycle)

    def allowed(self, elapsed: float) -> float:
        """Return how much of the elapsed time the motion may advance by."""
        spent = min(elapsed, self._saved)
        self._saved -= spent
        return spent

    def stalled(
        self, commands: Mapping[str, float], measured: Mapping[str, float], now: float
    ) -> str:
        """Return a joint that stands still far from its command, or nothing."""
        before, self._lagging = self._lagging, {}
        for name, command in commands.items():
            if abs(command - (angle := measured[name])) > self._stall_angle:
                stood, since = before.get(name, (angle, now))
                self._lagging[name] = (
                    (angle, now) if abs(angle - stood) > _PROGRESS else (stood, since)
                )
        return next((n for n, (_, since) in self._lagging.items() if now - since > _STALL_TIME), "")
