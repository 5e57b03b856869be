"""The equations of motion, averaged over short spans of a log.

    Σ constant × term(q, q̇, q̈) + b q̇ + c sign q̇ = effort          for each joint

Differentiating a position twice makes its noise huge. A mean over a span, under a weight that fades
to 0 at both ends, undoes that. The means are linear in the constants, so the fit has one answer
wherever it starts, and no model has to be integrated. The weight also fades to 0 wherever a joint
sticks or hits a stop, since the equation does not hold there.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d
from scipy.sparse import csr_matrix

from polestep.lab.base_parameters.terms import INERTIA
from polestep.lab.identify.flaws import Flaws, corrected
from polestep.lab.identify.motion import STEP, SmoothMotion
from polestep.lab.identify.spec import FitSpec
from polestep.numerics.arrays import Array, IntArray, Mask

SPAN = 0.4  # s
OVERLAP = 4  # how many spans cover each point
# These two are shares of a span's weight.
MOST_STUCK = 0.25  # the most in which a joint may be too slow to be sure that it slides
_LEAST_VALID = 0.25  # the least that must lie outside the stops and hits
_REAL_STOP = 0.05  # s; a joint that is slow for less time is only turning back
_FADE = 0.02  # s, over which the weight fades around a stop or a hit


class Regression:
    """One log's averaged equations. Arrays are joints × spans, unless another shape is given.

    Attributes:
        motion: The log's motion.
        is_driven: Whether each joint has an effort.
        is_usable: Whether an equation counts.
        stuck_share: The share of the weight in which a joint may be stuck.
        velocity: The mean velocity.
        acceleration: The mean acceleration.
    """

    def __init__(
        self,
        spec: FitSpec,
        motion: SmoothMotion,
        span: float = SPAN,
        most_stuck: float = MOST_STUCK,
    ) -> None:
        self._spec = spec
        self.motion = motion
        self.is_driven = motion.is_driven
        points = round(span / STEP)
        spans = motion.spans(points, hop=points // OVERLAP)
        self._averaging = _averaging_matrix(spans, len(motion.time))
        self._validity = _validity(motion)

        self._valid_share = self.mean(np.ones_like(self._validity))
        self.stuck_share = self.mean(motion.may_be_stuck.astype(float))
        is_valid = self._valid_share > _LEAST_VALID
        self.is_usable: Mask = is_valid & (self.stuck_share <= most_stuck * self._valid_share)
        self.velocity = self.mean(motion.velocity)
        self.acceleration = self.mean(motion.acceleration)
        self._direction = self.mean(motion.direction)

        self._constant_names = list(dict.fromkeys(term.constant for term in spec.form.terms))
        middle_poses = motion.position[:, spans[:, points // 2]]
        self._inertia_terms = self._inertia_terms_at(middle_poses)
        # A derivative varies one value at a time, so most of the work can be used again.
        self._terms = lru_cache(maxsize=4)(self._mean_terms)
        self._efforts = lru_cache(maxsize=4)(self._mean_efforts)

    def mean(self, values: Array) -> Array:
        """Return the weighted mean over each span, of `values` (joints × points)."""
        return np.asarray(self._averaging @ (self._validity * values).T).T

    def errors(self, constants: Mapping[str, float], frictions: Array, flaws: Flaws) -> Array:
        """Return each equation's left side less its right, in N or N·m.

        `frictions` (2 × joints) has the viscous friction b, and then the Coulomb friction c.
        """
        viscous, coulomb = frictions[..., None]
        left = self._terms(flaws.shifts) @ self._in_order(constants)
        scales = np.where(self._spec.sliding, np.exp(flaws.shifts), 1.0)[:, None]
        left += viscous * scales * self.velocity + coulomb * self._direction
        offsets = np.array(flaws.offsets)[:, None] * self._valid_share
        return np.asarray(left - self.effort(flaws) - offsets)

    def effort(self, flaws: Flaws) -> Array:
        """Return the part of the logged efforts that acts, in N or N·m."""
        return self._efforts(flaws.delay, flaws.limits, flaws.dead_zones)

    def mass_matrices(self, constants: Mapping[str, float]) -> Array:
        """Return M in the middle of each span (spans × joints × joints)."""
        return np.asarray(self._inertia_terms @ self._in_order(constants))

    def mixing(self, mass_matrices: Array) -> Array:
        """Return, for each span, the matrix that turns the motors' errors into errors of motion.

        A small error in a torque may be a large one in the motion, and it is the motion that the
        model must predict. So this is M⁻¹, with each row scaled to stay in N or N·m. A joint with
        no motor keeps its own equation, which is the most exact one.
        """
        inverse = self._inverse_among(self.is_driven, mass_matrices)
        diagonal = np.diagonal(inverse, axis1=1, axis2=2)[..., None]
        return np.where(diagonal != 0, inverse / (diagonal + 1e-300), np.eye(len(self.is_driven)))

    def excess_acceleration(
        self, mass_matrices: Array, errors: Array, effort_share: float
    ) -> Array:
        """Return M⁻¹ e, by which the measured acceleration exceeds the model's.

        The `effort_share` of a motor's errors e is taken for noise in its logged effort instead.
        """
        of_all = self._inverse_among(np.ones_like(self.is_driven), mass_matrices)
        of_passive = self._inverse_among(~self.is_driven, mass_matrices)
        return multiply_by_span((1 - effort_share) * of_all + effort_share * of_passive, errors)

    def _in_order(self, constants: Mapping[str, float]) -> list[float]:
        return [constants[name] for name in self._constant_names]

    def _inverse_among(self, joints: Mask, mass_matrices: Array) -> Array:
        """Return M⁻¹ of some joints, with 0 for the others and for those that may be stuck."""
        identity = np.eye(len(joints))
        is_free = (self.is_usable & joints[:, None]).T[..., None]
        both_free = is_free & is_free.swapaxes(1, 2)
        never_singular = mass_matrices + identity * (1e-9 * mass_matrices + 1e-30)
        among_free = np.where(both_free, never_singular, identity)
        return np.asarray(np.linalg.inv(among_free) * both_free)

    def _inertia_terms_at(self, poses: Array) -> Array:
        """Return what multiplies each constant in M (spans × joints × joints × constants)."""
        joints, spans = poses.shape
        table = np.zeros((spans, joints, joints, len(self._constant_names)))
        for term in self._spec.form.terms:
            if term.part == INERTIA:
                constant = self._constant_names.index(term.constant)
                unused_velocities = poses
                table[:, term.row, term.acceleration, constant] += term.shape(
                    poses, unused_velocities
                )
        return table

    def _mean_terms(self, shifts: tuple[float, ...]) -> Array:
        """Return what multiplies each constant in each equation (joints × spans × constants)."""
        motion = corrected(self.motion, shifts, self._spec.sliding)
        joints, points = motion.position.shape
        table = np.zeros((joints, len(self._constant_names), points))
        for term in self._spec.form.terms:
            value = term.value(motion.position, motion.velocity, motion.acceleration)
            table[term.row, self._constant_names.index(term.constant)] += value
        table *= self._validity[:, None]
        return np.array([self._averaging @ of_joint.T for of_joint in table])

    def _mean_efforts(
        self, delay: float, limits: tuple[float, ...], dead_zones: tuple[float, ...]
    ) -> Array:
        effort = self.motion.acting_effort(delay, limits)
        lost = np.sign(effort) * np.minimum(np.abs(effort), np.array(dead_zones)[:, None])
        return self.mean(effort - lost)


def multiply_by_span(matrices: Array, vectors: Array) -> Array:
    """Multiply each span's matrix (spans × joints × joints) by its vectors (… × joints × spans)."""
    return np.asarray(np.einsum("sij,...js->...is", matrices, vectors))


def _averaging_matrix(spans: IntArray, all_points: int) -> csr_matrix:
    """Return the matrix (spans × points) that takes each span's mean under a Hann window."""
    count, points = spans.shape
    window = np.sin(np.pi * (np.arange(points) + 0.5) / points) ** 2
    weights = np.tile(window / window.sum(), count)
    row_starts = points * np.arange(count + 1)
    return csr_matrix((weights, spans.ravel(), row_starts), shape=(count, all_points))


def _validity(motion: SmoothMotion) -> Array:
    """Return a weight for each joint and point. It is 1, but fades to 0 at a stop or a hit."""
    stop_points = 2 * round(_REAL_STOP / STEP / 2) + 1
    # A minimum filter and then a maximum filter remove each stop that is shorter than that.
    has_stopped = maximum_filter1d(minimum_filter1d(motion.may_be_stuck, stop_points), stop_points)
    margin_points = 2 * round(2 * _FADE / STEP) + 1
    is_invalid = maximum_filter1d(has_stopped | motion.hits_a_stop, margin_points)
    return np.asarray(gaussian_filter1d(1.0 - is_invalid, _FADE / STEP))
