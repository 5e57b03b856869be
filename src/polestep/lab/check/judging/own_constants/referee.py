"""Judge equations that keep their own constants: are they those of some real machine, and which?"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polestep.lab.base_parameters.terms import INERTIA, INPUT, Constants
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging import energy_runs as swing
from polestep.lab.check.judging.no_verdict import Misfit
from polestep.lab.check.judging.own_constants import wording
from polestep.lab.check.judging.own_constants.fitting import (
    GAIN,
    PARTS,
    STEADY,
    TOLERANCE,
    Fit,
    FunctionReading,
    Suspect,
    best_whole_fit,
    impossible_parts,
    least_faults,
    readings,
)
from polestep.lab.check.judging.own_constants.friction import FoundFriction, find_friction
from polestep.lab.check.judging.own_constants.gravity import find_gravity
from polestep.lab.check.machines.spec import CheckSpec, Size
from polestep.lab.check.reading.sampled_function import Sampler
from polestep.lab.check.reading.usage import Usage
from polestep.lab.check.reporting.report import STEPPER, Example, Findings
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant

_OF_A_ROTOR = r".*(rotor|motor|gear|armature).*|[ij]_?[mr]\d?"  # the names of its inertia
_CLEAR = 0.01  # a relative difference that shows at a glance
_MOST_BY_FRICTION = 5e-3
_MOST_BY_ROUNDING = 1e-3


@dataclass(frozen=True)
class FamilyReferee:
    """Holds a function against every real machine of a rig's kind."""

    spec: CheckSpec
    zero: str  # as `--zero` states it, or empty

    @property
    def size(self) -> Size:
        """The rig's joints and motors."""
        return self.spec.size

    @property
    def ours(self) -> type[Plant]:
        """Our own model of the rig."""
        return type(self.spec.models[0])

    def accept(self, sampler: Sampler, usage: Usage, swings: bool) -> Findings | None:
        """Return the verdict if the sampled answers are those of a real machine."""
        fit = best_whole_fit(self._readings(sampler))
        if not _is_exact(fit) or impossible_parts(fit):
            return None
        gravity = find_gravity(fit, usage)
        constants = _with_units(fit, gravity.g)
        friction = find_friction(fit, constants)
        if friction.faulty_rows or gravity.contradiction:
            return None

        reading, zero = fit.reading, fit.reading.coordinates.zero
        numbers = [number.value for number in usage.in_file]
        rows = wording.assumptions(reading)
        rows += wording.machine(
            fit, constants, reading.family.describe(constants, gravity.g, numbers)
        )
        rows += wording.friction_and_energy(friction, reading)
        if gravity.lies_flat:
            condition, lead = "if it lies flat, so that gravity does not act", ""
        else:
            condition = "" if self.zero else self.spec.zeros[zero].condition
            lead = self.spec.zero_sentence(zero, is_stated=bool(self.zero))
        headline = [
            "right",
            "as a linearisation" if sampler.samples.is_linear else "",
            STEPPER if sampler.has_a_stepper else "",
            sampler.signature.candidate.proviso,
            gravity.proviso,
            condition,
        ]
        compared = _swings(fit, constants) if swings else []
        return Findings(", ".join(filter(None, headline)), lead, rows, None, compared)

    def diagnose(self, samplers: Sequence[Sampler], usage: Usage, swings: bool) -> Misfit:
        """Find the least that must be wrong."""
        candidates = [reading for each in samplers for reading in self._readings(each)]
        whole = best_whole_fit(candidates)
        is_exact = _is_exact(whole)
        faults = [] if is_exact else least_faults(candidates)
        fit = faults[0] if faults else whole
        gravity = find_gravity(fit, usage)
        constants = _with_units(fit, gravity.g)
        friction = find_friction(fit, constants)

        rows = wording.assumptions(fit.reading)
        if is_exact and gravity.contradiction and not impossible_parts(fit):
            rows += wording.wrong_gravity(fit, gravity.contradiction)
            constants[fit.reading.family.weight] *= gravity.correction
        else:
            rows += wording.faults(fit, faults, is_exact, friction, self.zero)
        example = _example(fit, constants, friction)
        compared = _swings(fit, constants) if swings else []

        parts = {part for _, part in fit.suspect.cells}
        is_one_slip = bool(fit.suspect.terms) or (is_exact and not friction.faulty_rows)
        return Misfit(
            findings=Findings("wrong", "", rows, example, compared),
            sampler=fit.reading.sampler,
            is_near_miss=is_exact or bool(faults and len(parts) != 2),
            may_be_feedback=not is_one_slip and _passive_rows_fit(candidates),
            doubt=_doubt(whole, fit, usage),
        )

    def _readings(self, sampler: Sampler) -> list[FunctionReading]:
        family = self.spec.family
        if sampler.has_a_stepper and family.stepper:
            family = family.stepper
        return list(readings(family, sampler, self.zero))


