"""ZMP preview control (Kajita et al., 2003), along both axes of the floor at once.

A mass at a constant height h, above c, has its zero-moment point at p = c − (h / g) c̈. The
controller picks the jerk of c that minimises Σ (p − reference)² + R jerk², given the reference's
near future. Beyond what it is shown, it takes the reference to stay at its last value.
"""

import functools

import numpy as np

from polestep.biped.legs.robot import GRAVITY
from polestep.numerics import discretize, lqr
from polestep.numerics.arrays import Array

_JERK_COST = 1e-7  # s⁶


class PreviewController:
    """Moves the mass from rest at the origin. `state` has the rows c, ċ, c̈, and columns x, y.

    Args:
        height: h, in m.
        dt: The period, in s.
        samples: How many periods of the reference it is shown.
    """

    def __init__(self, height: float, dt: float, samples: int) -> None:
        self._closed_loop, self._input, self._gains = _design(height, dt, samples)
        self.state = np.zeros((3, 2))

    def step(self, reference: Array) -> Array:
        """Advance by one period, and return c in m. `reference` has shape (samples, 2), in m."""
        feedforward = self._gains @ reference
        self.state = self._closed_loop @ self.state + self._input * feedforward
        return np.asarray(self.state[0])


@functools.lru_cache(maxsize=8)
def _design(height: float, dt: float, samples: int) -> tuple[Array, Array, Array]:
    """Return the closed loop's matrix (3, 3), its input (3, 1) and the preview's gains."""
    A = np.eye(3, k=1)  # three integrators, with the jerk as their input
    B = [0, 0, 1]
    C = np.array([1, 0, -height / GRAVITY])  # p = C @ state
    K = lqr(A, B, np.outer(C, C), _JERK_COST, dt).gain
    Ad, Bd = discretize(A, B, dt)
    closed_loop = Ad - Bd @ K

    # The gain on the sample k periods ahead is proportional to the response of p to a jerk that
    # came k periods ago. The last sample also gets the gains of all the later ones.
    gains = np.empty(samples)
    response = Bd[:, 0]
    for k in range(samples - 1):
        gains[k] = C @ response
        response = closed_loop @ response
    gains[-1] = C @ np.linalg.solve(np.eye(3) - closed_loop, response)
    gains = gains * K[0, 0] / gains.sum()  # so that a steady reference is met exactly
    return closed_loop, Bd, gains
