"""Right, for a crane: a point mass on a light rod, with the angle taken from hanging."""

from math import cos, sin

import numpy as np

from polestep.cartpole import CartPole


def accel(state: np.ndarray, effort: float, model: CartPole) -> tuple[float, float]:
    _, theta, _, w = state
    M, m, l, g = model.cart_mass, model.pole_mass, model.pole_length, model.gravity
    s, c = sin(theta), cos(theta)
    x_ddot = (effort + m * s * (l * w**2 + g * c)) / (M + m * s**2)
    theta_ddot = -(c * x_ddot + g * s) / l
    return x_ddot, theta_ddot
