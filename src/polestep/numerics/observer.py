"""A steady Kalman filter that predicts with the nonlinear model, and so works in a swing too."""

import numpy as np

from polestep.numerics.plant import Array, Pair, Plant, State, rk4, wrap
from polestep.numerics.riccati import discretize, kalman
from polestep.numerics.sensor import Reading, encoder_steps
from polestep.numerics.settings import FeedbackSettings

# No sensor is taken to be better than this, in m or rad, and in m/s or rad/s.
POSITION_FLOOR, VELOCITY_FLOOR = 1e-4, 1e-2


def noise_model(plant: Plant, A: Array, settings: FeedbackSettings) -> tuple[Array, Array, Array]:
    """Return Ad, and the covariances W of the process and V of a full reading."""
    Ad, G = discretize(A, np.eye(4, 2, k=-2), 1 / settings.rate)
    sensor = settings.sensor
    rounding = np.square(encoder_steps(plant, sensor)) / 12
    position = np.maximum(sensor.position_noise**2 + rounding, POSITION_FLOOR**2)
    velocity = max(sensor.velocity_noise, VELOCITY_FLOOR) ** 2
    return Ad, settings.process_noise**2 * G @ G.T, np.diag([*position, velocity, velocity])


class Observer:
    """`A` is the linear model that the gains are designed on."""

    def __init__(self, plant: Plant, A: Array, settings: FeedbackSettings) -> None:
        self._plant, self._period = plant, 1 / settings.rate
        Ad, W, V = noise_model(plant, A, settings)
        # One gain for positions alone, and one for positions with velocities.
        self.gains = {n: kalman(Ad, np.eye(n, 4), W, V[:n, :n]).gain for n in (2, 4)}

    def predict(self, state: State, effort: Pair) -> State:
        """Return the state one period later."""
        return rk4(self._plant._scalar, state, *effort, self._period)

    def correct(self, state: State, reading: Reading) -> State:
        """Move a predicted state toward a reading. Angles may come wrapped or not."""
        q1, q2 = reading.position
        first = q1 - state[0]
        error = [first if self._plant._slides else wrap(first), wrap(q2 - state[1])]
        if reading.velocity:
            error += reading.velocity[0] - state[2], reading.velocity[1] - state[3]
        d1, d2, d3, d4 = self.gains[len(error)].dot(error).tolist()
        return state[0] + d1, state[1] + d2, state[2] + d3, state[3] + d4
