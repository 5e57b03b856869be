"""Hold the sampled answers of someone's function against a mechanism's equations."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polestep.lab.base_parameters.terms import GRAVITY, INPUT, VELOCITY
from polestep.lab.check.reading.sampled_function import Sampler, Samples
from polestep.mechanism.model import Mechanism
from polestep.numerics.arrays import Array
from polestep.numerics.runge_kutta import Equations
from polestep.simulation.linear import linear_equations

FRICTION = "friction"
_SMOOTH = (GRAVITY, VELOCITY, INPUT)
TOLERANCE = 2e-3  # of a part's size, which passes constants that are rounded to four digits
_ZEROS = (0.0, math.pi, math.pi / 2, -math.pi / 2)


@dataclass(frozen=True, eq=False)
class Match:
    """Reads the function's k-th coordinate as that of the joint `order[k]`.

    With `axes` and `zero`, the URDF's q is axes @ (theirs, in the URDF's order) + zero. Arrays have
    a row for each of the URDF's joints, and a column for each sample.
    """

    model: Mechanism
    sampler: Sampler
    samples: Samples
    order: tuple[int, ...]
    axes: Array
    zero: Array

    @cached_property
    def q(self) -> Array:
        """The sampled positions."""
        return self.ours(self.samples.q) + self.zero[:, None]

    @cached_property
    def v(self) -> Array:
        """The sampled velocities."""
        return self.ours(self.samples.v)

    @cached_property
    def masses(self) -> Array:
        """M at each sample, as (sample, joint, joint)."""
        poses = 0 * self.q + self.zero[:, None] if self.samples.is_linear else self.q
        return self.model.mass_matrix(poses.T)

    @cached_property
    def drives(self) -> list[int]:
        """The joint that each effort acts on: of those allowed, the one that it pushes most."""
        joints, efforts = self.model.joints, self.samples.u
        every = len(efforts) > len(self.model.motors)
        allowed = [k for k, joint in enumerate(joints) if every or joint in self.model.motors]
        pushes = [self.forces(self.ours(added)) for added in self.samples.by_effort]
        sizes = [np.abs(push / u).mean(axis=1) for push, u in zip(pushes, efforts, strict=True)]
        choices = itertools.permutations(allowed, len(efforts))
        return list(max(choices, key=lambda js: sum(map(np.take, sizes, js))))

    @cached_property
    def parts(self) -> dict[str, tuple[Array, Array]]:
        """What each part adds to the accelerations: theirs, and the right one."""
        samples, still = self.samples, 0 * self.v
        at_rest = self.right(self.q, still)
        forward, backward = self.right(self.q, self.v), self.right(self.q, -self.v)
        return {
            GRAVITY: (self.ours(samples.at_rest), at_rest),
            VELOCITY: (self.ours(samples.by_velocity), (forward + backward) / 2 - at_rest),
            FRICTION: (self.ours(samples.by_friction), (forward - backward) / 2),
            INPUT: (
                self.ours(samples.by_effort.sum(axis=0)),
                self.right(self.q, still, samples.u) - at_rest,
            ),
        }

    @cached_property
    def errors(self) -> dict[str, Array]:
        """Each part's largest error in each acceleration, as a share of that part's size."""
        whole = sum(np.abs(right) for _, right in self.parts.values()).max(axis=1)  # type: ignore[union-attr]
        # No part counts as smaller than this, so that rounding in a small one passes.
        least = 1e-2 * whole + 1e-6 * whole.max() + 1e-300
        return {
            part: np.abs(theirs - right).max(axis=1) / np.maximum(np.abs(right).max(axis=1), least)
            for part, (theirs, right) in self.parts.items()
        }

    @cached_property
    def has_no_friction(self) -> bool:
        """Whether the function leaves out friction that the URDF has."""
        theirs, right = self.parts[FRICTION]
        return bool(np.abs(theirs).max() < TOLERANCE * np.abs(right).max())

    @cached_property
    def faulty_parts(self) -> list[str]:
        """The parts that differ. Leaving out all the friction is no fault."""
        faulty = [part for part, errors in self.errors.items() if errors.max() > TOLERANCE]
        return [part for part in faulty if not (part == FRICTION and self.has_no_friction)]

    @property
    def has_a_right_part(self) -> bool:
        """Whether gravity, the velocity terms or the input agree, and are not both 0."""
        # With a stepper, the velocity terms may be the same whatever the sizes.
        parts = (GRAVITY, INPUT) if self.sampler.has_a_stepper else _SMOOTH
        return any(self.parts[part][1].any() and part not in self.faulty_parts for part in parts)

    @property
    def input_scale(self) -> float | None:
        """The factor by which the input is too strong, if it is only that and gravity agrees."""
        theirs, right = self.parts[INPUT]
        if INPUT not in self.faulty_parts or GRAVITY in self.faulty_parts or not right.any():
            return None
        scale = float(np.sum(theirs * right) / np.sum(right * right))
        is_even = np.abs(theirs - scale * right).max() < TOLERANCE * np.abs(theirs).max()
        return scale if is_even and scale > 0 else None

    @property
    def has_a_right_row(self) -> bool:
        """Whether the equation of some joint agrees, apart from its friction."""
        return bool(self._right_rows.any())

    @property
    def has_right_passive_rows(self) -> bool:
        """Whether the equation of each joint with no motor does, or none can be told to."""
        passive = [joint not in self.model.motors for joint in self.model.joints]
        shares_sizes = self.has_a_right_part or self.has_a_right_row
        return bool(self._right_rows[passive].all()) or not shares_sizes

    @cached_property
    def _right_rows(self) -> NDArray[np.bool_]:
        theirs, right = (sum(self.parts[part][side] for part in _SMOOTH) for side in (0, 1))
        errors = np.abs(self.forces(np.subtract(theirs, right))).max(axis=1)
        sizes = np.einsum("nij,jn->in", np.abs(self.masses), np.abs(right)).max(axis=1)
        return np.asarray(errors < TOLERANCE * sizes)

    @property
    def distance(self) -> float:
        """How unlike the two are. A part that agrees exactly counts for much."""
        return sum(float(np.sqrt(errors.clip(max=1)).sum()) for errors in self.errors.values())

    def ours(self, rates: Array) -> Array:
        """Return their velocities or accelerations as those of the URDF's joints."""
        return np.asarray(self.axes @ rates[np.argsort(self.order)])

    def forces(self, accelerations: Array) -> Array:
        """Return M times each sample's accelerations."""
        return np.asarray(np.einsum("nij,jn->in", self.masses, accelerations))

    def right(self, q: Array, v: Array, u: Array | tuple[()] = ()) -> Array:
        """Return the right accelerations. An effort has the sign of its own coordinate."""
        efforts = np.zeros_like(q)
        for effort, joint in zip(u, self.drives if len(u) else (), strict=True):
            efforts[joint] = self.axes[joint, joint] * effort
        stepper = self.samples.stepper
        if stepper and self.sampler.has_a_stepper:
            # The motor gives whatever effort it takes for its joint to have that acceleration.
            joint, one = self.drives[0], np.zeros_like(efforts)
            one[joint] = 1
            free = self._accelerations(q, v, 0 * efforts)
            per_effort = self._accelerations(q, v, one) - free
            needed = (stepper.gain * efforts[joint] - free[joint]) / per_effort[joint]
            return np.asarray(free + needed * per_effort)
        return self._accelerations(q, v, efforts)

    def _accelerations(self, q: Array, v: Array, efforts: Array) -> Array:
        return np.array(np.broadcast_arrays(*self._equations(*q, *v, *efforts)))

    def other_conventions(self) -> Iterator["Match"]:
        """Yield those with other signs, other zeros, or absolute angles, that fit gravity."""
        joints = len(self.order)
        turns = [joint not in self.model.sliding_joints for joint in self.model.joints]
        zeros = np.array(list(itertools.product(*(_ZEROS if t else (0.0,) for t in turns))))
        zeros = zeros[np.argsort(np.count_nonzero(zeros, axis=1), kind="stable")]
        follows = np.diag(np.logical_and(turns[1:], turns[:-1]), k=-1)
        for mixing in (np.eye(joints), np.eye(joints) - follows)[: 1 + follows.any()]:
            for signs in itertools.product((1, -1), repeat=joints):
                other = replace(self, axes=mixing * signs, zero=np.zeros(joints))
                theirs = other.ours(self.samples.at_rest)[:, None, :2]
                poses = other.q[:, None, :2] + zeros.T[:, :, None]
                right = self.right(poses, 0 * poses)
                fits = np.abs(theirs - right).max(axis=(0, 2)) <= 5 * TOLERANCE * abs(theirs).max()
                yield from (replace(other, zero=zero) for zero in zeros[fits][:16])

    @cached_property
    def _equations(self) -> Equations:
        if self.samples.is_linear:
            return linear_equations(self.model, [*self.zero, *0 * self.zero])
        return self.model.equations(np.sin, np.cos)


def matches(model: Mechanism, sampler: Sampler) -> Iterator[Match]:
    """Yield one for each order of the joints. Linear equations may be about either equilibrium."""
    joints, samples = len(model.joints), sampler.samples
    zeros = [model.upright, model.hanging] if samples.is_linear else [(0.0,) * joints]
    for zero, order in itertools.product(zeros, itertools.permutations(range(joints))):
        yield Match(model, sampler, samples, order, np.eye(joints), np.array(zero[:joints]))
