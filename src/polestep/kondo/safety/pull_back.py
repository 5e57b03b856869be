"""Stop a servo from pushing against an obstacle, without letting a loaded one sag.

A servo's torque grows with its lag, the angle from the joint to the target. A blocked joint and a
loaded one both lag, so the lag alone cannot tell them apart. The target therefore comes back in
stages. A blocked joint stays where it is. A loaded one sinks with its target, so that stage is
undone, and the target then stays.
"""

import math

SLACK = 0.05  # rad of lag that a blocked joint is left with: 3°
STILL = 0.005  # rad by which a joint at rest may seem to move

_STAGE = 0.05  # rad by which the target comes back at a time
_SINKS_BY = 1 / 3  # a joint that follows a stage by more than this share carries a load
_WATCH_TIME = 0.055  # s for which the joint is watched before and after each stage
_LEAST_READINGS = 3  # so that one damaged reply moves nothing


class PullBack:
    """Chooses `goal`, the target of a joint that has no command, until it `is_over`.

    Args:
        target: The joint's last target, in rad.
        measured: Where the joint is, in rad.
        stall_angle: The lag, in rad, beyond which the target comes back in one stage.
    """

    def __init__(self, target: float, measured: float, stall_angle: float) -> None:
        self.goal = target
        self.is_over = False
        self._stall_angle = stall_angle
        self._stage = 0.0  # the last change of the goal
        self._stood = measured  # where the joint was before that
        self._readings: list[float] = []
        self._watched_since = 0.0  # s

    def watch(self, now: float, measured: float) -> None:
        """Take a reading (rad) at the time `now` (s), while the servo has `goal` as its target."""
        if self.is_over:
            return
        if not self._readings:
            self._watched_since = now
        self._readings.append(measured)
        if self._sinks_with_the_stage():
            self.goal -= self._stage
            self.is_over = True
            self._stood = measured
        elif now - self._watched_since >= _WATCH_TIME and len(self._readings) >= _LEAST_READINGS:
            if not self._is_giving_way():
                self._begin_a_stage()
            self._readings = []

    def is_outdated(self, measured: float) -> bool:
        """Return whether the joint has been forced further from its goal since it was judged."""
        lag_then = abs(self.goal - self._stood)
        lag_now = abs(self.goal - measured)
        return self.is_over and lag_now > lag_then + _STAGE

    def _sinks_with_the_stage(self) -> bool:
        newest = self._readings[-2:]
        if not self._stage or len(newest) < 2:
            return False
        return all((angle - self._stood) / self._stage > _SINKS_BY for angle in newest)

    def _is_giving_way(self) -> bool:
        """Return whether the joint still moves away from its target, as a soft servo's does."""
        first_lag = abs(self.goal - self._readings[0])
        last_lag = abs(self.goal - self._readings[-1])
        return last_lag - first_lag > STILL

    def _begin_a_stage(self) -> None:
        newest = self._readings[-_LEAST_READINGS:]
        lag = min((self.goal - angle for angle in newest), key=abs)
        self._stood = self._readings[-1]
        if abs(lag) <= SLACK + STILL:
            self.is_over = True
            return
        size = max(_STAGE, abs(lag) - self._stall_angle)  # a stalled joint comes back sooner
        size = min(size, abs(lag) - SLACK)
        self._stage = -math.copysign(size, lag)
        self.goal += self._stage
