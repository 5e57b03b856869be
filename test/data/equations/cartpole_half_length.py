"""Right, in the form usual in reinforcement learning: l is half the pole, the state interleaved."""

from math import cos, sin

import numpy as np

from polestep.cartpole import CartPole


def accel(state: np.ndarray, effort: float, model: CartPole) -> tuple[float, float]:
    _, _, theta, w = state
    M, m, l, g = model.cart_mass, model.pole_mass, model.pole_length, model.gravity
    s, c = sin(theta), cos(theta)
    push = (effort + m * l * s * w**2) / (M + m)
    theta_ddot = (g * s - c * push) / (l * (4 / 3 - m * c**2 / (M + m)))
    x_ddot = push - m * l * c * theta_ddot / (M + m)
    return x_ddot, theta_ddot
