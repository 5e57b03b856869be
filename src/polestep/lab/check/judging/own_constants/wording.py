"""Put into words what the fit of someone's equations has found."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.lab.base_parameters.terms import GRAVITY, INERTIA, INPUT, Constants
from polestep.lab.check.judging.own_constants.fitting import (
    GAIN,
    PARTS,
    STEADY,
    TOLERANCE,
    Fit,
    FunctionReading,
    impossible_parts,
)
from polestep.lab.check.judging.own_constants.friction import FoundFriction
from polestep.lab.check.reading.arguments import APPENDED, EFFORT, GLOBAL, PASSED, STATE, STEP, TIME
from polestep.lab.check.reading.sampled_function import Sampler
from polestep.lab.check.reporting.report import Row
from polestep.numerics.arrays import Vector

_SOURCES = {PASSED: "", GLOBAL: "the variable ", APPENDED: "the rest of "}


def assumptions(reading: FunctionReading) -> list[Row]:
    """Say which function was taken, and what its arguments and its result are taken to be."""
    sampler, signature = reading.sampler, reading.sampler.signature
    positions = [reading.form.names[reading.order.index(k)] for k in (0, 1)]
    velocities = [f"d{position}/dt" for position in positions]
    by_place = dict(zip(sampler.layout, positions + velocities, strict=True))
    efforts = ["not acting as an effort"] * signature.count(EFFORT)
    kind = "effort on" if reading.family.has_forces else "acceleration of"
    for effort, joint in zip(sampler.efforts, reading.drives, strict=True):
        efforts[effort.place] = f"the {kind} the {reading.family.joints[joint]}"

    meanings = {STATE: (by_place[k] for k in range(4)), EFFORT: iter(efforts)}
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
    clauses.append(signature.candidate.remark)

    if signature.euler_step:
        result = f"the state after an Euler step of {signature.euler_step:.4g} s"
    elif signature.returns_rate:
        result = "the rate of the state"
    else:
        first, second = (reading.form.names[reading.results.index(k)] for k in (0, 1))
        result = f"the accelerations of {first} and {second}"
    return [
        ("Function", f"{signature.name}, which returns {result}"),
        ("Assumed", "; ".join(filter(None, clauses))),
        ("Angles", "; ".join(filter(None, [reading.coordinates.text, reading.form.text]))),
    ]


def machine(fit: Fit, constants: Constants, sentences: list[str]) -> list[Row]:
    """Say which machine it is, and what drives it."""
    reading, rows = fit.reading, [("Machine", sentence) for sentence in sentences]
    joints = reading.family.joints
    if GAIN not in constants:
        rows += [("Scale", "No effort acts, so the masses are known only against each other.")]
    for joint, name in enumerate(joints):
        unit = "N" if reading.family.sliding[joint] else "N·m"
        steady = constants.get(f"{STEADY}{joint}", 0.0)
        if joint in reading.drives:
            clamp = reading.sampler.efforts[reading.drives.index(joint)].clamp
            if math.isfinite(clamp):
                rows += [("Clamp", f"The effort on the {name} is clamped to ±{clamp:.4g} {unit}.")]
        elif abs(steady) > TOLERANCE:
            rows += [("Effort", f"A constant {steady:.4g} {unit} acts on the {name}.")]
        elif (joint,) in reading.family.drives:
            rows += [("Passive", f"The {name} has no motor.")]
    return rows


def friction_and_energy(friction: FoundFriction, reading: FunctionReading) -> list[Row]:
    """Close the report on right equations."""
    rows = [("Friction", "; ".join(friction.texts) or "none")]
    if reading.samples.is_linear:
        advice = "Almost any numbers make the linearisation of some machine, so compare these"
        return [*rows, ("Linear", f"It holds only near the zero. {advice} with yours.")]
    if not reading.family.has_forces:
        return rows
    losses = ", less the friction's losses" if friction.texts else ""
    return [*rows, ("Energy", f"conserved: it changes only by the work put in{losses}")]


def faults(
    fit: Fit,
    fits: Sequence[Fit],
    is_exact: bool,
    friction: FoundFriction,
    zero: str,
) -> list[Row]:
    """Name the row, the part and, if one term explains all, that term."""
    hints = [reason for _, _, reason in impossible_parts(fit)]
    terms: list[Row] = []
    if fit.suspect.terms:
        suspects = [each.reading.columns[0][k] for each in fits for k in each.suspect.terms]
        cells = [(term.row, term.part) for term in suspects]
        terms = [("or" if k else "Term", _term(each)) for k, each in enumerate(fits)]
        if any(term.part == INPUT for term in suspects) and fit.reading.form.belt_hint:
            hints += [fit.reading.form.belt_hint]
    elif fit.suspect.cells:
        cells = list(fit.suspect.cells)
        # A wrong inertia spoils every part of its row.
        if {part for _, part in cells} == set(PARTS):
            cells = [(cells[0][0], INERTIA)]
    elif not is_exact:
        worst = max(fit.errors.values())
        cells = [cell for cell, error in fit.errors.items() if error > worst / 3]
        hints = ["No one slip explains all the differences. Mend one, and check again."]
    else:
        cells = [(row, part) for row, part, _ in impossible_parts(fit)]
    if is_exact and friction.faulty_rows:
        cells += [(row, "friction") for row in friction.faulty_rows]
        effect = "adds energy" if friction.adds_energy else "is no friction of a joint"
        hints += [f"A term that changes its sign with the velocities {effect}."]
    if zero and any(part == GRAVITY for _, part in cells):
        hints += [f"The angle's zero is taken to be {zero}, as --zero says."]
    elif any(part == GRAVITY for _, part in fit.suspect.cells):
        hints += ["Any term that acts at rest counts as gravity here."]
    names = fit.reading.form.names
    rows = " and ".join(f"row {k + 1} (for {names[k]})" for k in sorted({row for row, _ in cells}))
    return [
        ("Wrong", f"{rows} of M q̈ + C q̇ + G = Q"),
        ("Part", ", ".join(dict.fromkeys(part for _, part in cells))),
        *terms,
        *(("Hint", hint) for hint in hints),
    ]


def wrong_gravity(fit: Fit, contradiction: str) -> list[Row]:
    """Report equations that would be right under another gravity than their file's."""
    return [
        ("Wrong", f"row 2 (for {fit.reading.form.names[1]}) of M q̈ + C q̇ + G = Q"),
        ("Part", GRAVITY),
        ("Hint", contradiction),
        (
            "Hint",
            "Look for a mass, a length or a factor too few or too many in the gravity term.",
        ),
    ]


def call(sampler: Sampler, q: Vector, v: Vector, u: Vector) -> list[str]:
    """Write the state and the effort of one call as Python."""
    signature = sampler.signature
    variables = {each.name for each in signature.arguments if each.role in (STATE, EFFORT)}
    lines = []
    for name, value in signature.values(*sampler.arguments(q, v, u)).items():
        if name in variables:
            numbers = np.array(value)
            text = ", ".join(f"{number:g}" for number in numbers.flat)
            lines.append(f"{name} = [{text}]" if numbers.shape else f"{name} = {text}")
    return lines


def _term(fit: Fit) -> str:
    terms = [fit.reading.columns[0][k] for k in fit.suspect.terms]
    named = " and ".join(f"{term.text} in row {term.row + 1}" for term in terms)
    verb, has = ("is", "has") if len(terms) == 1 else ("are", "have")
    if abs(fit.factor) < TOLERANCE:
        return f"{named} {verb} missing"
    if math.isclose(fit.factor, -1, rel_tol=1e-4):
        return f"{named} {has} the wrong sign"
    return f"{named} {verb} {fit.factor:.5g} times what the other terms imply"
