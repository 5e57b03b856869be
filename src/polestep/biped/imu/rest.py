"""Notice that the robot is at rest, which is when its gyro reads nothing but its own offset.

Rest is judged by how steady the joints and the readings are. The size of a reading says nothing,
since a cheap gyro may read 20°/s while it lies on the table.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polestep.numerics.arrays import Array

_JOINTS_WITHIN = 0.01  # rad
_REST_TIME = 0.4  # s
_PARTS = 4  # of that time, whose means are compared
# How far those means may differ, on top of what the noise explains.
_RATE_WITHIN = 0.015  # rad/s
_FORCE_WITHIN = 0.06  # m/s²
_STANDARD_ERRORS = 3.0


class Rest(NamedTuple):
    """The mean of an IMU's readings over a time in which they were steady."""

    duration: float  # s
    rate: Array  # rad/s
    force: Array  # m/s²


class StillJoints:
    """`are_still` says whether the measured joints have stayed where they were."""

    def __init__(self) -> None:
        self.are_still = False
        self._pose: Array | None = None

    def measure(self, angles: Sequence[float]) -> None:
        """Take the joints' angles, in rad."""
        moved = math.inf if self._pose is None else float(np.abs(self._pose - angles).max())
        self.are_still = moved < _JOINTS_WITHIN
        if not self.are_still:
            self._pose = np.array(angles)


class RestDetector:
    """Gathers an IMU's readings while the legs are still, and judges each 0.4 s of them."""

    def __init__(self) -> None:
        self._rates: list[Array] = []
        self._forces: list[Array] = []
        self._duration = 0.0

    def start_over(self) -> None:
        """Forget the readings so far, since the legs have moved."""
        self._rates = []
        self._forces = []
        self._duration = 0.0

    def add(self, rate: Array, force: Array, dt: float) -> Rest | None:
        """Take a reading, `dt` s after the last. Return the rest that it completes, if any."""
        self._rates.append(rate)
        self._forces.append(force)
        self._duration += dt
        if self._duration < _REST_TIME or len(self._rates) < _PARTS:
            return None
        rates = np.array(self._rates)
        forces = np.array(self._forces)
        duration = self._duration
        self.start_over()
        if _is_steady(rates, _RATE_WITHIN) and _is_steady(forces, _FORCE_WITHIN):
            return Rest(duration, rates.mean(axis=0), forces.mean(axis=0))
        return None


def _is_steady(values: Array, within: float) -> bool:
    """Return whether each part of some readings, of shape (n, 3), has the mean of the whole.

    The noise is taken from the changes between neighbours, to which a slow movement adds little.
    """
    noise = np.diff(values, axis=0).std(axis=0) / math.sqrt(2)
    standard_error = noise / math.sqrt(len(values) / _PARTS)
    means = np.array([part.mean(axis=0) for part in np.array_split(values, _PARTS)])
    gaps = np.abs(means - values.mean(axis=0))
    return bool((gaps <= within + _STANDARD_ERRORS * standard_error).all())
