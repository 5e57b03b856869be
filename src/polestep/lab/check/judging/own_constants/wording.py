"""Put into words what the fit of someone's equations has found."""

import math
from collections.abc import Sequence

from polestep.lab.base_parameters.terms import GRAVITY, INERTIA, INPUT, Constants
from polestep.lab.check.judging.own_constants.fitting import TOLERANCE, Cell, Fit, impossibilities
from polestep.lab.check.judging.own_constants.friction import FoundFriction
from polestep.lab.check.judging.own_constants.readings import (
    GAIN,
    PARTS,
    FunctionReading,
    steady_effort,
)
from polestep.lab.check.judging.sampling import FRICTION
from polestep.lab.check.reading.arguments import APPENDED, EFFORT, GLOBAL, PASSED, STATE, STEP, TIME
from polestep.lab.check.reporting.report import Row

# What stands before an argument's name, by where the function gets it from.
_SOURCES = {PASSED: "", GLOBAL: "the variable ", APPENDED: "the rest of "}


def assumptions(reading: FunctionReading) -> list[Row]:
    """Say which function was taken, and what its arguments and its result are taken to be."""
    signature = reading.sampled.signature
    angles = reading.coordinates.text
    if reading.form.text:
        angles += f"; {reading.form.text}"
    return [
        ("Function", f"{signature.name}, which returns {_result(reading)}"),
        ("Assumed", "; ".join(_arguments(reading))),
        ("Angles", angles),
    ]


def motors(reading: FunctionReading, constants: Constants) -> list[Row]:
    """Say what drives each joint, where that is not a plain effort."""
    family = reading.family
    rows = []
    if GAIN not in constants:
        rows.append(("Scale", "No effort acts, so the masses are known only against each other."))
    for joint, name in enumerate(family.joints):
        unit = "N" if family.sliding[joint] else "N·m"
        steady = constants.get(steady_effort(joint), 0.0)
        if joint in reading.drives:
            clamp = reading.sampled.efforts[reading.drives.index(joint)].clamp
            if math.isfinite(clamp):
                text = f"The effort on the {name} is clamped to ±{clamp:.4g} {unit}."
                rows.append(("Clamp", text))
        elif abs(steady) > TOLERANCE:
            rows.append(("Effort", f"A constant {steady:.4g} {unit} acts on the {name}."))
        elif (joint,) in family.drives:
            rows.append(("Passive", f"The {name} has no motor."))
    return rows


def friction_and_energy(reading: FunctionReading, friction: FoundFriction) -> list[Row]:
    """Return the last rows of the report on right equations."""
    rows = [("Friction", "; ".join(friction.texts) if friction.texts else "none")]
    if reading.sampled.is_linear:
        advice = (
            "It holds only near the zero. Almost any numbers make the linearisation of some "
            "machine, so compare these with yours."
        )
        rows.append(("Linear", advice))
    elif reading.family.has_forces:
        energy = "conserved: it changes only by the work put in"
        if friction.texts:
            energy += ", less the friction's losses"
        rows.append(("Energy", energy))
    return rows


def faults(
    fit: Fit, explanations: Sequence[Fit], is_exact: bool, friction: FoundFriction, zero: str
) -> list[Row]:
    """Name the wrong row, the wrong part and, if one term explains everything, that term.

    Args:
        fit: The best fit, which is the first of the explanations if there are any.
        explanations: The fits that are exact once their suspect is set apart.
        is_exact: Whether the equations fit with no suspect, though no real machine has them.
        friction: The friction of the best fit.
        zero: As `--zero` states it, or empty.
    """
    hints = [each.reason for each in impossibilities(fit)]
    term_rows: list[Row] = []
    cells: list[Cell] = []
    if fit.suspect.terms:
        for explanation in explanations:
            term_rows.append(("or" if term_rows else "Term", _wrong_term(explanation)))
            cells += [(term.row, term.part) for term in explanation.suspect_terms]
        if any(part == INPUT for _, part in cells) and fit.reading.form.belt_hint:
            hints.append(fit.reading.form.belt_hint)
    elif fit.suspect_parts == set(PARTS):  # a wrong inertia spoils every part of its row
        cells = [(fit.suspect.cells[0][0], INERTIA)]
    elif fit.suspect.cells:
        cells = list(fit.suspect.cells)
    elif is_exact:
        cells = [(each.row, each.part) for each in impossibilities(fit)]
    else:
        worst = max(fit.errors.values())
        cells = [cell for cell, error in fit.errors.items() if error > worst / 3]
        hints = ["No one slip explains all the differences. Mend one, and check again."]

    if is_exact and friction.faulty_rows:
        cells += [(row, FRICTION) for row in friction.faulty_rows]
        effect = "adds energy" if friction.adds_energy else "is no friction of a joint"
        hints.append(f"A term that changes its sign with the velocities {effect}.")
    parts = list(dict.fromkeys(part for _, part in cells))
    if zero and GRAVITY in parts:
        hints.append(f"The angle's zero is taken to be {zero}, as --zero says.")
    elif GRAVITY in fit.suspect_parts:
        hints.append("Any term that acts at rest counts as gravity here.")

    rows = [_wrong_rows(fit.reading, sorted({row for row, _ in cells})), ("Part", ", ".join(parts))]
    return rows + term_rows + [("Hint", hint) for hint in hints]


