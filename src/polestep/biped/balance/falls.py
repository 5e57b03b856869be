"""What follows a fall: the servos hold or go limp, until the robot is upright and enabled anew."""

import math
from typing import Literal

from polestep.biped.imu.sensing import Sensing

ServoRequest = Literal["hold", "free"]

_ASK_AGAIN = 0.3  # s
_RESET_COUNTS = 5.0  # s after a reset, in which the robot must be seen upright


class FallGuard:
    """`has_fallen` stays true until the robot is upright, and is enabled anew or was reset."""

    def __init__(self, sensing: Sensing, on_fall: str) -> None:
        self._sensing = sensing
        self._on_fall: ServoRequest = "free" if on_fall == "free" else "hold"
        self.has_fallen = self._is_enabled = self._was_enabled_anew = self._is_news = False
        self._asked = self._reset = -math.inf

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state."""
        self._was_enabled_anew = is_enabled and (self._was_enabled_anew or not self._is_enabled)
        self._is_enabled = is_enabled

    def note_reset(self, now: float) -> None:
        """Note that a simulator has put the robot back on its feet."""
        self._reset = now

    def update(self, now: float) -> None:
        """Look for a fall, or for the end of one."""
        if self._is_being_reset(now):
            self.has_fallen = not self._is_upright(now)
            self._is_news = False
            if not self.has_fallen:
                self._reset = -math.inf
        elif not self.has_fallen and self._sensing.sees_a_fall(now):
            self.has_fallen = self._is_news = True
            self._asked = -math.inf
        elif self._was_enabled_anew and self._is_upright(now):
            self.has_fallen = False
        self._was_enabled_anew = False

    def request(self, now: float) -> ServoRequest | None:
        """Return what to ask of the bridge now. It is asked again until it has done so."""
        if not self.has_fallen or self._is_being_reset(now) or now - self._asked < _ASK_AGAIN:
            return None
        must_go_limp = self._is_news and self._on_fall == "free"
        self._is_news = False
        if not (self._is_enabled or must_go_limp):
            return None
        self._asked = now
        return self._on_fall

    def _is_being_reset(self, now: float) -> bool:
        """The IMU's filter takes a while to notice that the robot stands again."""
        return now - self._reset < _RESET_COUNTS

    def _is_upright(self, now: float) -> bool:
        """An IMU that has failed cannot say, so then the word of whoever enables counts."""
        monitor = self._sensing.monitor
        return monitor.is_upright or not monitor.is_usable(now)
