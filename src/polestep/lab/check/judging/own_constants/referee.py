"""Judge equations that keep their own constants: are they those of some real machine, and which?"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polestep.lab.base_parameters.terms import INERTIA, INPUT
from polestep.lab.check.judging.examples import CLEAR_GAP
from polestep.lab.check.judging.no_verdict import Misfit
from polestep.lab.check.judging.own_constants import wording
from polestep.lab.check.judging.own_constants.fitted_machine import FittedMachine
from polestep.lab.check.judging.own_constants.fitting import (
    TOLERANCE,
    Fit,
    Suspect,
    best_whole_fit,
    fit_constants,
    impossibilities,
    least_faults,
)
from polestep.lab.check.judging.own_constants.friction import find_friction
from polestep.lab.check.judging.own_constants.gravity import FoundGravity, find_gravity
from polestep.lab.check.judging.own_constants.readings import (
    GAIN,
    PARTS,
    FunctionReading,
    readings,
)
from polestep.lab.check.machines.spec import CheckSpec, Size
from polestep.lab.check.reading.sampled_function import SampledFunction
from polestep.lab.check.reading.usage import Usage
from polestep.lab.check.reporting.report import STEPPER, Findings
from polestep.simulation.plant import Plant

_ROTOR_INERTIA = r".*(rotor|motor|gear|armature).*|[ij]_?[mr]\d?"  # the names that people give it
# The largest error of a fit that each of these may explain.
_MOST_BY_FRICTION = 5e-3
_MOST_BY_ROUNDING = 1e-3


@dataclass(frozen=True)
class FamilyReferee:
    """The `Referee` that compares a function with every real machine of a rig's kind."""

    spec: CheckSpec
    zero: str  # as `--zero` states it, or empty

    @property
    def size(self) -> Size:
        """The rig's joints and motors."""
        return self.spec.size

    @property
    def our_model_class(self) -> type[Plant]:
        """The class from which the user's file may not take its answers."""
        return type(self.spec.models[0])

    def accept(self, sampled: SampledFunction, usage: Usage, swings: bool) -> Findings | None:
        """Return the verdict if the sampled answers are those of a real machine."""
        fit = best_whole_fit(self._readings(sampled))
        if not _is_exact(fit) or impossibilities(fit):
            return None
        reading = fit.reading
        gravity = find_gravity(fit, usage)
        constants = _in_si_units(fit, gravity.g)
        friction = find_friction(reading, constants)
        if friction.faulty_rows or gravity.contradiction:
            return None

        numbers = [number.value for number in usage.in_file]
        rows = wording.assumptions(reading)
        rows += [
            ("Machine", each) for each in reading.family.describe(constants, gravity.g, numbers)
        ]
        rows += wording.motors(reading, constants)
        rows += wording.friction_and_energy(reading, friction)
        headline, lead = self._headline_and_lead(reading, gravity)
        curves = FittedMachine(reading, constants).swings() if swings else []
        return Findings(headline, lead, rows, None, curves)

    def diagnose(self, layouts: Sequence[SampledFunction], usage: Usage, swings: bool) -> Misfit:
        """Find the least that must be wrong."""
        candidates = []
        for sampled in layouts:
            candidates += self._readings(sampled)
        whole = best_whole_fit(candidates)
        is_exact = _is_exact(whole)
        explanations = [] if is_exact else least_faults(candidates)
        fit = explanations[0] if explanations else whole
        gravity = find_gravity(fit, usage)
        constants = _in_si_units(fit, gravity.g)
        friction = find_friction(fit.reading, constants)

        rows = wording.assumptions(fit.reading)
        if is_exact and gravity.contradiction and not impossibilities(fit):
            rows += wording.wrong_gravity(fit.reading, gravity.contradiction)
            constants[fit.reading.family.weight] *= gravity.correction
        else:
            rows += wording.faults(fit, explanations, is_exact, friction, self.zero)
        machine = FittedMachine(fit.reading, constants)
        example = machine.example(friction, _is_exact(fit))
        curves = machine.swings() if swings else []

        is_one_term_part_or_row = bool(explanations) and len(fit.suspect_parts) != 2
        is_one_slip = bool(fit.suspect.terms) or (is_exact and not friction.faulty_rows)
        return Misfit(
            findings=Findings("wrong", "", rows, example, curves),
            sampled=fit.reading.sampled,
            is_near_miss=is_exact or is_one_term_part_or_row,
            may_be_feedback=not is_one_slip and _passive_rows_fit(candidates),
            doubt=_doubt(whole, fit, usage),
        )

    def _readings(self, sampled: SampledFunction) -> list[FunctionReading]:
        family = self.spec.family
        if sampled.has_a_stepper and family.stepper:
            family = family.stepper
        return list(readings(family, sampled, self.zero))

    def _headline_and_lead(
        self, reading: FunctionReading, gravity: FoundGravity
    ) -> tuple[str, str]:
        """Return the first line for right equations, and the sentences under it."""
        sampled = reading.sampled
        clauses = ["right"]
        if sampled.is_linear:
            clauses.append("as a linearisation")
        if sampled.has_a_stepper:
            clauses.append(STEPPER)
        if sampled.signature.candidate.proviso:
            clauses.append(sampled.signature.candidate.proviso)
        if gravity.proviso:
            clauses.append(gravity.proviso)
        if gravity.lies_flat:
            clauses.append("if it lies flat, so that gravity does not act")
            return ", ".join(clauses), ""
        zero = reading.coordinates.zero
        if not self.zero:
            clauses.append(self.spec.zeros[zero].condition)
        return ", ".join(clauses), self.spec.zero_sentence(zero, is_stated=bool(self.zero))