def wrong_gravity(reading: FunctionReading, contradiction: str) -> list[Row]:
    """Report equations that would be right under another gravity than their file's."""
    advice = "Look for a mass, a length or a factor too few or too many in the gravity term."
    return [_wrong_rows(reading, [1]), ("Part", GRAVITY), ("Hint", contradiction), ("Hint", advice)]


def _result(reading: FunctionReading) -> str:
    signature = reading.sampled.signature
    if signature.euler_step:
        return f"the state after an Euler step of {signature.euler_step:.4g} s"
    if signature.returns_rate:
        return "the rate of the state"
    first, second = (reading.form.names[reading.results.index(place)] for place in (0, 1))
    return f"the accelerations of {first} and {second}"


def _arguments(reading: FunctionReading) -> list[str]:
    """Return a clause on what each argument is taken to be."""
    signature = reading.sampled.signature
    meanings = {STATE: iter(_state_meanings(reading)), EFFORT: iter(_effort_meanings(reading))}
    clauses = []
    for argument in signature.arguments:
        if argument.role in meanings:
            names = [next(meanings[argument.role]) for _ in range(argument.size)]
            meaning = names[0] if len(names) == 1 else f"({', '.join(names)})"
            clauses.append(f"{_SOURCES[argument.source]}{argument.name} is {meaning}")
        elif argument.role in (TIME, STEP):
            clauses.append(f"{argument.name} is the {argument.role}, set to {argument.value:g}")
        elif not argument.is_assumed:
            clauses.append(f"{argument.name} is the file's")
    if signature.assumed:
        chosen = ", ".join(f"{each.name} is set to {each.value}" for each in signature.assumed)
        clauses.append(f"for want of a value in the file, {chosen}")
    if signature.candidate.remark:
        clauses.append(signature.candidate.remark)
    return clauses


def _state_meanings(reading: FunctionReading) -> list[str]:
    """Return what each number of the function's state is."""
    positions = [reading.form.names[reading.order.index(coordinate)] for coordinate in (0, 1)]
    velocities = [f"d{position}/dt" for position in positions]
    by_place = dict(zip(reading.sampled.layout, positions + velocities, strict=True))
    return [by_place[place] for place in range(4)]


def _effort_meanings(reading: FunctionReading) -> list[str]:
    """Return what each number of the function's effort is."""
    meanings = ["not acting as an effort"] * reading.sampled.signature.count(EFFORT)
    kind = "effort on" if reading.family.has_forces else "acceleration of"
    for effort, joint in zip(reading.sampled.efforts, reading.drives, strict=True):
        meanings[effort.place] = f"the {kind} the {reading.family.joints[joint]}"
    return meanings


def _wrong_rows(reading: FunctionReading, rows: Sequence[int]) -> Row:
    named = " and ".join(f"row {row + 1} (for {reading.form.names[row]})" for row in rows)
    return "Wrong", f"{named} of M q̈ + C q̇ + G = Q"


def _wrong_term(fit: Fit) -> str:
    """Say how the suspect terms differ from what the other terms imply."""
    terms = fit.suspect_terms
    named = " and ".join(f"{term.text} in row {term.row + 1}" for term in terms)
    is_or_are = "is" if len(terms) == 1 else "are"
    has_or_have = "has" if len(terms) == 1 else "have"
    if abs(fit.factor) < TOLERANCE:
        return f"{named} {is_or_are} missing"
    if math.isclose(fit.factor, -1, rel_tol=1e-4):
        return f"{named} {has_or_have} the wrong sign"
    return f"{named} {is_or_are} {fit.factor:.5g} times what the other terms imply"
