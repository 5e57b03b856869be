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
from polestep.numerics.arrays import Array, Mask

SPAN = 0.4  # s
OVERLAP = 4  # spans over each point
MOST_STUCK = 0.25  # of a span's weight, in which a joint may be too slow to be sure that it slides
_LEAST_OPEN = 0.25  # of a span's weight, which must lie outside the stops and hits
_REAL_STOP = 0.05  # s; a joint that is slow for less time is only turning back
_FADE = 0.02  # s, over which the weight fades around a stop or a hit


class Regression:
    """One log's equations. Arrays are (joint, span)."""

    def __init__(
        self,
        spec: FitSpec,
        motion: SmoothMotion,
        span: float = SPAN,
        most_stuck: float = MOST_STUCK,
    ) -> None:
        self._spec = spec
        self.motion = motion
        points = round(span / STEP)
        spans = motion.spans(points, hop=points // OVERLAP)
        weight = np.sin(np.pi * (np.arange(points) + 0.5) / points) ** 2
        weights = np.tile(weight / weight.sum(), len(spans))
        self._averaging = csr_matrix(
            (weights, spans.ravel(), points * np.arange(len(spans) + 1)),
            shape=(len(spans), len(motion.time)),
        )
        self._gate = _gate(motion)
        self._open_share = self.mean(np.ones_like(self._gate))
        self.stuck_share = self.mean(motion.may_be_stuck.astype(float))
        self.is_usable: Mask = self._open_share > _LEAST_OPEN
        self.is_usable &= self.stuck_share <= most_stuck * self._open_share
        self.is_driven = motion.is_driven
        self.acceleration = self.mean(motion.acceleration)
        self.velocity = self.mean(motion.velocity)
        self._direction = self.mean(motion.direction)
        self._names = list(dict.fromkeys(term.constant for term in spec.form.terms))
        joints, pose = len(motion.position), motion.position[:, spans[:, points // 2]]
        self._inertia_terms = np.zeros((len(spans), joints, joints, len(self._names)))
        for term in spec.form.terms:
            if term.part == INERTIA:
                place = (slice(None), term.row, term.acceleration, self._names.index(term.constant))
                self._inertia_terms[place] += term.shape(pose, pose)
        # A derivative varies one value at a time, so most of the work can be used again.
        self._terms = lru_cache(maxsize=4)(self._mean_terms)
        self._efforts = lru_cache(maxsize=4)(self._mean_efforts)

    def mean(self, values: Array) -> Array:
        """Return the mean over each span, of values as (joint, point)."""
        return np.asarray(self._averaging @ (self._gate * values).T).T

    def errors(self, constants: Mapping[str, float], frictions: Array, flaws: Flaws) -> Array:
        """Return the left side less the right, in N or N·m. `frictions` is (2, joint)."""
        viscous, coulomb = frictions[..., None]
        left = self._terms(flaws.shifts) @ [constants[name] for name in self._names]
        scales = np.where(self._spec.sliding, np.exp(flaws.shifts), 1.0)[:, None]
        left += viscous * scales * self.velocity + coulomb * self._direction
        offsets = np.array(flaws.offsets)[:, None] * self._open_share
        return np.asarray(left - self.effort(flaws) - offsets)

    def effort(self, flaws: Flaws) -> Array:
        """Return the part of the logged efforts that acts."""
        return self._efforts(flaws.delay, flaws.limits, flaws.dead_zones)

    def mass_matrices(self, constants: Mapping[str, float]) -> Array:
        """Return M in each span's mean pose, as (span, joint, joint)."""
        return np.asarray(self._inertia_terms @ [constants[name] for name in self._names])

    def mixing(self, matrices: Array) -> Array:
        """Return what turns the motors' errors into errors of acceleration: (span, joint, joint).

        A small error in a torque may be a large one in the motion, and it is the motion that the
        model must predict. Each row is scaled to stay in N or N·m. A joint with no motor keeps its
        own equation, which is the most exact one.
        """
        inverse = self._inverse_among(self.is_driven, matrices)
        diagonal = np.diagonal(inverse, axis1=1, axis2=2)[..., None]
        return np.where(diagonal != 0, inverse / (diagonal + 1e-300), np.eye(len(self.is_driven)))

    def surplus(self, matrices: Array, errors: Array, effort_share: float) -> Array:
        """Return M⁻¹ e, by which the measured acceleration exceeds the model's: (joint, span).

        The `effort_share` of a motor's errors is put down to its logged effort instead.
        """
        of_all = self._inverse_among(np.ones_like(self.is_driven), matrices)
        of_passive = self._inverse_among(~self.is_driven, matrices)
        return times((1 - effort_share) * of_all + effort_share * of_passive, errors)

    def _inverse_among(self, joints: Mask, matrices: Array) -> Array:
        """Return M⁻¹ of some joints, with 0 for the others and for those that may be stuck."""
        is_free = (self.is_usable & joints[:, None]).T[..., None]
        both_free, identity = is_free & is_free.swapaxes(1, 2), np.eye(len(joints))
        never_singular = matrices + identity * (1e-9 * matrices + 1e-30)
        among_free = np.where(both_free, never_singular, identity)
        return np.asarray(np.linalg.inv(among_free) * both_free)

    def _mean_terms(self, shifts: tuple[float, ...]) -> Array:
        """Return what multiplies each constant, as (joint, span, constant)."""
        motion = corrected(self.motion, shifts, self._spec.sliding)
        q, v, a = motion.position, motion.velocity, motion.acceleration
        table = np.zeros((len(q), len(self._names), q.shape[1]))
        for term in self._spec.form.terms:
            table[term.row, self._names.index(term.constant)] += term.value(q, v, a)
        return np.array([self._averaging @ of_joint.T for of_joint in table * self._gate[:, None]])

    def _mean_efforts(
        self, delay: float, limits: tuple[float, ...], dead_zones: tuple[float, ...]
    ) -> Array:
        effort = self.motion.acting_effort(delay, limits)
        lost = np.sign(effort) * np.minimum(np.abs(effort), np.array(dead_zones)[:, None])
        return self.mean(effort - lost)


def _gate(motion: SmoothMotion) -> Array:
    """Return a weight for each joint and point: 1, but fading to 0 where it stops or hits."""
    stop = 2 * round(_REAL_STOP / STEP / 2) + 1  # points
    has_stopped = maximum_filter1d(minimum_filter1d(motion.may_be_stuck, stop), stop)
    is_shut = maximum_filter1d(has_stopped | motion.hits_a_stop, 2 * round(2 * _FADE / STEP) + 1)
    return np.asarray(gaussian_filter1d(1.0 - is_shut, _FADE / STEP))


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply each span's matrix, of (span, joint, joint), by its vectors: (..., joint, span)."""
    return np.asarray(np.einsum("sij,...js->...is", matrices, vectors))