def _is_exact(fit: Fit) -> bool:
    """Friction that grows with the load has a small part that is even in the velocities."""
    if fit.error < TOLERANCE or fit.error > _MOST_BY_FRICTION:
        return fit.error < TOLERANCE
    return fit.error < 0.2 * find_friction(fit, fit.constants).unexplained


def _passive_rows_fit(candidates: Sequence[FunctionReading]) -> bool:
    """Say whether all fits but the rows of the joints that may have a motor."""
    driven = candidates[0].family.drives[0]
    if len(driven) == 2:
        return True
    left_out = Suspect(cells=tuple(itertools.product(driven, PARTS)))
    return any(reading.fit(left_out).error < TOLERANCE for reading in candidates)


def _doubt(whole: Fit, nearest: Fit, usage: Usage) -> str:
    """Return what else than a slip may explain the difference, given the best fits."""
    sampler = nearest.reading.sampler
    name, samples = sampler.signature.name, sampler.samples
    if sampler.has_a_stepper and nearest.reading.family.has_forces:
        return f"The input of {name} is an acceleration, but this rig's motors give torques."
    if nearest.suspect.terms and abs(nearest.factor - 1) > _CLEAR:
        return _doubt_about_a_motor(nearest, usage)
    is_rounded = TOLERANCE <= whole.error < _MOST_BY_ROUNDING
    if whole.error < TOLERANCE and find_friction(whole, whole.constants).faulty_rows:
        is_rounded = np.abs(samples.by_friction).max() < 1e-4 * np.abs(samples.at_rest).max()
    if is_rounded:
        return (
            f"{name} nearly fits, and rounding may explain the rest. Use float64, and work out "
            "its constants in the file, with all their digits."
        )
    return ""


def _doubt_about_a_motor(fit: Fit, usage: Usage) -> str:
    """One term that is too large or too small may be a part of a motor, which our rigs lack."""
    sampler, term = fit.reading.sampler, fit.reading.columns[0][fit.suspect.terms[0]]
    name = sampler.signature.name
    if term.part == INPUT and fit.factor > TOLERANCE and not sampler.input_is_a_force:
        return (
            f"{name} fits only if its two inputs have different scales, as the voltages of two "
            "motors may have. Give it arguments for the torques themselves."
        )
    is_own_inertia = term.part == INERTIA and term.acceleration == term.row
    names_a_rotor = any(re.fullmatch(_OF_A_ROTOR, each.lower()) for each in usage.names)
    if is_own_inertia and names_a_rotor:
        return (
            f"{name} fits only with another inertia in row {term.row + 1}, which may be a motor's "
            "rotor. Set that to 0, or check it against a URDF that has it."
        )
    return ""


def _with_units(fit: Fit, g: float) -> dict[str, float]:
    """Scale the constants so that an effort of 1 is 1 N or N·m, or else so that a mass is 1 kg."""
    unit = abs(fit.constants.get(GAIN) or fit.reading.family.unit_mass(fit.constants, g)) or 1.0
    return {name: value / unit for name, value in fit.constants.items()}


def _right_accelerations(fit: Fit, constants: Constants, q: Array, v: Array, u: Array) -> Array:
    """Return those of the fitted machine with every sign put right, in the form's coordinates."""
    reading = fit.reading
    forces = reading.forces(u) + _steady_forces(fit, constants)
    positive = {name: abs(value) for name, value in constants.items()}
    return reading.form.accelerations(positive, reading.positions(q), reading.rates(v), forces)


def _steady_forces(fit: Fit, constants: Constants) -> Array:
    efforts = [[constants.get(f"{STEADY}{joint}", 0.0)] for joint in (0, 1)]
    return np.asarray(np.transpose(fit.reading.form.joints) @ efforts)


def _example(fit: Fit, constants: Constants, friction: FoundFriction) -> Example | None:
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
    if sampler.has_a_stepper:  # which puts in whatever work it takes
        return []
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
