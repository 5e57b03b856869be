"""Find the values that the logs determine, and how far to trust each.

A stated deviation has these parts, whose squares add up:
- the scatter between the parts of the logs, with all the bench's flaws left open;
- how far the value moves when the spans are shorter or longer, or keep further from sticking;
- the bias from not knowing whether the errors are in the efforts or in the accelerations;
- the bias from a motor's lag, and from holding each logged effort until the next.
"""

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
CLEARLY = 1.3  # a fit is clearly worse than another if its misfit is so many times larger
# Other choices of (span, most_stuck), to see how much the values depend on those.
_OTHER_WAYS = ((SPAN * 0.6, MOST_STUCK), (SPAN * 1.6, MOST_STUCK), (SPAN, MOST_STUCK / 2))
_GOOD_MISFIT = 0.08
_LOWEST_LIMIT = 0.1  # as a share of the largest logged effort
_LEAST_CUT = 3.5  # a limit must cut off so many times the noise of the effort
_DIGITS = 6  # of a fitted field
_NEARBY_DIRECTIONS = 40


class Estimate(NamedTuple):
    """The fitted values: the unknowns, the frictions and the flaws."""

    values: Values
    deviations: Values  # the standard deviation of each value that is not left as given
    fields: Fields | None  # those of the model that change; None if no real machine is like this
    misfits: dict[tuple[int, int], float]  # the errors as a share of the terms, by (log, joint)
    set_aside: float  # the share of the spans that fit too badly to count

    @property
    def misfit(self) -> float:
        """The worst of the misfits, or 0 if nothing moves."""
        return max(self.misfits.values(), default=0.0)

    @property
    def moving_joints(self) -> set[int]:
        """The joints that move enough for their equations to count."""
        return {joint for _, joint in self.misfits}

    @property
    def fits_well(self) -> bool:
        """Whether a real machine explains the logs so well that no other reading need be tried."""
        return self.fields is not None and self.misfit <= _GOOD_MISFIT


def estimate(
    spec: FitSpec, start: Plant, chosen: Collection[str], motions: Sequence[SmoothMotion]
) -> Estimate:
    """Fit the model to the logs.

    Args:
        spec: What can be fitted.
        start: The model that the user gave.
        chosen: The names of the fields of `start` that the user has set.
        motions: One for each log, with our signs, zeros and units.
    """
    problem = LeastSquares(spec, start, [Regression(spec, motion) for motion in motions])
    full = _with_limits(problem, _with_flaws(spec, start, problem))
    biases = _biases(spec, start, problem, full)
    variances = problem.variances(full) + np.sum(np.square(biases), axis=0)
    # How many times larger each deviation is than white noise would make it.
    ratios = np.sqrt(variances / np.diag(full.covariance))
    inflation = dict(zip(full.free, ratios, strict=True))

    final = _with_vague_values_held(problem, full, inflation)
    values, fields = _nearest_real_machine(spec, start, chosen, problem, final, inflation)
    deviations = {}
    for name, variance in zip(full.free, variances, strict=True):
        if values[name] != problem.given.get(name):
            # Holding a value that is only assumed makes no other one surer.
            moved = values[name] - full.values[name]
            deviations[name] = float(np.sqrt(variance + moved**2))
    set_aside = float(full.is_outlier.sum() / max(len(full.errors), 1))
    return Estimate(values, deviations, fields, problem.misfits(final.values), set_aside)


def _with_flaws(spec: FitSpec, start: Plant, problem: LeastSquares) -> Solution:
    """Fit every value, and every flaw but the motors' limits."""
    first = problem.first_solution()
    free = first.free + [name for name in problem.flaws if not name.startswith("limit")]
    solution = problem.solve(first.values, free)
    if problem.worst_misfit(solution.values) <= _GOOD_MISFIT:
        return solution
    # A zero or a scale may be further off than its prior allows, so try with a wider prior.
    wider = LeastSquares(spec, start, problem.regressions)
    for name, size in problem.flaws.items():
        if name.startswith("shift"):
            wider.flaws[name] = size._replace(usual=size.largest)
    nearer = wider.solve(first.values, free, rounds=6)
    return problem.solve(nearer.values, free)


