"""From readings to the state that a controller is handed: follow the stamps, estimate, predict."""

from polestep.control.delay import DelayPredictor
from polestep.control.estimator import MAX_READING, Estimator
from polestep.control.settings import FeedbackSettings
from polestep.control.stamps import REPEATED, RESTART, StampTracker
from polestep.numerics.arrays import Efforts, State, clip
from polestep.settings.errors import UserError
from polestep.simulation.sensor import Reading


class Observer:
    """Answer each state from `observe` with `send`, since the estimate depends on the commands.

    `time` is the seconds since the first state or the last reset. `command` is the newest.
    """

    def __init__(self, settings: FeedbackSettings) -> None:
        self.stamps = StampTracker(settings)
        self._estimator = Estimator(settings)
        self._delay = DelayPredictor(settings, self._estimator.filter.predict)
        self._highest = settings.effort_limits
        self._lowest = [-limit for limit in settings.effort_limits]
        self._rate = settings.rate
        self._periods: int | None = None
        self.time, self.command = 0.0, self._delay.latest

    def restart_time(self) -> None:
        """Give the next state the time 0, and keep the estimate."""
        self._periods = None

    def observe(self, stamp: int, reading: Reading) -> State | None:
        """Return the state in which a new command will first act, or None if none is due."""
        if sum(map(abs, reading.position + (reading.velocity or ()))) > MAX_READING:
            raise UserError("the values are too large for this rig; check their units")
        periods = self.stamps.periods_passed(stamp, reading)
        if periods == REPEATED:
            return None
        if periods == RESTART:
            self._periods = 0
            self._delay.restart()
            state = self._estimator.restart(reading)
        else:
            self._periods = 0 if self._periods is None else self._periods + periods
            state = self._estimator.update(reading, self._delay.advance(periods))
        self.time = self._periods / self._rate
        return self._delay.look_ahead(state)

    def send(self, efforts: Efforts) -> None:
        """Cut a command to the limits, and note that it is on its way."""
        self.command = self._delay.latest = tuple(map(clip, efforts, self._lowest, self._highest))
