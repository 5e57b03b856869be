"""Call someone's equations at chosen states, so that their parts can be told apart.

A machine's own terms stay the same when the velocities are reversed, and friction changes its sign.
So the mean of the two answers is the machine without friction, and half their difference is the
friction. Subtracting the answer at rest then leaves what the velocities, or an effort, add.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polestep.lab.check.reading.arguments import EFFORT, names_a_force
from polestep.lab.check.reading.signature import Layout, Signature
from polestep.numerics.arrays import Array, Vector

POSES = 32
_CREEP = 1e-7  # of a velocity; at exactly 0, friction has any value that the author likes
_USUAL_EFFORT, _SMALL_EFFORT, _HUGE_EFFORT = 10.0, 0.01, 1e5
_ANY_STATE = (0.3, -0.7, 0.9, 0.5, -0.4, 0.8, 0.2, -0.6)  # of which a state takes the first few


class EffortRange(NamedTuple):
    """What one number of the effort does."""

    place: int  # in the effort
    clamp: float  # beyond this it has no more effect; infinite if it always has

    @property
    def usual(self) -> float:
        """The largest effort to try, which is within the clamp."""
        return min(_USUAL_EFFORT, 0.9 * self.clamp)


class Stepper(NamedTuple):
    """The input sets one coordinate's acceleration, and the machine cannot push back on it."""

    coordinate: int
    gain: float  # that acceleration for an input of 1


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

    @property
    def is_blank(self) -> bool:
        """Whether every answer is 0, as in a starter file."""
        parts = self.at_rest, self.by_effort, self.by_velocity, self.by_friction
        return not any(part.any() for part in parts)

    @property
    def stepper(self) -> Stepper | None:
        """The coordinate whose acceleration is the one input, if there is such a one."""
        if len(self.u) != 1 or len(self.q) < 2:
            return None
        for coordinate, added in enumerate(self.by_effort[0]):
            gain = float(added[0] / self.u[0, 0])
            unexplained = [added - gain * self.u[0], self.at_rest[coordinate]]
            if gain and _is_small(np.array([*unexplained, self.by_velocity[coordinate]]), added):
                return Stepper(coordinate, gain)
        return None


def effort_ranges(signature: Signature) -> list[EffortRange]:
    """Return each effort that the answer follows. One that only works a switch stays at 0."""
    count, state = signature.count(EFFORT), _ANY_STATE[: 2 * signature.joints]
    idle = signature.result(state, np.zeros(count))

    def response(index: int, effort: float) -> float:
        return math.dist(signature.result(state, effort * np.eye(count)[index]), idle)

    ranges = []
    for index in range(count):
        slope, most = response(index, _SMALL_EFFORT) / _SMALL_EFFORT, response(index, _HUGE_EFFORT)
        if math.isclose(most, slope * _SMALL_EFFORT, rel_tol=1e-12):
            continue
        if slope and math.isclose(most, response(index, 2 * _HUGE_EFFORT)):
            clamp = min(most, response(index, -_HUGE_EFFORT)) / slope
            ranges.append(EffortRange(index, clamp if clamp > 2 * _SMALL_EFFORT else math.inf))
        else:
            ranges.append(EffortRange(index, math.inf))
    return ranges


@dataclass(frozen=True, eq=False)
class Sampler:
    """Gives a function's accelerations for states with the positions first."""

    signature: Signature
    layout: Layout
    efforts: list[EffortRange]
    most_position: float = 7.0  # rad or m
    most_velocity: float = 8.0

    @property
    def input_is_a_force(self) -> bool:
        """Whether the name of the input says so."""
        return any(map(names_a_force, self.signature.effort_names))

    @cached_property
    def has_a_stepper(self) -> bool:
        """Whether the input is surely meant as an acceleration."""
        stepper = self.samples.stepper
        if stepper is None:
            return False
        is_plain = math.isclose(stepper.gain, 1, rel_tol=1e-5) and not self.input_is_a_force
        return is_plain or self.signature.is_adapter

    @property
    def has_position_feedback(self) -> bool:
        """Whether each turn of the positions adds the same, as a gain does, or a clamped one."""
        back, *on = (self.at_one_state(turns=turns) for turns in (-2, 2, 3, 4))
        change = np.abs(on[0] - back).max()
        is_even = np.abs(on[0] - 2 * on[1] + on[2]).max() < 1e-4 * change
        return bool(is_even and change > 1e-4 * np.abs(back).max())

    def at_one_state(self, share_of_effort: float = 0.0, turns: int = 0) -> Array:
        """Return the accelerations at one state, with each position moved on by whole turns."""
        joints = self.signature.joints
        q = np.add(_ANY_STATE[:joints], turns * math.tau)
        u = [share_of_effort * each.usual for each in self.efforts]
        state, effort = self.arguments(q, _ANY_STATE[-joints:], u)
        return self.signature.accelerations(state, effort, self.layout)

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

    @cached_property
    def samples(self) -> Samples:
        """The answers at seeded poses, some of them beyond a whole turn."""
        random, joints = np.random.default_rng(0), self.signature.joints

        def either_sign(sizes: Array) -> Array:
            return np.asarray(sizes * random.choice((-1, 1), sizes.shape))

        reach = self.most_position * np.linspace(1 / 7, 1, POSES)
        speeds = math.log(0.2), math.log(self.most_velocity)
        q = either_sign(random.uniform(0, reach, (joints, POSES)))
        v = either_sign(np.exp(random.uniform(*speeds, (joints, POSES))))
        largest = [each.usual for each in self.efforts]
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


def samplers(signature: Signature) -> list[Sampler]:
    """Return one for each layout that the state may have."""
    efforts = effort_ranges(signature)
    return [Sampler(signature, layout, efforts) for layout in signature.layouts]


def _is_linear(inputs: Array, outputs: Array) -> bool:
    return _is_small(outputs - outputs @ np.linalg.pinv(inputs) @ inputs, outputs)


def _is_small(error: Array, whole: Array) -> bool:
    return bool(np.abs(error).max() <= 1e-5 * np.abs(whole).max())