def _with_limits(problem: LeastSquares, solution: Solution) -> Solution:
    """Fit a motor's limit too, if cutting its efforts off makes the fit far better.

    A limit above all the efforts has no slope to follow, so it is tried from well below them.
    """
    for joint in range(len(problem.regressions[0].is_driven)):
        name = flaw_name("limit", joint)
        misfit = problem.worst_misfit(solution.values)
        if name not in problem.flaws or misfit <= _GOOD_MISFIT / 3:
            continue
        largest_effort = problem.flaws[name].largest
        values = solution.values | {name: largest_effort / 2}
        limited = problem.solve(values, [*solution.free, name], rounds=8)
        limit = limited.values[name]
        motions = [regression.motion for regression in problem.regressions]
        is_high_enough = limit > _LOWEST_LIMIT * largest_effort
        is_real = any(_cuts_more_than_noise(motion, joint, limit) for motion in motions)
        is_better = CLEARLY * problem.worst_misfit(limited.values) < misfit
        if is_high_enough and is_real and is_better:
            solution = problem.solve(limited.values, limited.free)
    return solution


def _cuts_more_than_noise(motion: SmoothMotion, joint: int, limit: float) -> bool:
    """Return whether a limit cuts more off a joint's effort than its noise.

    An effort that was measured after the limit acted also fits better with its noise cut off, but
    that is no flaw of the log.
    """
    excess = np.abs(motion.effort[joint]) - limit
    cut_off = excess[excess > 0]
    if len(cut_off) == 0:
        return False
    return bool(np.sqrt(np.mean(cut_off**2)) > _LEAST_CUT * motion.effort_noise[joint])


def _biases(spec: FitSpec, start: Plant, problem: LeastSquares, full: Solution) -> list[Array]:
    """Return how far the free values may be off, for each cause that no scatter shows."""

    def difference(other: Solution) -> Array:
        return np.array([other.values[name] - full.values[name] for name in full.free])

    biases = []
    motions = [regression.motion for regression in problem.regressions]
    for span, most_stuck in _OTHER_WAYS:
        regressions = [Regression(spec, motion, span, most_stuck) for motion in motions]
        equations = sum(regression.is_usable.sum() for regression in regressions)
        if equations > len(full.errors) / 5:
            other_way = LeastSquares(spec, start, regressions)
            biases.append(difference(other_way.solve(full.values, full.free, rounds=4)))

    # The errors may all be noise in the logged efforts, or none of them.
    plain = problem.solve(full.values, full.free, is_plain=True, rounds=1)
    biases.append(difference(plain) / 2)

    # A lag T looks like a delay T with T²/2 ü more, and holding for a time h takes away h²/24 ü.
    effort_errors = []
    for log, regression in enumerate(problem.regressions):
        motion = regression.motion
        delay = full.values.get(flaw_name("delay", log), 0.0)
        lag = max(delay, 0.0) / 2
        second_derivative = np.gradient(np.gradient(motion.effort, STEP, axis=1), STEP, axis=1)
        factor = lag**2 / 2 + motion.effort_period**2 / 24
        effort_errors.append(regression.mean(second_derivative) * factor)
    biases.append(full.shift_by(problem.listed(effort_errors)))
    return biases


def _with_vague_values_held(problem: LeastSquares, full: Solution, inflation: Values) -> Solution:
    """Hold each vague value, and fit the rest again. One goes at a time, since it may fix others.

    A value stays free if holding it makes some equation fit clearly worse.
    """
    misfits = problem.misfits(full.values)
    solution = full
    tried: set[tuple[str, float]] = set()
    while True:
        untried = [way for way in _ways_to_hold(problem, solution, inflation) if way not in tried]
        if not untried:
            return solution
        name, value = untried[0]
        tried.add((name, value))
        still_free = [other for other in solution.free if other != name]
        held = problem.solve(solution.values | {name: value}, still_free, rounds=6)
        held_misfits = problem.misfits(held.values)
        is_no_worse = all(held_misfits[key] <= CLEARLY * misfits[key] + 0.003 for key in misfits)
        was_negative_friction = value == 0 and solution.values[name] < 0
        if is_no_worse or was_negative_friction:
            solution = held


