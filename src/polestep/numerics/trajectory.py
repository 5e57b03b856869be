"""Trajectory optimisation by multiple shooting.

A knot z = (x, u) is a state, and the effort that is held until the next knot. The problem is

    minimise  Σ w (z − z̄)² / 2    so that    F(zₖ) = xₖ₊₁  and  low ≤ z ≤ high

All knots are unknowns, so the first guess need not be a possible motion. An augmented Lagrangian
turns the constraints into squares, with a penalty ρ and multipliers that are raised in rounds.
Each round takes damped Gauss-Newton steps. A knot touches only its neighbours, so their matrix is
banded. Scale the variables to about 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.numerics.arrays import Array

Advance = Callable[[Array], Array]  # F, from rows of knots to rows of states

_PENALTIES = np.geomspace(10, 1e8, 22)  # one for each round
_STEPS_A_ROUND = 12
_ROUNDS_TO_GAIN = 8  # in which the violation must halve, or the search is given up
_LENGTHS = (1, 0.4, 0.15, 0.05)  # of a step, tried in turn; a bound can cut a good direction short
_TOLERANCE = 1e-5  # of the constraints
_DIFFERENCE = 1e-6


@dataclass(frozen=True, eq=False)
class Problem:
    """Each array has a row for each knot. Bounds that are equal fix the start and the end."""

    advance: Advance
    weights: Array
    reference: Array  # z̄
    low: Array
    high: Array


def optimise(problem: Problem, guess: Array) -> Array | None:
    """Return the knots of a local optimum, or None if no possible motion was found."""
    lagrangian, knots, damping = _Lagrangian(problem, guess), guess, 1.0
    violations = [math.inf] * _ROUNDS_TO_GAIN
    with np.errstate(all="ignore"):  # a wild step is simply not taken
        for lagrangian.penalty in _PENALTIES:
            for _ in range(_STEPS_A_ROUND):
                knots, damping, gain = _improve(lagrangian, knots, damping)
                if gain < 1e-4:
                    break
            violations.append(lagrangian.update_multipliers(knots))
            if violations[-1] < _TOLERANCE:
                return knots
            if violations[-1] > violations[-1 - _ROUNDS_TO_GAIN] / 2:
                break
    return None


def slopes(advance: Advance, knots: Array) -> tuple[Array, Array]:
    """Return F at each knot, and its Jacobian there as (knot, state, variable)."""
    count, size = knots.shape
    nudged = knots + _DIFFERENCE * np.eye(size + 1, size, k=-1)[:, None]
    ends = advance(nudged.reshape(-1, size)).reshape(size + 1, count, -1)
    return ends[0], (ends[1:] - ends[0]).transpose(1, 2, 0) / _DIFFERENCE


class _Lagrangian:
    """L = cost + ρ (|gaps + λ/ρ|² + |how far z + μ/ρ is out of bounds|²) / 2."""

    def __init__(self, problem: Problem, knots: Array) -> None:
        self._problem, self.penalty = problem, 1.0
        self._on_gaps = np.zeros_like(problem.advance(knots[:-1]))  # λ
        self._on_bounds = np.zeros_like(knots)  # μ
        self._states, size = self._on_gaps.shape[1], knots.shape[1]
        # A gap depends on one knot and the next state. This is its place in the banded matrix.
        self._rows, self._columns = np.tril_indices(size + self._states)
        first = size * np.arange(len(knots) - 1)[:, None]
        self._places = ((self._rows - self._columns) * knots.size + first + self._columns).ravel()

    def value(self, knots: Array, ends: Array | None = None) -> float:
        problem = self._problem
        gaps, excess = self._shifted(knots, problem.advance(knots[:-1]) if ends is None else ends)
        cost = np.sum(problem.weights * (knots - problem.reference) ** 2)
        return float(cost + self.penalty * (np.sum(gaps**2) + np.sum(excess**2))) / 2

    def expansion(self, knots: Array) -> tuple[float, Array, Array]:
        """Return L, its gradient, and the lower bands of its Gauss-Newton matrix."""
        problem, penalty, states = self._problem, self.penalty, self._states
        ends, by_knot = slopes(problem.advance, knots[:-1])
        gaps, excess = self._shifted(knots, ends)
        gradient = problem.weights * (knots - problem.reference) + penalty * excess
        gradient[:-1] += penalty * np.einsum("kij,ki->kj", by_knot, gaps)
        gradient[1:, :states] -= penalty * gaps
        by_next_state = np.broadcast_to(-np.eye(states), (len(ends), states, states))
        jacobians = np.concatenate([by_knot, by_next_state], axis=2)
        blocks = (jacobians.transpose(0, 2, 1) @ jacobians)[:, self._rows, self._columns]
        entries: Any = np.bincount(self._places, blocks.ravel(), jacobians.shape[2] * knots.size)
        bands: Array = penalty * entries.reshape(-1, knots.size)
        is_bound = (excess != 0) | (problem.low == problem.high)
        bands[0] += (problem.weights + penalty * is_bound).ravel()
        return self.value(knots, ends), gradient.ravel(), bands

    def update_multipliers(self, knots: Array) -> float:
        """End a round, and return the largest violation of a constraint."""
        problem = self._problem
        ends = problem.advance(knots[:-1])
        self._on_gaps, self._on_bounds = (self.penalty * x for x in self._shifted(knots, ends))
        outside = knots - knots.clip(problem.low, problem.high)
        return float(max(np.abs(ends - knots[1:, : self._states]).max(), np.abs(outside).max()))

    def _shifted(self, knots: Array, ends: Array) -> tuple[Array, Array]:
        gaps = ends - knots[1:, : self._states] + self._on_gaps / self.penalty
        pushed = knots + self._on_bounds / self.penalty
        return gaps, pushed - pushed.clip(self._problem.low, self._problem.high)


def _improve(lagrangian: _Lagrangian, knots: Array, damping: float) -> tuple[Array, float, float]:
    """Take a Levenberg-Marquardt step. Return the knots, the next damping, and the share gained."""
    from scipy.linalg import solveh_banded

    value, gradient, bands = lagrangian.expansion(knots)
    diagonal = bands[0].copy()
    while damping < 1e9 and np.isfinite(bands).all() and value > 0:
        bands[0] = diagonal + damping
        try:
            step = solveh_banded(bands, -gradient, lower=True, check_finite=False)
        except np.linalg.LinAlgError:
            step = np.zeros(knots.size)
        for length in _LENGTHS:
            moved = knots + length * step.reshape(knots.shape)
            if (new_value := lagrangian.value(moved)) < value:
                next_damping = max(damping / 5, 1e-8) if length == 1 else damping * 1.5
                return moved, next_damping, (1 - new_value / value) / length
        damping *= 10
    return knots, 1.0, 0.0
