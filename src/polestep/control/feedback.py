"""From a reading to a command: follow the stamps, estimate, look past the delay, and control."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from polestep.control.observer import Observer
from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import Efforts, State
from polestep.settings.errors import UserError, one_line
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
        self.observer = Observer(settings)

    def replace_controller(self, controller: Controller) -> None:
        """Go on with another controller, whose time starts at 0. The estimate is kept."""
        self.controller = controller
        self.observer.restart_time()

    def answer(self, stamp: int, reading: Reading) -> Efforts:
        """Return an effort for each motor, for a reading with this stamp in nanoseconds."""
        observer = self.observer
        if state := observer.observe(stamp, reading):
            observer.send((0.0,) * len(self._motors))  # which stands if the controller fails
            observer.send(read_efforts(self.controller.control(state, observer.time), self._motors))
        return observer.command


class BadEffort(UserError):
    """A controller's result is not a finite number for each motor."""


def read_efforts(result: Any, motors: Sequence[str]) -> Efforts:
    """Return the floats in a number, a sequence or an array, or raise BadEffort."""
    try:
        if isinstance(result, float):  # the usual two skip numpy, which is slow
            efforts: Efforts = (float(result),)
        else:
            numbers = result if isinstance(result, tuple) else np.asarray(result).ravel().tolist()
            efforts = tuple(map(float, numbers))
    except (TypeError, ValueError, OverflowError) as error:
        if isinstance(error, ValueError) and _comes_from_the_results_own_code(error):
            raise
        problem = one_line(reprlib.repr(result))
    else:
        if len(efforts) != len(motors):
            problem = "1 number" if len(efforts) == 1 else f"{len(efforts)} numbers"
        elif not math.isfinite(total := sum(efforts)):
            problem = "NaN" if math.isnan(total) else "an infinite value"
        else:
            return efforts
    names = " and ".join(motors)
    raise BadEffort(f"the controller returned {problem}; return a number for {names}")


def _comes_from_the_results_own_code(error: Exception) -> bool:
    """Return whether Python code raised it, as a `__float__` may. `float` and numpy are in C."""
    return error.__traceback__ is not None and error.__traceback__.tb_next is not None
