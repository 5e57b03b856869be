"""A steady Kalman filter that predicts with the nonlinear model, and so works in a swing too.

    predict:  x ← RK4(x, u)
    correct:  x ← x + L (y − C x)

The gain L is designed once, on the linear model that the settings give.
"""

import functools
import math
import operator

import numpy as np

from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import Array, Efforts, State, wrap
from polestep.numerics.riccati import discretize, kalman
from polestep.numerics.runge_kutta import stable_substeps
from polestep.simulation.plant import fast_step, without_dry_friction
from polestep.simulation.sensor import Reading, encoder_steps

# No sensor is taken to be better than this, in m or rad, and in m/s or rad/s.
POSITION_FLOOR, VELOCITY_FLOOR = 1e-4, 1e-2


def noise_model(settings: FeedbackSettings) -> tuple[Array, Array, Array]:
    """Return Ad, and the covariances W of the process and V of a full reading."""
    joints, sensor = len(settings.model.joints), settings.sensor
    accelerations = np.eye(2 * joints, joints, k=-joints)  # where the process noise enters
    Ad, G = discretize(settings.filter_dynamics(), accelerations, 1 / settings.rate)
    rounding = np.square(encoder_steps(settings.model, sensor)) / 12
    position = np.maximum(sensor.position_noise**2 + rounding, POSITION_FLOOR**2)
    velocity = [max(sensor.velocity_noise, VELOCITY_FLOOR) ** 2] * joints
    return Ad, settings.process_noise**2 * G @ G.T, np.diag([*position, *velocity])


@functools.lru_cache(maxsize=16)  # since a notebook or a marking makes many runs of one rig
def _gains(settings: FeedbackSettings) -> dict[int, Array]:
    Ad, W, V = noise_model(settings)
    joints = len(settings.model.joints)
    return {
        size: kalman(Ad, np.eye(size, 2 * joints), W, V[:size, :size]).gain
        for size in (joints, 2 * joints)  # positions alone, and with velocities
    }


class KalmanFilter:
    """Holds no state of its own. `gains` has an L for each length of reading."""

    def __init__(self, settings: FeedbackSettings) -> None:
        plant, period = settings.model, 1 / settings.rate
        joints = len(plant.joints)
        self._step = fast_step(plant)
        self._joint_efforts = plant.joint_efforts
        self._turning = [
            i for i, name in enumerate(plant.joints) if name not in plant.sliding_joints
        ]
        equations = without_dry_friction(plant).equations(math.sin, math.cos)
        self._substeps = stable_substeps(equations, joints, period)
        self._dt = period / self._substeps
        self._settings = settings
        self.gains = _gains(settings)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the settings alone, since the step is generated code."""
        return KalmanFilter, (self._settings,)

    def predict(self, state: State, efforts: Efforts) -> State:
        """Return the state one period later, given an effort for each motor."""
        on_joints = self._joint_efforts(efforts)
        for _ in range(self._substeps):
            state = self._step(state, on_joints, self._dt)
        return state

    def correct(self, state: State, reading: Reading) -> State:
        """Move a predicted state toward a reading. Angles may come wrapped or not."""
        measured = reading.position + (reading.velocity or ())
        error = list(map(operator.sub, measured, state))
        for joint in self._turning:
            error[joint] = wrap(error[joint])
        correction = self.gains[len(error)].dot(error).tolist()
        return tuple(map(operator.add, state, correction))
