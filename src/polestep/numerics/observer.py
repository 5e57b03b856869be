"""A steady Kalman filter that predicts with the nonlinear model, and so works in a swing too."""

import math

import numpy as np

from polestep.numerics.plant import Array, Pair, Plant, State, rk4, wrap
from polestep.numerics.riccati import discretize, kalman
from polestep.numerics.sensor import Reading, encoder_steps
from polestep.numerics.settings import FeedbackSettings

# No sensor is taken to be better than this, in m or rad, and in m/s or rad/s.
POSITION_FLOOR, VELOCITY_FLOOR = 1e-4, 1e-2
_MOST_SUBSTEPS = 50


def noise_model(plant: Plant, A: Array, settings: FeedbackSettings) -> tuple[Array, Array, Array]:
    """Return Ad, and the covariances W of the process and V of a full reading."""
    Ad, G = discretize(A, np.eye(4, 2, k=-2), 1 / settings.rate)
    sensor = settings.sensor
    rounding = np.square(encoder_steps(plant, sensor)) / 12
    position = np.maximum(sensor.position_noise**2 + rounding, POSITION_FLOOR**2)
    velocity = max(sensor.velocity_noise, VELOCITY_FLOOR) ** 2
    return Ad, settings.process_noise**2 * G @ G.T, np.diag([*position, velocity, velocity])


def _friction_rate(plant: Plant) -> float:
    """Return the trace of M⁻¹ B in 1/s, at the pose 0, where these plants have it largest."""
    speed, accel = 1e-6, plant._scalar
    idle = accel(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    first, second = accel(0.0, 0.0, speed, 0.0, 0.0, 0.0), accel(0.0, 0.0, 0.0, speed, 0.0, 0.0)
    return abs(float(idle[0] - first[0] + idle[1] - second[1])) / speed


class Observer:
    """`A` is the linear model that the gains are designed on."""

    def __init__(self, plant: Plant, A: Array, settings: FeedbackSettings) -> None:
        self._plant, self._period = plant, 1 / settings.rate
        # RK4 is unstable on a step much longer than the time in which friction stops a joint.
        self._substeps = min(1 + math.floor(self._period * _friction_rate(plant)), _MOST_SUBSTEPS)
        Ad, W, V = noise_model(plant, A, settings)
        # One gain for positions alone, and one for positions with velocities.
        self.gains = {n: kalman(Ad, np.eye(n, 4), W, V[:n, :n]).gain for n in (2, 4)}

    def predict(self, state: State, effort: Pair) -> State:
        """Return the state one period later."""
        for _ in range(self._substeps):
            state = rk4(self._plant._scalar, state, *effort, self._period / self._substeps)
        return state

    def correct(self, state: State, reading: Reading) -> State:
        """Move a predicted state toward a reading. Angles may come wrapped or not."""
        q1, q2 = reading.position
        first = q1 - state[0]
        error = [first if self._plant._slides else wrap(first), wrap(q2 - state[1])]
        if reading.velocity:
            error += reading.velocity[0] - state[2], reading.velocity[1] - state[3]
        d1, d2, d3, d4 = self.gains[len(error)].dot(error).tolist()
        return state[0] + d1, state[1] + d2, state[2] + d3, state[3] + d4
