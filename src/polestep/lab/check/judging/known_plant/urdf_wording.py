"""Put into words how someone's equations compare with a URDF's."""

import math

import numpy as np

from polestep.lab.base_parameters.terms import GRAVITY, INERTIA, INPUT, VELOCITY
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging import energy_runs as swing
from polestep.lab.check.judging.known_plant.urdf_match import FRICTION, TOLERANCE, Match
from polestep.lab.check.judging.own_constants import wording
from polestep.lab.check.reporting.report import STEPPER, Example, Findings, Row
from polestep.numerics.arrays import Array, State, Vector

_EXACT = 1e-5
_CLEAR = 0.01  # a relative difference that shows at a glance


def findings(match: Match, is_stated: bool, swings: bool) -> Findings:
    """`is_stated` says that the match reads the coordinates as the URDF has them."""
    rows = _reading(match)
    compared = _swings(match) if swings and not match.sampler.has_a_stepper else []
    if not is_stated:
        headline = "wrong for this URDF, but right in other coordinates"
        lead = "If you did not mean these coordinates, a sign or a sine is wrong."
        return Findings(headline, lead, rows + _convention(match), None, compared)
    if match.faulty_parts:
        return Findings("wrong", "", rows + _faults(match), _example(match), compared)
    judged = [errors for part, errors in match.errors.items() if part != FRICTION]
    worst = float(np.max(judged))
    within = f", to within {worst:.2%}, as rounded constants would" if worst > 10 * _EXACT else ""
    rows += [("Derivation", f"agrees with the URDF's at all {match.q.shape[1]} poses{within}")]
    headline = "right"
    if match.samples.is_linear:
        headline += f", as a linearisation about ({', '.join(f'{q:.4g}' for q in match.zero)})"
    if match.has_no_friction:
        headline += ", without the URDF's friction"
    if match.sampler.has_a_stepper:
        headline += f", {STEPPER}"
    if match.sampler.signature.candidate.proviso:
        headline += f", {match.sampler.signature.candidate.proviso}"
    if not match.samples.is_linear:
        headline += ", with the URDF's zeros"
    idle = [m for m in match.model.motors if match.model.joints.index(m) not in match.drives]
    if idle:
        rows += [("Not checked", f"no effort acts on {' and '.join(idle)}, so it was taken as 0")]
    return Findings(headline, "", rows, None, compared)


def _reading(match: Match) -> list[Row]:
    joints, sampler = match.model.joints, match.sampler
    state = [""] * (2 * len(joints))
    for k, joint in enumerate(match.order):
        position, velocity = sampler.layout[k], sampler.layout[len(joints) + k]
        state[position], state[velocity] = joints[joint], f"{joints[joint]}'s velocity"
    rows = [("Function", sampler.signature.name), ("State", ", ".join(state))]
    if match.drives:
        rows += [("Effort", f"on {', '.join(joints[joint] for joint in match.drives)}")]
    if sampler.signature.candidate.remark:
        rows += [("Assumed", sampler.signature.candidate.remark)]
    if sampler.signature.assumed:
        names = ", ".join(argument.name for argument in sampler.signature.assumed)
        rows += [("Assumed", f"the file gives no value for {names}; set the URDF's at its top")]
    return rows


def _convention(match: Match) -> list[Row]:
    """Give each of the URDF's positions in terms of theirs."""
    joints, rows = match.model.joints, []
    for joint, axes, zero in zip(joints, match.axes, match.zero, strict=True):
        pairs = sorted(zip(axes, joints, strict=True), key=lambda pair: pair[1] != joint)
        terms = [f"{'+' if sign > 0 else '−'} your {name}" for sign, name in pairs if sign]
        if zero:
            terms.append(f"{'+' if zero > 0 else '−'} {abs(math.degrees(zero)):.0f}°")
        if terms != [f"+ your {joint}"]:
            rows += [("Convention", f"the URDF's {joint} = {' '.join(terms).removeprefix('+ ')}")]
    return [*rows, ("Hint", "Convert the state like this, or change the URDF's origins and axes.")]


def _faults(match: Match) -> list[Row]:
    joints, parts = match.model.joints, match.faulty_parts
    wrong = np.max([match.errors[part] for part in parts], axis=0) > TOLERANCE
    rows = [] if match.samples.is_linear else [("Energy", _energy(match))]
    rows += [("Derivation", "disagrees with the URDF's")]
    rows += [("Wrong", f"the acceleration of {' and '.join(np.compress(wrong, joints))}")]
    # A wrong M spoils what every part adds, so nothing more can be told.
    every_part = {GRAVITY, VELOCITY, INPUT} if match.drives else {GRAVITY, VELOCITY}
    if set(parts) >= every_part and _varies(match):
        advice = "Compare your masses, lengths and mass matrix with those of polestep derive."
        return [*rows, ("Part", INERTIA), ("Hint", advice)]
    rows += [("Part", ", ".join(parts))]
    for part in parts:
        theirs, right = map(match.forces, match.parts[part])
        sizes = np.abs(right).max(axis=1) + 1e-3 * np.abs([theirs, right]).max()
        for row in np.flatnonzero(np.abs(theirs - right).max(axis=1) > TOLERANCE * sizes):
            how = _how(part, theirs[row], right[row], sizes[row])
            rows += [("Hint", f"In the equation of {joints[row]}, {how}.")]
    return rows


