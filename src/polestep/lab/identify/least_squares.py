"""Fit the unknowns, the frictions and the bench's flaws to the averaged equations of all the logs.

The method is Gauss and Newton's, with the weights renewed in each round. Each joint of each log is
weighted by its own noise, and a span that fits far worse than the rest, as after a push, counts
for almost nothing.

Plain least squares is right if the errors e are noise in the logged efforts. If they are unlogged
forces or noise in the positions, they are part of the measured acceleration, and the masses come
out too small. Weighting the equations by their slopes at the model's own acceleration, q̈ − M⁻¹ e,
mends that: these are instrumental variables. A log does not say which it is, so half of a motor's
errors are put down to each. A joint with no motor has no effort to blame.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from polestep.lab.identify.flaws import flaws_of, is_of_another_log, possible_flaws
from polestep.lab.identify.regression import OVERLAP, Regression, times
from polestep.lab.identify.spec import FitSpec
from polestep.numerics.arrays import Array, Mask, clip
from polestep.simulation.plant import Plant

Values = dict[str, float]
_Entry = TypeVar("_Entry", bound=np.generic)

_NUDGE = 1e-6  # of a value's size, for a derivative
_SETTLED = 0.03  # standard deviations; a smaller step is the last
_REDUNDANCY = 2 / 3 * OVERLAP  # spans that hold one span's worth of independent noise
_LEAST_NOISE = 3e-4  # of the size of an equation's terms
_LONGEST_BLOCK = 2 * OVERLAP  # spans that the jackknife leaves out together
_STUCK_DOUBT = 0.15  # of the Coulomb friction, since a slow joint mostly still slides
_ANY_SIZE = 1e3  # in SI units, which is more than any mass or friction
_FEWEST_BLOCKS = 12
_FEWEST_SPANS = 8  # of a joint in a log, to judge how well it fits


class Solution(NamedTuple):
    """Where a fit stands. Its arrays have an entry for each equation, or each free value."""

    values: Values
    free: list[str]
    errors: Array
    weights: Array
    slopes: Array  # the instruments, as (equation, free value)
    inverse: Array  # of the normal matrix: the covariance, if the errors are only white noise
    is_outlier: Mask

    def shift_by(self, change: Array) -> Array:
        """Return how far the free values would move if each equation changed by so much."""
        return np.asarray(-self.inverse @ (self.slopes.T @ (self.weights * change)))


class LeastSquares:
    """The equations of all the logs as one list: by log, then by joint, and then by span."""

    def __init__(self, spec: FitSpec, start: Plant, regressions: Sequence[Regression]) -> None:
        self._spec = spec
        self._start = start
        self.regressions = regressions
        self.unknowns = spec.unknowns_of(start)
        self.given = self.unknowns | {name: getattr(start, name) for name in spec.frictions}
        self.flaws = possible_flaws([r.motion for r in regressions], spec.sliding)
        self._log_of = self.listed(
            [np.full(r.velocity.shape, k) for k, r in enumerate(regressions)]
        )
        self._joint_of = self.listed([np.indices(r.velocity.shape)[0] for r in regressions])
        self._span_of = self.listed([np.indices(r.velocity.shape)[1] for r in regressions])
        group_of = self._log_of * len(start.joints) + self._joint_of
        self._groups = [group_of == group for group in np.unique(group_of)]
        self._acceleration = self.listed([r.acceleration for r in regressions])

    def listed(self, by_log: Sequence[NDArray[_Entry]]) -> NDArray[_Entry]:
        """Return an entry for each usable equation, from each log's (joint, span)."""
        pairs = zip(by_log, self.regressions, strict=True)
        return np.concatenate([array[regression.is_usable] for array, regression in pairs])

    def first_solution(self) -> Solution:
        """Fit the unknowns and the frictions by plain least squares, with no flaws.

        With no effort, all the masses could be scaled together, so the first one stays.
        """
        has_effort = any(regression.is_driven.any() for regression in self.regressions)
        values, free = self.given, list(self.given)[0 if has_effort else 1 :]
        for count in range(3):
            solution, step = self._linearised(values, free, is_plain=True, is_first=count < 2)
            values = self._stepped(values, free, step)
        return solution._replace(values=values)

    def solve(
        self, values: Values, free: Sequence[str], is_plain: bool = False, rounds: int = 15
    ) -> Solution:
        """Vary the `free` values until they settle. A flaw that `values` lacks starts from 0.

        With `is_plain`, a motor's errors are taken for noise in its logged effort, and not mixed.
        """
        values, free = dict.fromkeys(free, 0.0) | values, list(free)
        for _ in range(rounds):
            solution, step = self._linearised(values, free, is_plain)
            values = self._stepped(values, free, step)
            if (step**2 <= _SETTLED**2 * np.diag(solution.inverse)).all():
                break
        return solution._replace(values=values)

    def variances(self, solution: Solution) -> Array:
        """Return those of the free values, also for errors that are uneven or not independent.

        This is the jackknife: each block of spans is left out in turn, and the squares of the
        changes are summed. No variance is taken for less than white noise would give.
        """
        spans = sum(regression.is_usable.any(axis=0).sum() for regression in self.regressions)
        length = min(max(spans // _FEWEST_BLOCKS, 1), _LONGEST_BLOCK)
        block_of = self._log_of + len(self.regressions) * (self._span_of // length)
        jackknife = np.zeros(len(solution.free))
        for block in np.unique(block_of):
            slopes, errors = solution.slopes[block_of == block], solution.errors[block_of == block]
            weighted = solution.inverse @ (slopes.T * solution.weights[block_of == block])
            change = weighted @ np.linalg.solve(np.eye(len(errors)) - slopes @ weighted, errors)
            jackknife += change**2
        return np.asarray(np.maximum(jackknife, np.diag(solution.inverse)))

    def misfits(self, values: Values) -> dict[tuple[int, int], float]:
        """Return the errors as a share of the equation's terms, for each log and joint."""
        errors = self.listed([self._errors(values, log) for log in range(len(self.regressions))])
        sizes = self._sizes(values)
        misfits = {}
        for group in self._groups:
            if group.sum() >= _FEWEST_SPANS:
                log, joint = int(self._log_of[group][0]), int(self._joint_of[group][0])
                misfits[log, joint] = trimmed_rms(errors[group]) / (
                    trimmed_rms(sizes[group]) + 1e-300
                )
        return misfits

    def _errors(self, values: Values, log: int) -> Array:
        regression = self.regressions[log]
        constants = self._spec.constants_for(values, self._start)
        flaws = flaws_of(values, log, regression.is_driven)
        return regression.errors(constants, self._frictions(values), flaws)

    def _frictions(self, values: Values) -> Array:
        return np.array([values[name] for name in self._spec.frictions]).reshape(2, -1)

    def _mass_matrices(self, values: Values, log: int) -> Array:
        return self.regressions[log].mass_matrices(self._spec.constants_for(values, self._start))

    def _sizes(self, values: Values) -> Array:
        """Return how large each equation's terms are, from its effort and its own inertia."""
        sizes = []
        for log, regression in enumerate(self.regressions):
            inertia = np.diagonal(self._mass_matrices(values, log), axis1=1, axis2=2).T
            effort = regression.effort(flaws_of(values, log, regression.is_driven))
            sizes.append(np.hypot(effort, inertia * regression.acceleration))
        return self.listed(sizes)

    def _linearised(
        self, values: Values, free: list[str], is_plain: bool, is_first: bool = False
    ) -> tuple[Solution, Array]:
        """Return the problem near these values, and the step that solves it."""
        errors, slopes, instruments = self._slopes(values, free, is_plain)
        weights, is_outlier = self._weights(values, errors, is_first)
        away, pull = self._priors(values, free)
        weighted = instruments.T * weights
        step = -_inverse(weighted @ slopes + np.diag(pull)) @ (weighted @ errors + pull * away)
        inverse = _inverse(weighted @ instruments + np.diag(pull))
        solution = Solution(values, free, errors, weights, instruments, inverse, is_outlier)
        return solution, step

    def _slopes(
        self, values: Values, free: list[str], is_plain: bool
    ) -> tuple[Array, Array, Array]:
        """Return the errors, and their slopes at the measured and at the model's acceleration."""
        errors, slopes, instruments = [], [], []
        for log, regression in enumerate(self.regressions):
            error, matrices = self._errors(values, log), self._mass_matrices(values, log)
            surplus = regression.surplus(matrices, error, effort_share=1.0 if is_plain else 0.5)
            slope = np.zeros((len(free), *error.shape))
            instrument = np.zeros_like(slope)
            for k, name in enumerate(free):
                if is_of_another_log(name, log):
                    continue
                size = self.flaws[name].usual if name in self.flaws else abs(values[name]) + 1e-3
                nudged = values | {name: values[name] + _NUDGE * size}
                slope[k] = instrument[k] = (self._errors(nudged, log) - error) / (_NUDGE * size)
                if name in self.unknowns:
                    growth = (self._mass_matrices(nudged, log) - matrices) / (_NUDGE * size)
                    instrument[k] -= times(growth, surplus)
            if not is_plain:
                mixing = regression.mixing(matrices)
                error, slope, instrument = (times(mixing, x) for x in (error, slope, instrument))
            errors.append(error)
            slopes.append(np.moveaxis(slope, 0, -1))
            instruments.append(np.moveaxis(instrument, 0, -1))
        return self.listed(errors), self.listed(slopes), self.listed(instruments)

    def _priors(self, values: Values, free: Sequence[str]) -> tuple[Array, Array]:
        """Return how far each value is from what is expected, and 1 / variance of that.

        A flaw is drawn to 0, less so the larger it proves to be. Any other value is drawn to the
        given one, so weakly that this shows only where the logs say nothing at all.
        """
        away = np.array([values[name] - self.given.get(name, 0.0) for name in free])
        usual = [self.flaws[name].usual if name in self.flaws else _ANY_SIZE for name in free]
        return away, 1 / (np.square(usual) + away**2 / 4 + 1e-12)

    def _weights(self, values: Values, errors: Array, is_first: bool) -> tuple[Array, Mask]:
        """Return 1 / variance for each equation, and which ones count for little."""
        sizes = self._sizes(values)
        # While a joint may be stuck, its friction is anything up to the Coulomb friction.
        coulombs = self._frictions(values)[1, self._joint_of]
        doubts = _STUCK_DOUBT * coulombs * self.listed([r.stuck_share for r in self.regressions])
        weights, trust = np.zeros_like(errors), np.ones_like(errors)
        for group in self._groups:
            noise = max(trimmed_rms(errors[group]), _LEAST_NOISE * trimmed_rms(sizes[group]), 1e-12)
            if is_first:  # the errors tell nothing yet, but a hit has a huge acceleration
                acceleration = self._acceleration[group]
                trust[group] = 1 / (
                    1 + (acceleration / (2 * trimmed_rms(acceleration) + 1e-12)) ** 2
                )
            else:
                tolerance = np.hypot(4 * noise, 0.05 * sizes[group])
                trust[group] = 1 / (1 + (errors[group] / tolerance) ** 4)
            weights[group] = trust[group] / (noise**2 + doubts[group] ** 2) / _REDUNDANCY
        return weights, trust < 0.2

    def _stepped(self, values: Values, free: Sequence[str], step: Array) -> Values:
        stepped = dict(values)
        for name, change in zip(free, step.tolist(), strict=True):
            largest = self.flaws[name].largest if name in self.flaws else np.inf
            stepped[name] = clip(
                values[name] + clip(change, -largest / 4, largest / 4), -largest, largest
            )
        return stepped


def trimmed_rms(values: Array) -> float:
    """Return the root mean square, with no value counting for more than a few usual ones."""
    sizes = np.abs(values)
    usual = np.partition(sizes, len(sizes) * 2 // 3)[len(sizes) * 2 // 3]
    return float(np.sqrt(np.mean(np.minimum(sizes, 3 * usual) ** 2)))


def _inverse(matrix: Array) -> Array:
    """Invert a normal matrix whose values differ widely in size, and which may be singular."""
    scales = np.sqrt(np.abs(np.diag(matrix))) + 1e-150
    scaled = matrix / np.outer(scales, scales) + 1e-12 * np.eye(len(scales))
    return np.asarray(np.linalg.inv(scaled) / np.outer(scales, scales))
