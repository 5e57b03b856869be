"""A PID on each of the arm's joints, on top of the torques that hold its weight."""

import numpy as np

from polestep.arm import Arm

BANDWIDTH = 12.0  # rad/s
NEAR = 0.3  # rad; further from the target, the integral is held, so that it does not wind up

# These put all three poles of ë + kd ė + kp e + ki ∫ e dt = 0 at −BANDWIDTH.
KD = 3 * BANDWIDTH
KP = 3 * BANDWIDTH**2
KI = BANDWIDTH**3


class Controller:
    def __init__(self, model: Arm, dt: float) -> None:
        self.model = model
        self.dt = dt
        self.integral = np.zeros(2)

    def control(self, state: np.ndarray, t: float, target: np.ndarray) -> np.ndarray:
        q = state[:2]
        q_dot = state[2:]
        error = target - q
        self.integral += np.where(abs(error) < NEAR, error * self.dt, 0.0)
        acceleration = KP * error + KI * self.integral - KD * q_dot
        # The mass matrix turns that into torques, so one set of gains suits every pose.
        return self.model.mass_matrix(q) @ acceleration + self.model.gravity_torque(q)
