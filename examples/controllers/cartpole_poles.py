"""Pole placement with python-control (pip install control). Start it near upright."""

import math

import numpy as np

import control
from polestep.cartpole import CartPole

# Where the closed loop's poles go, in units of the rate at which the pole falls.
SLOW_PAIR = complex(-0.4, 0.25)  # mostly the cart
FAST_PAIR = complex(-1.2, 0.3)  # mostly the pole


class Controller:
    def __init__(self, model: CartPole, dt: float) -> None:
        A, B = model.linearize()
        fall_rate = np.linalg.eigvals(A).real.max()  # 1/s
        poles = fall_rate * np.array([SLOW_PAIR, FAST_PAIR])
        poles = np.concatenate([poles, poles.conjugate()])

        # The force is held for dt, so design for the sampled plant, where z = exp(s dt).
        sampled = control.ss(A, B, np.eye(4), np.zeros((4, 1))).sample(dt)
        self.gain = control.place(sampled.A, sampled.B, np.exp(poles * dt))

    def control(self, state: np.ndarray, t: float, target: np.ndarray) -> np.ndarray:
        error = state - [*target, 0.0, 0.0]
        error[1] = math.remainder(error[1], math.tau)  # whole turns make no difference
        return -self.gain @ error
