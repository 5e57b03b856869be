"""What follows a fall: the servos hold or go limp, until the robot is upright and enabled again."""

import math
from typing import Literal

from polestep.biped.imu.sensing import ImuSensing
from polestep.biped.states import FALL_TRANSITIONS, FallEvent, FallState, next_state

ServoRequest = Literal["hold", "free"]

_ASK_AGAIN = 0.3  # s between two requests to the bridge
_RESET_TIME = 5.0  # s after a reset, within which the IMU must show the robot upright


class FallGuard:
    """Notices a fall, and says what to ask of the servos. Times are in s.

    Args:
        sensing: The IMU, which shows the fall.
        on_fall: "hold" or "free".
    """

    def __init__(self, sensing: ImuSensing, on_fall: str) -> None:
        self.state = FallState.UPRIGHT
        self._sensing = sensing
        self._on_fall: ServoRequest = "free" if on_fall == "free" else "hold"
        self._is_enabled = False
        self._was_just_enabled = False
        self._asked_at = -math.inf
        self._reset_at = -math.inf

    @property
    def has_fallen(self) -> bool:
        """True from a fall until the robot is upright, and is enabled again or was reset."""
        return self.state is not FallState.UPRIGHT

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state."""
        if is_enabled != self._is_enabled:
            self._was_just_enabled = is_enabled
        self._is_enabled = is_enabled

    def note_reset(self, now: float) -> None:
        """Note that a simulator has put the robot back on its feet."""
        self._reset_at = now

    def update(self, now: float) -> None:
        """Look for a fall, or for the end of one."""
        if self._is_being_reset(now):
            if self._is_upright(now):
                self._note(FallEvent.STOOD_UP)
                self._reset_at = -math.inf
            else:
                self._note(FallEvent.DOWN_AFTER_RESET)
        elif not self.has_fallen and self._sensing.sees_a_fall(now):
            self._note(FallEvent.TIPPED_OVER)
            self._asked_at = -math.inf
        elif self._was_just_enabled and self._is_upright(now):
            self._note(FallEvent.STOOD_UP)
        self._was_just_enabled = False

    def request(self, now: float) -> ServoRequest | None:
        """Return what to ask of the bridge now. It is asked again while it is still enabled."""
        if not self.has_fallen or self._is_being_reset(now) or now - self._asked_at < _ASK_AGAIN:
            return None
        # Stopped servos still hold, so they too are freed once.
        must_go_limp = self.state is FallState.JUST_FALLEN and self._on_fall == "free"
        self._note(FallEvent.SERVOS_ASKED)
        if not (self._is_enabled or must_go_limp):
            return None
        self._asked_at = now
        return self._on_fall

    def _note(self, event: FallEvent) -> None:
        self.state = next_state(FALL_TRANSITIONS, self.state, event)

    def _is_being_reset(self, now: float) -> bool:
        """The IMU's filter takes a while to notice that the robot stands again."""
        return now - self._reset_at < _RESET_TIME

    def _is_upright(self, now: float) -> bool:
        """If the IMU has failed, whoever enables the servos is trusted to have stood it up."""
        monitor = self._sensing.monitor
        return monitor.is_upright or not monitor.is_usable(now)
