"""Right: a uniform rod of full length l, solved for the accelerations."""

from math import cos, sin

import numpy as np

from polestep.cartpole import CartPole


def accel(state: np.ndarray, effort: float, model: CartPole) -> tuple[float, float]:
    _, theta, _, w = state
    M, m, l, g = model.cart_mass, model.pole_mass, model.pole_length, model.gravity
    s, c = sin(theta), cos(theta)
    D = 4 * (M + m) - 3 * m * c**2
    x_ddot = (4 * effort + 2 * m * l * s * w**2 - 3 * m * g * s * c) / D
    theta_ddot = (6 * (M + m) * g * s - 3 * c * (2 * effort + m * l * s * w**2)) / (l * D)
    return x_ddot, theta_ddot