def _is_exact(fit: Fit) -> bool:
    """Return whether a fit leaves no error, or only one that an unusual friction explains.

    Friction that grows with the load has a small part that keeps its sign when the velocities are
    reversed. That part stays in the samples that are fitted.
    """
    if fit.error < TOLERANCE:
        return True
    if fit.error > _MOST_BY_FRICTION:
        return False
    return fit.error < 0.2 * find_friction(fit.reading, fit.constants).unexplained


def _in_si_units(fit: Fit, g: float) -> dict[str, float]:
    """Scale the constants so that an effort of 1 is 1 N or N·m, or else so that a mass is 1 kg."""
    unit = fit.constants.get(GAIN, 0.0)
    if unit == 0:
        unit = fit.reading.family.unit_mass(fit.constants, g)
    if unit == 0:
        unit = 1.0
    return {name: value / abs(unit) for name, value in fit.constants.items()}


def _passive_rows_fit(candidates: Sequence[FunctionReading]) -> bool:
    """Return whether all fits, apart from the rows of the joints that may have a motor."""
    driven = candidates[0].family.drives[0]
    if len(driven) == 2:
        return True
    left_out = Suspect(cells=tuple(itertools.product(driven, PARTS)))
    return any(fit_constants(reading, left_out).error < TOLERANCE for reading in candidates)


def _doubt(whole: Fit, nearest: Fit, usage: Usage) -> str:
    """Return what other than a mistake may explain the difference, or "" if nothing does.

    `whole` is the best fit with no suspect, and `nearest` is the best with one.
    """
    sampled = nearest.reading.sampled
    name = sampled.signature.name
    if sampled.has_a_stepper and nearest.reading.family.has_forces:
        return f"The input of {name} is an acceleration, but this rig's motors give torques."
    if nearest.suspect.terms and abs(nearest.factor - 1) > CLEAR_GAP:
        return _doubt_about_a_motor(nearest, usage)

    may_be_rounded = TOLERANCE <= whole.error < _MOST_BY_ROUNDING
    if whole.error < TOLERANCE and find_friction(whole.reading, whole.constants).faulty_rows:
        samples = sampled.samples
        may_be_rounded = np.abs(samples.by_friction).max() < 1e-4 * np.abs(samples.at_rest).max()
    if may_be_rounded:
        return (
            f"{name} nearly fits, and rounding may explain the rest. Use float64, and work out "
            "its constants in the file, with all their digits."
        )
    return ""


def _doubt_about_a_motor(fit: Fit, usage: Usage) -> str:
    """One term that is too large or too small may be a part of a motor, which our rigs lack."""
    sampled = fit.reading.sampled
    name = sampled.signature.name
    term = fit.suspect_terms[0]
    if term.part == INPUT and fit.factor > TOLERANCE and not sampled.input_is_a_force:
        return (
            f"{name} fits only if its two inputs have different scales, as the voltages of two "
            "motors may have. Give it arguments for the torques themselves."
        )
    is_own_inertia = term.part == INERTIA and term.acceleration == term.row
    names_a_rotor = any(re.fullmatch(_ROTOR_INERTIA, each.lower()) for each in usage.names)
    if is_own_inertia and names_a_rotor:
        return (
            f"{name} fits only with another inertia in row {term.row + 1}, which may be a motor's "
            "rotor. Set that to 0, or check it against a URDF that has it."
        )
    return ""
