"""The types of numbers that the models pass around, and two functions on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Pair = tuple[float, float]
Vector = Sequence[float] | Array
State = tuple[float, ...]  # the position of each joint, and then the velocity of each
Efforts = tuple[float, ...]  # the force or the torque of each joint, or of each motor

SECOND = 1_000_000_000  # ns


def wrap(angle: Any) -> Any:
    """Return the same direction in [-π, π), for a float or an array."""
    return (angle + math.pi) % math.tau - math.pi


def clip(value: float, low: float, high: float) -> float:
    """numpy's clip for a plain float, at a fraction of the cost. NaN stays NaN."""
    return low if value < low else high if value > high else value
