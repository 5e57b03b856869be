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


class Preview:
    """Moves the mass from rest at the origin. `state` has the rows c, ċ, c̈, and columns x, y."""

    def __init__(self, height: float, dt: float, samples: int) -> None:
        self._loop, self._input, self._gains = _design(height, dt, samples)
        self.state = np.zeros((3, 2))

    def step(self, reference: Array) -> Array:
        """Advance by one period and return c. `reference` is the next `samples` points."""
        self.state = self._loop @ self.state + self._input * (self._gains @ reference)
        return np.asarray(self.state[0])


@functools.lru_cache(maxsize=8)
def _design(height: float, dt: float, samples: int) -> tuple[Array, Array, Array]:
    A, B, zmp = np.eye(3, k=1), [0, 0, 1], np.array([1, 0, -height / GRAVITY])
    gain = lqr(A, B, np.outer(zmp, zmp), _JERK_COST, dt).gain
    Ad, Bd = discretize(A, B, dt)
    loop = Ad - Bd @ gain
    # The gain on the sample k periods ahead goes as the ZMP's response to a jerk k periods ago.
    gains = np.empty(samples)
    response = Bd[:, 0]
    for k in range(samples - 1):
        gains[k], response = zmp @ response, loop @ response
    gains[-1] = zmp @ np.linalg.solve(np.eye(3) - loop, response)  # and all later ones
    return loop, Bd, gains * gain[0, 0] / gains.sum()  # a steady reference is met exactly
