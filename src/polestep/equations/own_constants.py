"""Judge equations that keep their own constants: are they those of some real machine, and which?"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polestep.equations import swing, wording
from polestep.equations.arguments import is_number, members
from polestep.equations.finding import is_likely
from polestep.equations.fitting import (
    GAIN,
    STEADY,
    TOLERANCE,
    Fit,
    FunctionReading,
    best_whole_fit,
    impossible_parts,
    least_faults,
    readings,
)
from polestep.equations.friction import FoundFriction, find_friction
from polestep.equations.report import Example, Findings
from polestep.equations.samples import Sampler, effort_ranges
from polestep.equations.signature import Signature
from polestep.equations.spec import CheckSpec
from polestep.equations.terms import INERTIA, Constants
from polestep.equations.trials import CannotRun
from polestep.numerics.arrays import Array, Vector

EARTH = 9.81  # m/s²
_CLEAR = 0.01  # a relative difference that shows at a glance
_MOST_BY_FRICTION = 5e-3


def judge_own_constants(
    spec: CheckSpec,
    functions: list[list[Signature]],
    values: Mapping[str, Any],
    zero: str,
    swings: bool,
) -> Findings:
    """Judge the likeliest of the functions. `values` are the file's, and `zero` is `--zero`."""
    # With nothing else to tell the equations by, take a function that is right if there is one.
    tried = functions[:1] if is_likely(functions[0][0]) else functions
    fit, candidates = first_right_reading(spec, [way for ways in tried for way in ways], zero)
    signature = fit.reading.sampler.signature
    faults = [] if _is_exact(fit) else least_faults(candidates)
    fit = faults[0] if faults else fit
    numbers = _numbers_in(values, signature)
    stated_g = next((abs(numbers[n]) for n in numbers if n.lower() in ("g", "gravity")), None)
    constants = _with_units(fit, stated_g or EARTH)
    friction = find_friction(fit, constants)
    rows = wording.assumptions(fit.reading)
    others = [ways[0] for ways in functions if ways[0].name != signature.name]
    if names := [other.name for other in others if is_likely(other)]:
        rows += [("Not checked", f"{', '.join(names)}; name one as {signature.path.name}:FUNCTION")]
    compared = _swings(fit, constants) if swings else []
    lead = spec.zero_sentence(fit.reading.coordinates.zero, is_stated=bool(zero))

    if faults or not is_right(fit):
        rows += wording.faults(fit, faults, _is_exact(fit), friction, zero)
        example = _example(spec, fit, constants, friction)
        return Findings("wrong", "", rows, example, compared)
    implied_g = spec.family.gravity(constants)
    g = implied_g or stated_g or EARTH
    rows += wording.machine(fit, constants, spec.family.describe(constants, g, [*numbers.values()]))
    rows += wording.friction_and_energy(friction, fit.reading.samples.is_linear)
    headline = "right, as a linearisation" if fit.reading.samples.is_linear else "right"
    if not math.isclose(g, stated_g or EARTH, rel_tol=1e-3 if stated_g else 0.02):
        expected = f"the file has g = {stated_g:g}" if stated_g else f"the Earth has {EARTH}"
        headline += f", but only under a gravity of {g:.4g} m/s², where {expected}"
    return Findings(headline, lead if implied_g != 0 else "", rows, None, compared)


def first_right_reading(
    spec: CheckSpec, signatures: Sequence[Signature], zero: str
) -> tuple[Fit, list[FunctionReading]]:
    """Return the first fit that is right. Failing that, return the likeliest call's."""
    wrong: list[FunctionReading] = []
    for signature in signatures:
        try:
            efforts = effort_ranges(signature)
            for layout in signature.layouts:
                found = list(readings(spec.family, Sampler(signature, layout, efforts), zero))
                if is_right(fit := best_whole_fit(found)):
                    return fit, found
                wrong += found if signature is signatures[0] else []
        except CannotRun:
            if signature is signatures[0]:
                raise
    return best_whole_fit(wrong), wrong


def _is_exact(fit: Fit) -> bool:
    """Friction that grows with the load has a small part that is even in the velocities."""
    if fit.error < TOLERANCE or fit.error > _MOST_BY_FRICTION:
        return fit.error < TOLERANCE
    return fit.error < 0.2 * find_friction(fit, fit.constants).unexplained


def is_right(fit: Fit) -> bool:
    if not _is_exact(fit) or impossible_parts(fit):
        return False
    return not find_friction(fit, fit.constants).faulty_rows


def _with_units(fit: Fit, g: float) -> dict[str, float]:
    """Scale the constants so that an effort of 1 is 1 N or N·m, or else so that a mass is 1 kg."""
    unit = abs(fit.constants.get(GAIN) or fit.reading.family.unit_mass(fit.constants, g)) or 1.0
    return {name: value / unit for name, value in fit.constants.items()}


