"""Find the values that the logs determine, and how far to trust each.

A stated deviation has these parts, whose squares add up:
- the scatter between the parts of the logs, with all the bench's flaws left open;
- how far the value moves when the spans are shorter or longer, or keep further from sticking;
- the bias from not knowing whether the errors are in the efforts or in the accelerations;
- the bias from a motor's lag, and from holding each logged effort until the next.
"""

import contextlib
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polestep.lab.identify.flaws import flaw_name
from polestep.lab.identify.least_squares import LeastSquares, Solution, Values
from polestep.lab.identify.motion import STEP, SmoothMotion
from polestep.lab.identify.regression import MOST_STUCK, SPAN, Regression
from polestep.lab.identify.spec import Fields, FitSpec
from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError
from polestep.simulation.plant import Plant

SURE = 3.0  # standard deviations
CLEARLY = 1.3  # times another's misfit, from which a fit is the worse one
_OTHER_WAYS = ((SPAN * 0.6, MOST_STUCK), (SPAN * 1.6, MOST_STUCK), (SPAN, MOST_STUCK / 2))
_GOOD_MISFIT = 0.08
_LOWEST_LIMIT = 0.1  # of the largest logged effort
_LEAST_CUT = 3.5  # times an effort's noise, which a limit must cut off
_DIGITS = 6


class Estimate(NamedTuple):
    """The fitted values: the unknowns, the frictions and the flaws."""

    values: Values
    spreads: Values  # the standard deviation of each one that is not left as given
    fields: Fields | None  # those of the model that change; None if no real machine is like this
    misfits: dict[tuple[int, int], float]  # the errors over the terms, by log and joint
    set_aside: float  # the share of the spans that fit too badly to count

    @property
    def misfit(self) -> float:
        """The worst of the misfits, or 0 if nothing moves."""
        return max(self.misfits.values(), default=0.0)

    @property
    def moving_joints(self) -> set[int]:
        """Those that move enough for their equations to count."""
        return {joint for _, joint in self.misfits}

    @property
    def fits_well(self) -> bool:
        """Whether a real machine explains the logs so well that no other reading need be tried."""
        return self.fields is not None and self.misfit <= _GOOD_MISFIT


def estimate(
    spec: FitSpec, start: Plant, chosen: Collection[str], motions: Sequence[SmoothMotion]
) -> Estimate:
    """Fit the motions. `chosen` names the fields of `start` that the user has set."""
    problem = LeastSquares(spec, start, [Regression(spec, motion) for motion in motions])
    full = _with_limits(problem, _with_flaws(spec, start, problem))
    free = full.free
    variances = problem.variances(full) + np.sum(np.square(_biases(spec, start, problem, full)), 0)
    widening = dict(zip(free, np.sqrt(variances / np.diag(full.inverse)), strict=True))

    final = _with_vague_values_held(problem, full, widening)
    values, fields = _nearest_real_machine(spec, start, chosen, problem, final, widening)
    spreads = {}
    for name, variance in zip(free, variances, strict=True):
        if values[name] != problem.given.get(name):
            # Holding a value that is only assumed makes no other one surer.
            spreads[name] = float(np.sqrt(variance + (values[name] - full.values[name]) ** 2))
    set_aside = float(full.is_outlier.sum() / max(len(full.errors), 1))
    return Estimate(values, spreads, fields, problem.misfits(final.values), set_aside)


def _with_flaws(spec: FitSpec, start: Plant, problem: LeastSquares) -> Solution:
    """Fit every value, and every flaw but the motors' limits."""
    first = problem.first_solution()
    free = [*first.free, *(name for name in problem.flaws if not name.startswith("limit"))]
    solution = problem.solve(first.values, free)
    if _worst_misfit(problem, solution) <= _GOOD_MISFIT:
        return solution
    # A zero or a scale may be so far off that the fit did not dare to go there.
    daring = LeastSquares(spec, start, problem.regressions)
    for name, size in problem.flaws.items():
        if name.startswith("shift"):
            daring.flaws[name] = size._replace(usual=size.largest)
    return problem.solve(daring.solve(first.values, free, rounds=6).values, free)


def _with_limits(problem: LeastSquares, solution: Solution) -> Solution:
    """Fit a motor's limit too, if cutting its efforts off makes the fit far better.

    A limit above all the efforts has no slope to follow, so it is tried from well below them.
    """
    for name, size in problem.flaws.items():
        misfit = _worst_misfit(problem, solution)
        if name.startswith("limit") and misfit > _GOOD_MISFIT / 3:
            values = solution.values | {name: size.largest / 2}
            limited = problem.solve(values, [*solution.free, name], rounds=8)
            limit, joint = limited.values[name], int(name.split()[-1])
            is_plausible = limit > _LOWEST_LIMIT * size.largest and any(
                _cuts_more_than_noise(r.motion, joint, limit) for r in problem.regressions
            )
            if is_plausible and CLEARLY * _worst_misfit(problem, limited) < misfit:
                solution = problem.solve(limited.values, limited.free)
    return solution


def _cuts_more_than_noise(motion: SmoothMotion, joint: int, limit: float) -> bool:
    """A measured effort at its true limit also fits better with its noise cut off, but wrongly."""
    excess = np.abs(motion.effort[joint]) - limit
    if not (excess > 0).any():
        return False
    return bool(np.sqrt(np.mean(excess[excess > 0] ** 2)) > _LEAST_CUT * motion.effort_noise[joint])


