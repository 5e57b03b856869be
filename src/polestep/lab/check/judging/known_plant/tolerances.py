"""How far someone's accelerations may be from the right ones, and how unlike two sets are."""

import functools
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from polestep.lab.check.judging.sampling import Samples
from polestep.numerics.arrays import Array

_CACHED = 128  # sets of samples; the arm has 60 interpretations


class AnswerTolerance(Protocol):
    """An acceleration is wrong if its error is above `share` times its scale."""

    @property
    def share(self) -> float:
        """The largest relative error that passes."""

    def scales(self, right: Samples) -> dict[str, Array]:
        """Return the scale of each part, as an array that broadcasts to (joints, poses)."""

    def distance(self, theirs: Samples, right: Samples) -> float:
        """Return how unlike the two are, to choose the nearest of several interpretations.

        A part that agrees exactly must count for more than several that agree roughly.
        """


@dataclass(frozen=True)
class PerPose:
    """The scale is 10 plus the largest acceleration at the same pose.

    This suits equations that read exact parameters, so that only their arithmetic rounds.
    """

    share: float

    def scales(self, right: Samples) -> dict[str, Array]:
        return dict.fromkeys(right.parts, _pose_scales(right))

    def distance(self, theirs: Samples, right: Samples) -> float:
        """Return a number from 0 to 1."""
        their_parts = _stacked(theirs)
        right_parts = _stacked(right)
        sizes = np.abs(their_parts) + np.abs(right_parts) + self.share * _pose_scales(right)
        mean_gaps = (np.abs(their_parts - right_parts) / sizes).mean(axis=-1)
        return float(np.sqrt(mean_gaps).mean())


@dataclass(frozen=True)
class PerPart:
    """The scale is the largest value of the same part in the same joint, over all the poses.

    This suits equations whose constants are rounded, so that each term is a little off.
    """

    share: float

    def scales(self, right: Samples) -> dict[str, Array]:
        sizes = {part: np.abs(values) for part, values in right.parts.items()}
        whole = np.sum(list(sizes.values()), axis=0).max(axis=1, keepdims=True)
        # No part counts as smaller than this, so that rounding in a small one passes.
        least = 1e-2 * whole + 1e-6 * whole.max() + 1e-300
        return {
            part: np.maximum(size.max(axis=1, keepdims=True), least) for part, size in sizes.items()
        }

    def distance(self, theirs: Samples, right: Samples) -> float:
        """Return a sum to which each part of each joint adds from 0 to 1."""
        total = 0.0
        for part, scale in self.scales(right).items():
            errors = (np.abs(theirs.parts[part] - right.parts[part]) / scale).max(axis=1)
            total += float(np.sqrt(errors.clip(max=1)).sum())
        return total


@functools.lru_cache(maxsize=_CACHED)
def _pose_scales(right: Samples) -> Array:
    """Return 10 plus the largest right acceleration at each pose, as (poses,)."""
    coasting = right.at_rest + right.by_velocity + right.by_friction
    driven = coasting + right.by_effort.sum(axis=0)
    answers = [right.at_rest, coasting, driven, *(right.at_rest + right.by_effort)]
    return np.asarray(10 + np.abs(answers).max(axis=(0, 1)))


@functools.lru_cache(maxsize=_CACHED)
def _stacked(samples: Samples) -> Array:
    """Return what gravity, the velocities and each effort add, as (parts, joints, poses)."""
    by_motion = samples.by_velocity + samples.by_friction
    return np.array([samples.at_rest, by_motion, *samples.by_effort])
