"""What both controllers do around their law: follow the stamps, estimate, and look past a delay."""

from abc import ABC, abstractmethod
from collections import deque

from polestep.errors import UserError
from polestep.numerics.coarse_clock import CoarseClock
from polestep.numerics.observer import Observer
from polestep.numerics.plant import Array, Pair, Plant, State, wrap
from polestep.numerics.sensor import Reading, encoder_steps
from polestep.numerics.settings import FeedbackSettings
from polestep.numerics.timeline import MAX_LAG, SECOND

HELD = 1_000  # ns; stamps that are closer than this come from a plant that is not moving
MAX_READING = 1e6
MAX_SPEED = 60.0  # rad/s, of both joints together


class Feedback(ABC):
    """Answers readings with efforts. It knows no clock but the stamps, so lock-step is exact."""

    def __init__(self, plant: Plant, A: Array, settings: FeedbackSettings) -> None:
        self.plant, self._observer = plant, Observer(plant, A, settings)
        self._period, self._delay = round(SECOND / settings.rate), settings.delay_periods
        self.coarse_clock = CoarseClock(self._period)
        self._longest_gap = max(0.8 * MAX_LAG, 2.5 * self._period)
        noisy = settings.sensor.velocity_noise or settings.sensor.position_noise
        self._always_filter = settings.observer == "always" or bool(noisy)
        self._slack = 10 * settings.sensor.position_noise + sum(
            encoder_steps(plant, settings.sensor)
        )
        self._last: tuple[int, Reading] | None = None
        self._answered = 0
        self._effort: Pair = (0.0, 0.0)

    @abstractmethod
    def _restart(self, state: State) -> None:
        """Begin afresh: the plant is new, was reset, or has been out of touch."""

    @abstractmethod
    def _law(self, state: State, elapsed: float) -> Pair:
        """Return the efforts, within their limits, for the state in which they will first act."""

    def answer(self, stamp: int, reading: Reading) -> Pair:
        """Return the efforts for a reading with this stamp, in nanoseconds."""
        if sum(map(abs, reading.position + (reading.velocity or ()))) > MAX_READING:
            raise UserError("the values are too large for this rig; check their units")
        stamp = self.coarse_clock.time_of(stamp, reading)
        last, self._last = self._last, (stamp, reading)
        gap = stamp - last[0] if last else -1
        if gap > self._longest_gap:  # after a pause the stamps jump, though the plant took one step
            gap, self._answered = self._period, stamp - self._period
        if not last or gap < 0 or self._jumped(last[1], reading, gap):
            periods = 0
        elif gap < HELD or stamp - self._answered < self._period - gap // 2:
            return self._effort  # a repeat, or a plant that is faster than this controller
        else:
            periods = max(1, round((stamp - self._answered) / self._period))
        self._answered = stamp
        state = self._estimate(reading, periods)
        for effort in list(self._sent)[1:]:
            state = self._observer.predict(state, effort)
        if not periods:
            self._restart(state)
        self._effort = self._law(state, periods * self._period / SECOND)
        self._sent.append(self._effort)
        return self._effort

    def _jumped(self, before: Reading, after: Reading, gap: int) -> bool:
        """Tell a reset: a change while the plant is held, or one that no motion explains."""
        if gap < HELD:
            return after != before
        (a1, a2), (b1, b2) = before.position, after.position
        moved: float = abs(wrap(b1 - a1)) + abs(wrap(b2 - a2))
        return moved > self._slack + MAX_SPEED * gap / SECOND

    def _estimate(self, reading: Reading, periods: int) -> State:
        measured = (*reading.position, *(reading.velocity or (0.0, 0.0)))
        if not periods:
            # The effort that acted in the last period, and then those still on their way.
            self._sent = deque([(0.0, 0.0)] * (self._delay + 1), maxlen=self._delay + 1)
            self._state = measured
            return measured
        filtering = self._always_filter or not reading.velocity
        state = self._state
        try:
            for period in range(periods):
                if period:
                    self._sent.append(self._effort)  # the plant held it through the lost states
                if filtering:
                    state = self._observer.predict(state, self._sent[0])
            state = self._observer.correct(state, reading) if filtering else measured
        except (ValueError, OverflowError):
            state = measured
        self._state = state if sum(map(abs, state)) <= MAX_READING else measured
        return self._state
