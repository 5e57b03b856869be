"""From a reading to a command: estimate the state, ask the controller, and check its answer."""

import math
import reprlib
from collections.abc import Sequence
from typing import Protocol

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
        """Return the force (N) or torque (N·m) of each motor. A number will do for one motor.

        Args:
            state: The positions and then the velocities, at the moment when the effort first acts.
            t: The time in seconds. It is 0 for the first state, and again after a reset.
        """


class Feedback:
    """Hands a controller the best estimate of each state, and limits its answer."""

    def __init__(self, controller: Controller, settings: FeedbackSettings) -> None:
        self.controller = controller
        self.observer = Observer(settings)
        self._motors = settings.model.motors
        self._no_effort = (0.0,) * len(self._motors)

    def replace_controller(self, controller: Controller) -> None:
        """Go on with another controller, whose time starts at 0. The estimate is kept."""
        self.controller = controller
        self.observer.restart_time()

    def answer(self, stamp: int, reading: Reading) -> Efforts:
        """Return an effort for each motor. If no new command is due, that is the last one.

        Args:
            stamp: The time of the reading, in nanoseconds.
            reading: What the sensor has measured.
        """
        observer = self.observer
        state = observer.observe(stamp, reading)
        if state is not None:
            observer.send(self._no_effort)  # this stays the command if the controller fails
            result = self.controller.control(state, observer.time)
            observer.send(read_efforts(result, self._motors))
        return observer.command


class BadEffort(UserError):
    """A controller's result is not a finite number for each motor."""


def read_efforts(result: object, motors: Sequence[str]) -> Efforts:
    """Return a controller's result as a finite float for each motor, or raise BadEffort.

    Args:
        result: What the controller returned, such as a number, a sequence or an array.
        motors: The names of the motors.
    """
    try:
        # The two usual kinds of result do without numpy, which is slow.
        if isinstance(result, float):
            efforts: Efforts = (float(result),)
        elif isinstance(result, tuple):
            efforts = tuple(map(float, result))
        else:
            efforts = tuple(map(float, np.asarray(result).ravel().tolist()))
    except (TypeError, ValueError, OverflowError) as error:
        if isinstance(error, ValueError) and _was_raised_by_python_code(error):
            raise
        raise _bad_effort(one_line(reprlib.repr(result)), motors) from None

    if len(efforts) != len(motors):
        raise _bad_effort("1 number" if len(efforts) == 1 else f"{len(efforts)} numbers", motors)
    total = sum(efforts)
    if not math.isfinite(total):
        raise _bad_effort("NaN" if math.isnan(total) else "an infinite value", motors)
    return efforts


def _bad_effort(returned: str, motors: Sequence[str]) -> BadEffort:
    names = " and ".join(motors)
    return BadEffort(f"the controller returned {returned}; return a number for {names}")


def _was_raised_by_python_code(error: Exception) -> bool:
    """Return whether an error comes from the result's own code, such as its `__float__`.

    `float` and numpy are written in C, so their own errors add no frame to the traceback.
    """
    return error.__traceback__ is not None and error.__traceback__.tb_next is not None