def _ways_to_hold(
    problem: LeastSquares, solution: Solution, inflation: Values
) -> list[tuple[str, float]]:
    """Return each vague value's name with what it could be held at.

    The frictions come first, and the vaguest first among them.
    """
    ways = []
    ranks = {}
    for name, variance in zip(solution.free, np.diag(solution.covariance), strict=True):
        if name not in problem.given:
            continue
        value = solution.values[name]
        deviation = inflation[name] * math.sqrt(abs(variance))
        is_mass = name in problem.unknowns
        ranks[name] = (is_mass, round(value / deviation, 1))
        for held in _values_to_hold_at(value, deviation, problem.given[name], is_mass):
            ways.append((name, float(held)))
    return sorted(ways, key=lambda way: ranks[way[0]])


def _values_to_hold_at(value: float, deviation: float, given: float, is_mass: bool) -> list[float]:
    """Return what a value could be held at, or nothing if it is not vague.

    A friction is vague if it may well be 0. A mass is vague if its deviation is as large as itself,
    unless it is surely negative.
    """
    if value >= SURE * deviation:
        return []
    if is_mass and not -SURE * deviation < value < deviation:
        return []
    choices = []
    if abs(value - given) <= SURE * deviation:
        choices.append(given)
    if value <= 0:  # the logs may rule out the given value. A friction can be 0, but a mass cannot.
        choices.append(deviation / 4 if is_mass else 0.0)
    return choices


def _nearest_real_machine(
    spec: FitSpec,
    start: Plant,
    chosen: Collection[str],
    problem: LeastSquares,
    final: Solution,
    inflation: Values,
) -> tuple[Values, Fields | None]:
    """Return the values, and the model's fields for them or None.

    Noise may put the unknowns just past what is possible, as for a link that is nearly a point
    mass. Then values are tried that are one, two and three deviations away, in random directions.
    """
    names = [name for name in final.free if name in problem.unknowns]
    places = [final.free.index(name) for name in names]
    variances, axes = np.linalg.eigh(final.covariance[np.ix_(places, places)])
    directions = np.random.default_rng(0).normal(size=(_NEARBY_DIRECTIONS, len(names)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
    steps = (directions * np.sqrt(np.abs(variances))) @ axes.T
    steps *= [inflation[name] for name in names]
    no_step = np.zeros((1, len(names)))

    for step in np.vstack([no_step, steps, 2 * steps, SURE * steps]).tolist():
        values = dict(final.values)
        for name, change in zip(names, step, strict=True):
            values[name] += change
        try:
            return values, _changed_fields(spec, start, chosen, values)
        except UserError:
            continue
    return final.values, None


def _changed_fields(spec: FitSpec, start: Plant, chosen: Collection[str], values: Values) -> Fields:
    """Return the fields that differ from the start's, or raise UserError."""
    fields = {}
    if any(values[name] != given for name, given in spec.unknowns_of(start).items()):
        fields.update(spec.fields_for(values, start, chosen))
    for name in spec.frictions:
        fields[name] = values[name]
    coulombs = spec.frictions[len(spec.stictions) :]
    for stiction, coulomb in zip(spec.stictions, coulombs, strict=True):
        if 0 < getattr(start, stiction) <= _rounded(values[coulomb]):
            fields[stiction] = 0.0  # which means the same as the Coulomb friction

    changed = {}
    for name, value in fields.items():
        if _rounded(value) != _rounded(getattr(start, name)):
            changed[name] = _rounded(value)
    replace(start, **changed)  # which checks their bounds
    return changed


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
