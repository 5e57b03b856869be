"""Tell from the stamps how far the plant has moved on. No other clock is used, so runs repeat."""

import math

from polestep.control.coarse_clock import CoarseClock
from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import SECOND
from polestep.simulation.sensor import Reading, encoder_steps
from polestep.simulation.timeline import MAX_LAG

HELD = 1_000  # ns; stamps that are closer than this come from a plant that is not moving
MAX_SPEED_GAIN = 60.0  # rad/s from one reading to the next, of all the joints together

RESTART, REPEATED = 0, -1  # special results of `periods_passed`


class StampTracker:
    """Counts the controller's periods between readings, and notices resets and repeats."""

    def __init__(self, settings: FeedbackSettings) -> None:
        self._period = round(SECOND / settings.rate)
        self.coarse_clock = CoarseClock(self._period)
        self._longest_gap = max(0.8 * MAX_LAG, 2.5 * self._period)
        sensor = settings.sensor
        self._sensor_error = 10 * sensor.position_noise + sum(encoder_steps(settings.model, sensor))
        self.looks_for_jumps = True  # off for a plant that is known never to be reset
        self._last: tuple[int, Reading] | None = None
        self._answered = 0  # the stamp of the last reading that was no repeat
        self._speed = 0.0  # rad/s of all the joints together, between the last two readings

    def periods_passed(self, stamp: int, reading: Reading) -> int:
        """Return the periods since the last answer, or RESTART or REPEATED.

        RESTART is for the first reading, and the first after a reset. REPEATED is for a plant that
        has not moved, or that is faster than this controller, so that the last answer stands.
        """
        stamp = self.coarse_clock.time_of(stamp, reading)
        last, self._last = self._last, (stamp, reading)
        gap = stamp - last[0] if last else -1
        if gap > self._longest_gap:  # after a pause the stamps jump, though the plant took one step
            gap, self._answered = self._period, stamp - self._period
        since_answer = stamp - self._answered
        if not last or gap < 0 or self._was_reset(last[1], reading, gap):
            self._answered, self._speed = stamp, 0.0
            return RESTART
        if gap < HELD or since_answer < self._period - gap // 2:
            return REPEATED
        self._answered = stamp
        return max(1, round(since_answer / self._period))

    def _was_reset(self, before: Reading, after: Reading, gap: int) -> bool:
        """A reset is a change while the plant is held, or one that no motion explains.

        A chain that whips round can go twice as fast between two readings as at either.
        """
        if gap < HELD:
            return after != before
        if not self.looks_for_jumps:
            return False
        moved = 0.0
        for old, new in zip(before.position, after.position, strict=True):
            moved += abs(math.remainder(new - old, math.tau))
        seconds = gap / SECOND
        speed = max(self._speed, sum(map(abs, after.velocity or ())))
        explained = self._sensor_error + (2 * speed + MAX_SPEED_GAIN) * seconds
        self._speed = moved / seconds
        return moved > explained