def _worst_misfit(problem: LeastSquares, solution: Solution) -> float:
    return max(problem.misfits(solution.values).values(), default=0.0)


def _biases(spec: FitSpec, start: Plant, problem: LeastSquares, full: Solution) -> list[Array]:
    """Return how far the free values may be off, for each cause that no scatter shows."""
    biases = []
    for span, most_stuck in _OTHER_WAYS:
        regressions = [Regression(spec, r.motion, span, most_stuck) for r in problem.regressions]
        if sum(r.is_usable.sum() for r in regressions) > len(full.errors) / 5:
            other = LeastSquares(spec, start, regressions).solve(full.values, full.free, rounds=4)
            biases.append(np.array([other.values[name] - full.values[name] for name in full.free]))

    # The errors may all be noise in the logged efforts, or none of them.
    other = problem.solve(full.values, full.free, is_plain=True, rounds=1)
    biases.append(np.array([other.values[name] - full.values[name] for name in full.free]) / 2)

    # A lag T looks like a delay T with T²/2 ü more, and holding for a time h takes away h²/24 ü.
    smoothing = []
    for log, regression in enumerate(problem.regressions):
        motion, lag = regression.motion, max(full.values.get(flaw_name("delay", log), 0.0), 0.0) / 2
        bend = np.gradient(np.gradient(motion.effort, STEP, axis=1), STEP, axis=1)
        smoothing.append(regression.mean(bend) * (lag**2 / 2 + motion.effort_period**2 / 24))
    return [*biases, full.shift_by(problem.listed(smoothing))]


def _with_vague_values_held(problem: LeastSquares, full: Solution, widening: Values) -> Solution:
    """Hold each vague value, and fit the rest again. One goes at a time, since it may fix others.

    A value stays free if holding it makes some equation fit clearly worse.
    """
    misfits = problem.misfits(full.values)
    solution, tried = full, set[tuple[str, float]]()
    while True:
        choices = [each for each in _ways_to_hold(problem, solution, widening) if each not in tried]
        if not choices:
            return solution
        name, value = choices[0]
        tried.add(choices[0])
        still_free = [other for other in solution.free if other != name]
        held = problem.solve(solution.values | {name: value}, still_free, rounds=6)
        now = problem.misfits(held.values)
        is_no_worse = all(now[key] <= CLEARLY * misfits[key] + 0.003 for key in misfits)
        if is_no_worse or (value == 0 and solution.values[name] < 0):  # no friction is negative
            solution = held


def _ways_to_hold(
    problem: LeastSquares, solution: Solution, widening: Values
) -> list[tuple[str, float]]:
    """Return each vague value with what it could be held at: the frictions first, vaguest first.

    A friction is vague if it may well be 0, and a mass if its deviation is as large as itself.
    """
    ranked = []
    for name, variance in zip(solution.free, np.diag(solution.inverse), strict=True):
        if name not in problem.given:
            continue
        value, spread = solution.values[name], widening[name] * math.sqrt(abs(variance))
        is_mass = name in problem.unknowns
        choices = []
        if value < (spread if is_mass else SURE * spread):
            if abs(value - problem.given[name]) <= SURE * spread:
                choices.append(problem.given[name])
            if value <= 0:  # the logs rule out the given value, but a mass cannot be 0 either
                choices.append(spread / 4 if is_mass else 0.0)
        if value > -SURE * spread or not is_mass:
            rank = (is_mass, round(value / spread, 1))
            ranked += [(rank, name, float(choice)) for choice in choices]
    return [(name, value) for _, name, value in sorted(ranked, key=lambda each: each[0])]


def _nearest_real_machine(
    spec: FitSpec,
    start: Plant,
    chosen: Collection[str],
    problem: LeastSquares,
    final: Solution,
    widening: Values,
) -> tuple[Values, Fields | None]:
    """Return the values with their fields.

    Noise may put them just past what is possible, as for a link that is nearly a point mass.
    Then values nearby are tried, nearest first.
    """
    names = [name for name in final.free if name in problem.unknowns]
    places = [final.free.index(name) for name in names]
    variances, axes = np.linalg.eigh(final.inverse[np.ix_(places, places)])
    directions = np.random.default_rng(0).normal(size=(40, len(names)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
    steps = (directions * np.sqrt(np.abs(variances))) @ axes.T * [widening[name] for name in names]
    for step in np.vstack([np.zeros((1, len(names))), steps, 2 * steps, SURE * steps]).tolist():
        values = final.values | {n: final.values[n] + x for n, x in zip(names, step, strict=True)}
        with contextlib.suppress(UserError):
            return values, _changed_fields(spec, start, chosen, values)
    return final.values, None


def _changed_fields(spec: FitSpec, start: Plant, chosen: Collection[str], values: Values) -> Fields:
    """Return the fields that differ from the start's, or raise UserError."""
    fields = {name: values[name] for name in spec.frictions}
    if not spec.unknowns_of(start).items() <= values.items():
        fields = spec.fields_for(values, start, chosen) | fields
    coulombs = spec.frictions[len(spec.stictions) :]
    for stiction, coulomb in zip(spec.stictions, coulombs, strict=True):
        if getattr(start, stiction, 0) and getattr(start, stiction) <= _rounded(values[coulomb]):
            fields[stiction] = 0.0  # which means the same as the Coulomb friction
    changed = {
        name: _rounded(value)
        for name, value in fields.items()
        if _rounded(value) != _rounded(getattr(start, name))
    }
    replace(start, **changed)  # which checks their bounds
    return changed


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
