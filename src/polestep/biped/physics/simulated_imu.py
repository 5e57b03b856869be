"""An IMU that is late, noisy, biased and a little out of scale."""

from collections import deque

import numpy as np

from polestep.biped.imu.attitude import Attitude, ImuReading
from polestep.biped.legs.rotations import from_angles
from polestep.biped.settings import ImuModel
from polestep.numerics.arrays import Array

IMU_PERIOD = 0.01  # s
_KEPT = 200  # readings


class SimulatedImu:
    """Reads scale × truth + bias + noise, in its own axes. `sense` is called each IMU_PERIOD."""

    def __init__(self, model: ImuModel) -> None:
        self._random = np.random.default_rng(model.seed)
        self._delay = model.delay
        self._to_own_axes = from_angles(*model.mounting).T
        # Each error has a row for the gyro, and one for the accelerometer.
        self._noise = np.array([[model.gyro_noise], [model.accel_noise]])
        self._bias = self._draw() * [[model.gyro_bias], [model.accel_bias]]
        self._scale = 1 + self._draw() * model.scale_error
        self._filter = Attitude() if model.orientation else None
        self._on_their_way: deque[ImuReading] = deque(maxlen=_KEPT)

    def sense(self, time: float, rate: Array, force: Array) -> None:
        """Take the body's true angular velocity (rad/s) and specific force (m/s²), in its axes."""
        truth = np.array([rate, force]) @ self._to_own_axes.T
        measured = self._scale * truth + self._bias + self._noise * self._draw()
        reading = ImuReading(time, rate=measured[0], force=measured[1])
        if self._filter is not None:
            self._filter.update(reading, IMU_PERIOD)
            reading = reading._replace(orientation=self._filter.rotation)
        self._on_their_way.append(reading)

    def take(self, now: float) -> list[ImuReading]:
        """Return the readings that have arrived since the last call."""
        readings = []
        while self._on_their_way and self._on_their_way[0].time + self._delay <= now + 1e-9:
            readings.append(self._on_their_way.popleft())
        return readings

    def _draw(self) -> Array:
        return self._random.standard_normal((2, 3))


def slowed(reading: ImuReading, pause: float) -> ImuReading:
    """Correct a reading for a `pause`, in s of wall time, during which the physics stood still.

    Its rate becomes the mean over the whole time since the last reading. So the rate, times the
    time between the stamps, is still the true turn.
    """
    return reading._replace(rate=reading.rate * IMU_PERIOD / (IMU_PERIOD + pause))
