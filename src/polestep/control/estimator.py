"""Estimate the state: take a clean and complete reading as it is, and filter any other."""

from collections.abc import Iterable

from polestep.control.kalman_filter import KalmanFilter
from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import Efforts, State
from polestep.simulation.sensor import Reading

MAX_READING = 1e6  # largest sum of a reading's absolute values


class Estimator:
    """Follows one plant from reading to reading."""

    def __init__(self, settings: FeedbackSettings) -> None:
        self.filter = KalmanFilter(settings)
        noisy = bool(settings.sensor.velocity_noise or settings.sensor.position_noise)
        self._always_filter = noisy or settings.observer == "always"
        self._at_rest = (0.0,) * len(settings.model.joints)
        self._state: State = ()

    def restart(self, reading: Reading) -> State:
        """Forget the past, and return the reading as a state. Missing velocities are zero."""
        self._state = reading.position + (reading.velocity or self._at_rest)
        return self._state

    def update(self, reading: Reading, efforts: Iterable[Efforts]) -> State:
        """Return the state, given the efforts that acted in each period since the last reading."""
        if reading.velocity and not self._always_filter:
            self._state = reading.position + reading.velocity
            return self._state
        state = self._state
        try:
            for effort in efforts:
                state = self.filter.predict(state, effort)
            state = self.filter.correct(state, reading)
        except (ValueError, OverflowError):  # the prediction has diverged
            return self.restart(reading)
        if not sum(map(abs, state)) <= MAX_READING:
            return self.restart(reading)
        self._state = state
        return state
