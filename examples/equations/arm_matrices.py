"""Right, but no function gives the accelerations. The check prints an adapter that does."""

import numpy as np

m1, m2, l1, l2, g = 0.9, 0.6, 0.7, 0.5, 9.81  # point masses at the ends of the links


def mass(q: np.ndarray) -> np.ndarray:
    a, b, d = (m1 + m2) * l1**2, m2 * l1 * l2 * np.cos(q[1]), m2 * l2**2
    return np.array([[a + d + 2 * b, d + b], [d + b, d]])


def coriolis(q: np.ndarray, dq: np.ndarray) -> np.ndarray:
    h = m2 * l1 * l2 * np.sin(q[1])
    return np.array([-h * dq[1] * (2 * dq[0] + dq[1]), h * dq[0] ** 2])


def gravity(q: np.ndarray) -> np.ndarray:
    forearm = m2 * g * l2 * np.cos(q[0] + q[1])
    return np.array([(m1 + m2) * g * l1 * np.cos(q[0]) + forearm, forearm])