def _varies(match: Match) -> bool:
    """Say whether the parts are off by more than a constant factor in each equation."""
    theirs, right = map(match.forces, match.parts[INPUT if match.drives else GRAVITY])
    ratios = np.sum(theirs * right, axis=1) / np.sum(right * right, axis=1).clip(min=1e-300)
    return bool(np.abs(theirs - ratios[:, None] * right).max() > TOLERANCE * np.abs(right).max())


def _how(part: str, theirs: Array, right: Array, size: float) -> str:
    subject = f"the {part.removesuffix(' terms')} term"
    if np.abs(right).max() < TOLERANCE * size:
        return f"{subject} should not be there"
    ratio = float(theirs @ right / (right @ right))
    if np.abs(theirs - ratio * right).max() > TOLERANCE * size:
        return f"{subject} has another form"
    if abs(ratio) < TOLERANCE:
        return f"{subject} is missing"
    if abs(ratio + 1) < TOLERANCE:
        return f"{subject} has the wrong sign"
    return f"{subject} is {ratio:.4g} times the right one"


def _energy(match: Match) -> str:
    """An error e in the accelerations adds q̇ᵀ M e to the rate of the energy."""

    def does_work(*parts: str) -> bool:
        theirs, right = (match.forces(sum(match.parts[p][k] for p in parts)) for k in (0, 1))  # type: ignore[arg-type]
        power = np.abs(np.sum(match.v * (theirs - right), axis=0)).max()
        return bool(power > TOLERANCE * np.abs(match.v * right).sum(axis=0).max())

    if does_work(GRAVITY, VELOCITY):
        return "not conserved: the URDF's energy changes with no effort and no friction"
    if does_work(INPUT):
        return "conserved with no effort, but under one its change is not the work put in"
    return "conserved, apart from friction"


def _example(match: Match) -> Example | None:
    """Return a call that shows the fault, with as many zeros as will do."""
    joints, sampler = len(match.order), match.sampler
    most = [min(1.0, each.clamp / 2) for each in sampler.efforts]
    random = np.random.default_rng(0)
    tries = random.choice((0, 0, 0, 1, 1, 2), (300, 2 * joints + len(most))).astype(float)
    tries = tries[np.argsort(np.count_nonzero(tries, axis=1) + tries.sum(axis=1) / 100)]
    q, v, u = np.split(tries.T, [joints, 2 * joints])
    u = np.minimum(u, np.reshape(most, (-1, 1)))
    try:
        theirs = match.ours(sum(sampler.halves(q, v, u)))  # type: ignore[arg-type]
    except CannotRun:
        return None
    pose, speed = match.ours(q) + match.zero[:, None], match.ours(v)
    right = match.right(pose, speed, u)
    if match.has_no_friction:
        right = (right + match.right(pose, -speed, u)) / 2
    gaps = (np.abs(theirs - right) / (1 + np.abs(right))).max(axis=0)
    k = int(np.argmax(gaps >= min(_CLEAR, gaps.max() / 2)))
    arguments = wording.call(sampler, q[:, k], v[:, k], u[:, k])
    return Example(arguments=arguments, theirs=theirs[:, k].tolist(), right=right[:, k].tolist())


def _swings(match: Match) -> list[swing.Comparison]:
    """Compare the two without friction, in the function's own coordinates."""
    joints, model = len(match.order), match.model

    def columns(state: Vector, effort: Vector) -> list[Array]:
        return np.split(np.array([*state, *effort], dtype=float)[:, None], [joints, 2 * joints])

    def theirs(state: Vector, effort: Vector) -> Array:
        return match.sampler.halves(*columns(state, effort))[0][:, 0]

    def right(state: Vector, effort: Vector) -> Array:
        q, v, u = columns(state, effort)
        pose, speed = match.ours(q) + match.zero[:, None], match.ours(v)
        smooth = (match.right(pose, speed, u) + match.right(pose, -speed, u))[:, 0] / 2
        return np.asarray(np.linalg.solve(match.axes, smooth)[list(match.order)])

    def energy_less_work(state: State, effort: Vector) -> float:
        moved, speed = (match.ours(part)[:, 0] for part in columns(state, effort)[:2])
        work = (moved * match.axes.diagonal())[match.drives] @ np.array(effort)
        return model.energy([*(moved + match.zero), *speed]) - float(work)

    # Each effort gives its joint an acceleration of about 1, so that a light machine does not spin.
    pairs = zip(match.drives, match.sampler.efforts, strict=True)
    effort = [min(match.masses[0, joint, joint], each.clamp / 2) for joint, each in pairs]
    return swing.compare(theirs, right, energy_less_work, effort, joints)
