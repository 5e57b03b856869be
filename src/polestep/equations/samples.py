"""Call someone's equations at chosen states, so that their parts can be told apart.

A machine's own terms stay the same when the velocities are reversed, and friction changes its sign.
So the mean of the two answers is the machine without friction, and half their difference is the
friction. Subtracting the answer at rest then leaves what the velocities, or an effort, add.
"""

import math
from typing import NamedTuple

import numpy as np

from polestep.equations.arguments import EFFORT
from polestep.equations.signature import Layout, Signature
from polestep.numerics.arrays import Array, Vector

POSES = 32
_CREEP = 1e-7  # of a velocity; at exactly 0, friction has any value that the author likes
_USUAL_EFFORT, _SMALL_EFFORT, _HUGE_EFFORT = 10.0, 0.01, 1e5
_ANY_STATE = (0.3, -0.7, 0.9, 0.5, -0.4, 0.8, 0.2, -0.6)  # of which a state takes the first few


class EffortRange(NamedTuple):
    """What one number of the effort does."""

    place: int  # in the effort
    clamp: float  # beyond this it has no more effect; infinite if it always has


class Samples(NamedTuple):
    """Each array has a row for each coordinate or effort, and a column for each pose."""

    q: Array
    v: Array
    u: Array  # of the efforts that act
    at_rest: Array  # the accelerations with no velocity and no effort
    by_effort: Array  # what each effort adds to them, as (effort, coordinate, pose)
    by_velocity: Array  # what the velocities add, apart from friction
    by_friction: Array
    at_zero: Array  # the accelerations at the state 0
    is_linear: bool


def effort_ranges(signature: Signature) -> list[EffortRange]:
    """Return each effort that has an effect."""
    count, state = signature.count(EFFORT), _ANY_STATE[: 2 * signature.joints]
    idle = signature.result(state, np.zeros(count))

    def response(index: int, effort: float) -> float:
        return math.dist(signature.result(state, effort * np.eye(count)[index]), idle)

    ranges = []
    for index in range(count):
        slope, most = response(index, _SMALL_EFFORT) / _SMALL_EFFORT, response(index, _HUGE_EFFORT)
        if slope and math.isclose(most, response(index, 2 * _HUGE_EFFORT)):
            clamp = min(most, response(index, -_HUGE_EFFORT)) / slope
            ranges.append(EffortRange(index, clamp if clamp > 2 * _SMALL_EFFORT else math.inf))
        elif most:
            ranges.append(EffortRange(index, math.inf))
    return ranges


class Sampler:
    """Gives a function's accelerations for states with the positions first."""

    def __init__(self, signature: Signature, layout: Layout, efforts: list[EffortRange]) -> None:
        self.signature, self.layout, self.efforts = signature, layout, efforts

    def arguments(self, q: Vector, v: Vector, u: Vector) -> tuple[Array, Array]:
        """Return the state and the effort in the author's order."""
        state, effort = np.zeros(len(self.layout)), np.zeros(self.signature.count(EFFORT))
        state[list(self.layout)] = [*q, *v]
        effort[[each.place for each in self.efforts]] = u
        return state, effort

    def halves(self, q: Array, v: Array, u: Array) -> tuple[Array, Array]:
        """Return the accelerations without friction, and those of friction, for each column."""
        forward, backward = self._answers(q, v, u), self._answers(q, -v, u)
        return (forward + backward) / 2, (forward - backward) / 2

    def samples(self) -> Samples:
        """Try seeded poses, some of them beyond a whole turn."""
        random, joints = np.random.default_rng(0), self.signature.joints

        def either_sign(sizes: Array) -> Array:
            return np.asarray(sizes * random.choice((-1, 1), sizes.shape))

        q = either_sign(random.uniform(0, np.linspace(1, 7, POSES), (joints, POSES)))
        v = either_sign(np.exp(random.uniform(math.log(0.2), math.log(8), (joints, POSES))))
        largest = [min(_USUAL_EFFORT, 0.9 * each.clamp) for each in self.efforts]
        u = either_sign(random.uniform(0.2, 1, (POSES, len(largest))) * largest).T
        at_rest = self.halves(q, _CREEP * v, 0 * u)[0]
        by_effort = np.array(
            [self.halves(q, _CREEP * v, u * only[:, None])[0] - at_rest for only in np.eye(len(u))]
        ).reshape(len(u), joints, POSES)
        moving, by_friction = self.halves(q, v, u)
        by_velocity = moving - at_rest - by_effort.sum(axis=0)
        at_zero = self.halves(0 * q[:, :1], _CREEP * v[:, :1], 0 * u[:, :1])[0]
        is_linear = _is_linear(q, at_rest - at_zero) and _is_small(by_velocity, moving)
        is_linear &= all(map(_is_linear, u[:, None], by_effort))
        return Samples(q, v, u, at_rest, by_effort, by_velocity, by_friction, at_zero, is_linear)

    def _answers(self, q: Array, v: Array, u: Array) -> Array:
        calls = (self.arguments(*column) for column in zip(q.T, v.T, u.T, strict=True))
        return np.array([self.signature.accelerations(*call, self.layout) for call in calls]).T


def _is_linear(inputs: Array, outputs: Array) -> bool:
    return _is_small(outputs - outputs @ np.linalg.pinv(inputs) @ inputs, outputs)


def _is_small(error: Array, whole: Array) -> bool:
    return bool(np.abs(error).max() <= 1e-5 * np.abs(whole).max())
