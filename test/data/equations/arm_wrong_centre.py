"""Wrong: the upper link's centre of mass is put at lg2, where it should be at lg1."""

from math import cos, sin

import numpy as np

from polestep.arm import Arm


def accel(state: np.ndarray, effort: np.ndarray, model: Arm) -> np.ndarray:
    q1, q2, v1, v2 = state
    m1, m2, l1, lg2, g = model.m1, model.m2, model.l1, model.lg2, model.gravity
    a = model.i1 + m1 * lg2**2 + m2 * l1**2
    b = m2 * l1 * lg2
    d = model.i2 + m2 * lg2**2
    g1 = g * (m1 * lg2 + m2 * l1)
    g2 = g * m2 * lg2
    M = np.array([[a + d + 2 * b * cos(q2), d + b * cos(q2)], [d + b * cos(q2), d]])
    velocity = b * sin(q2) * np.array([-2 * v1 * v2 - v2**2, v1**2])
    gravity = np.array([g1 * cos(q1) + g2 * cos(q1 + q2), g2 * cos(q1 + q2)])
    return np.linalg.solve(M, effort - velocity - gravity)