def _numbers_in(values: Mapping[str, Any], signature: Signature) -> dict[str, float]:
    numbers: dict[str, float] = {}
    for group in (*values.values(), getattr(signature.function, "__self__", None)):
        numbers |= members(group)
    given = {**values, **{a.name: a.value for a in signature.arguments if a.is_assumed}}
    return numbers | {name: float(value) for name, value in given.items() if is_number(value)}


def _right_accelerations(fit: Fit, constants: Constants, q: Array, v: Array, u: Array) -> Array:
    """Return those of the fitted machine with every sign put right, in the form's coordinates."""
    reading = fit.reading
    forces = reading.forces(u) + _steady_forces(fit, constants)
    positive = {name: abs(value) for name, value in constants.items()}
    return reading.form.accelerations(positive, reading.positions(q), reading.rates(v), forces)


def _steady_forces(fit: Fit, constants: Constants) -> Array:
    efforts = [[constants.get(f"{STEADY}{joint}", 0.0)] for joint in (0, 1)]
    return np.asarray(np.transpose(fit.reading.form.joints) @ efforts)


def _example(
    spec: CheckSpec, fit: Fit, constants: Constants, friction: FoundFriction
) -> Example | None:
    """Return a call that shows the fault, with as many zeros as will do."""
    reading, sampler = fit.reading, fit.reading.sampler
    positive = {name: abs(value) for name, value in constants.items()}
    if any(part == INERTIA for _, part, _ in reading.family.impossible(positive)):
        return None  # there is no machine to compare with
    efforts = [(0, min(1, each.clamp / 2)) for each in sampler.efforts]
    tries = sorted(itertools.product(*[(0, 1, 2)] * 2, *[(0, 1, -2)] * 2, *efforts), key=_weight)
    q, v, u = np.split(np.transpose(tries).astype(float), [2, 4])
    try:
        smooth, by_friction = map(reading.accelerations, sampler.halves(q, v, u))
    except CannotRun:
        return None
    theirs = smooth + by_friction
    right = _right_accelerations(fit, constants, q, v, u)
    right += 0 if friction.faulty_rows else by_friction
    gaps = (np.abs(theirs - right) / (1 + np.abs(right))).max(axis=0)
    if _is_exact(fit) and friction.adds_energy:  # so choose a state at which it does
        mass = reading.form.mass_matrices(constants, reading.positions(q))
        gaps *= np.einsum("in,nij,jn->n", reading.rates(v), mass, by_friction) > 1e-9
    if gaps.max() < TOLERANCE:
        return None
    k = int(np.argmax(gaps >= min(_CLEAR, gaps.max() / 2)))
    signs = reading.coordinates.signs
    return Example(
        arguments=wording.call(sampler, q[:, k], v[:, k], u[:, k]),
        theirs=(theirs[:, k] * signs).tolist(),
        right=(right[:, k] * signs).tolist(),
    )


def _weight(numbers: Vector) -> tuple[int, float]:
    return int(np.count_nonzero(numbers)), float(np.abs(numbers).sum())


def _swings(fit: Fit, constants: Constants) -> list[swing.Comparison]:
    """Compare the function, without its friction, with the fitted machine."""
    reading, sampler = fit.reading, fit.reading.sampler
    back = list(np.argsort(reading.order))  # from the form's order to the layout's
    signs = np.array(reading.coordinates.signs)
    positive = {name: abs(value) for name, value in constants.items()}

    def columns(state: Vector, effort: Vector) -> list[Array]:
        return np.split(np.array([*state, *effort], dtype=float)[:, None], [2, 4])

    def theirs(state: Vector, effort: Vector) -> Array:
        smooth = reading.accelerations(sampler.halves(*columns(state, effort))[0])
        return np.asarray(smooth[:, 0] * signs)[back]

    def right(state: Vector, effort: Vector) -> Array:
        a = _right_accelerations(fit, constants, *columns(state, effort))
        return np.asarray(a[:, 0] * signs)[back]

    def energy_less_work(state: Vector, effort: Vector) -> float:
        q, v, u = columns(state, effort)
        work = (reading.forces(u) + _steady_forces(fit, constants))[:, 0] @ reading.rates(q)[:, 0]
        energy = reading.form.energy(positive, reading.positions(q)[:, 0], reading.rates(v)[:, 0])
        return energy - float(work)

    # Each effort gives its joint an acceleration of about 1, so that a light machine does not spin.
    inertias = np.diag(reading.form.mass_matrices(positive, np.ones((2, 1)))[0])
    effort = [
        min(inertias[j], e.clamp / 2) for j, e in zip(reading.drives, sampler.efforts, strict=True)
    ]
    return swing.compare(theirs, right, energy_less_work, effort)
