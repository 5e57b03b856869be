"""Wrong: absolute angles with (τ1, τ2) on the right, which holds only for a belt drive."""

from math import cos, sin

import numpy as np

from polestep.arm import Arm


def accel(state: np.ndarray, effort: np.ndarray, model: Arm) -> np.ndarray:
    theta1, theta2, w1, w2 = state
    m1, m2, l1, lg1, lg2, g = model.m1, model.m2, model.l1, model.lg1, model.lg2, model.gravity
    a = model.i1 + m1 * lg1**2 + m2 * l1**2
    b = m2 * l1 * lg2
    d = model.i2 + m2 * lg2**2
    g1 = g * (m1 * lg1 + m2 * l1)
    g2 = g * m2 * lg2
    s, c = sin(theta1 - theta2), cos(theta1 - theta2)
    first = effort[0] - b * s * w2**2 - g1 * cos(theta1)
    second = effort[1] + b * s * w1**2 - g2 * cos(theta2)
    return np.linalg.solve([[a, b * c], [b * c, d]], [first, second])
