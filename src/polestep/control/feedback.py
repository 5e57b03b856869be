"""From a reading to a command: follow the stamps, estimate, look past the delay, and control."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from polestep.control.delay import DelayPredictor
from polestep.control.estimator import MAX_READING, Estimator
from polestep.control.settings import FeedbackSettings
from polestep.control.stamps import REPEATED, RESTART, StampTracker
from polestep.errors import UserError
from polestep.numerics.arrays import Efforts, State, clip
from polestep.simulation.plant import Effort
from polestep.simulation.sensor import Reading


class Controller(Protocol):
    """Any object with this method is a controller."""

    def control(self, state: State, t: float) -> Effort:
        """Return an effort for each motor. A plain number will do for one motor.

        `state` is the positions and then the velocities, at the moment when the effort first acts.
        `t` is in seconds. It is 0 for the first state, and again after a reset.
        """


class Feedback:
    """Hands a controller the best estimate of each state, and limits its answer."""

    def __init__(self, controller: Controller, settings: FeedbackSettings) -> None:
        self.controller, self._motors = controller, settings.model.motors
        self.stamps = StampTracker(settings)
        self._estimator = Estimator(settings)
        self._delay = DelayPredictor(settings, self._estimator.filter.predict)
        self._highest = settings.effort_limits
        self._lowest = [-limit for limit in settings.effort_limits]
        self._rate = settings.rate
        self._periods: int | None = None  # since the controller's first state

    def replace_controller(self, controller: Controller) -> None:
        """Go on with another controller, whose time starts at 0. The estimate is kept."""
        self.controller, self._periods = controller, None

    def answer(self, stamp: int, reading: Reading) -> Efforts:
        """Return an effort for each motor, for a reading with this stamp in nanoseconds."""
        if sum(map(abs, reading.position + (reading.velocity or ()))) > MAX_READING:
            raise UserError("the values are too large for this rig; check their units")
        periods = self.stamps.periods_passed(stamp, reading)
        if periods == REPEATED:
            return self._delay.latest
        if periods == RESTART:
            self._periods = 0
            self._delay.restart()
            state = self._estimator.restart(reading)
        else:
            self._periods = 0 if self._periods is None else self._periods + periods
            state = self._estimator.update(reading, self._delay.advance(periods))
        state = self._delay.look_ahead(state)
        efforts = self._limited(self.controller.control(state, self._periods / self._rate))
        self._delay.send(efforts)
        return efforts

    def _limited(self, effort: Any) -> Efforts:
        try:
            efforts = _as_sequence(effort)
            limited = tuple(map(clip, map(float, efforts), self._lowest, self._highest))
            if len(efforts) == len(self._motors) and not math.isnan(sum(limited)):
                return limited
        except (TypeError, ValueError):
            pass
        self._delay.send((0.0,) * len(self._motors))
        motors = " and ".join(self._motors)
        raise UserError(f"the controller returned {effort!r}; return a number for {motors}")


def _as_sequence(effort: Any) -> Sequence[Any]:
    """Take a number, a sequence or an array. The usual two skip numpy, which is slow."""
    if isinstance(effort, float):
        return (effort,)
    return effort if isinstance(effort, tuple) else np.ravel(effort).tolist()
