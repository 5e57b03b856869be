"""Name the friction in someone's equations, and see that it only ever takes energy out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polestep.lab.base_parameters.terms import Constants
from polestep.lab.check.judging.own_constants.fitting import Fit
from polestep.numerics.arrays import Array

_KINDS: dict[str, Callable[[Array], Array]] = {
    "viscous": lambda v: v,
    "Coulomb": np.sign,
    "quadratic": lambda v: v * abs(v),
}
_UNITS = {  # of a joint that turns, and of one that slides
    "viscous": ("N·m·s", "N·s/m"),
    "Coulomb": ("N·m", "N"),
    "quadratic": ("N·m·s²", "N·s²/m²"),
}
_NOTHING = 2e-6  # of the size of a row's terms


class FoundFriction(NamedTuple):
    """What the terms that are odd in the velocities amount to."""

    texts: list[str]
    unexplained: float  # the part that has none of the usual forms, against the other terms
    faulty_rows: list[int]  # those with a term that is no friction
    adds_energy: bool


def find_friction(fit: Fit, constants: Constants) -> FoundFriction:
    """Fit viscous, Coulomb and quadratic friction in each joint, and against the air."""
    reading, samples = fit.reading, fit.reading.samples
    family, joints = reading.family, np.array(reading.form.joints, dtype=float)
    q, v = reading.positions(samples.q), reading.rates(samples.v)
    mass = reading.form.mass_matrices(constants, q)
    forces = np.einsum("nij,jn->in", mass, -reading.accelerations(samples.by_friction))
    others = np.abs(samples.at_rest) + np.abs(samples.by_velocity) + np.abs(samples.by_friction)
    others += np.abs(samples.by_effort).sum(axis=0)
    size = np.einsum("nij,jn->in", np.abs(mass), np.abs(reading.accelerations(others))).max(axis=1)
    size = size.clip(min=1e-300)[:, None]

    # Each place has a direction: its speed is direction @ v, and its force acts along it.
    places = {
        f"in the {name}": (direction, slides)
        for name, direction, slides in zip(family.joints, joints, family.sliding, strict=True)
    }
    if not any(family.sliding):
        places["on the second link, against the air"] = joints.sum(axis=0), False
    columns = {
        (kind, place): np.outer(direction, law(direction @ v)) / size
        for place, (direction, _) in places.items()
        for kind, law in _KINDS.items()
    }
    table = np.array(list(columns.values())).reshape(len(columns), -1)
    amounts = np.linalg.lstsq(table.T, (forces / size).ravel(), rcond=None)[0]
    rest = forces / size - (amounts @ table).reshape(forces.shape)
    unexplained = float(np.abs(rest).max())
    is_usual = unexplained < 10 * _NOTHING
    shares = np.abs(amounts) * np.abs(table).max(axis=1)
    texts = [
        f"{kind}, {amount:.4g} {_UNITS[kind][places[place][1]]} {place}"
        for (kind, place), amount, share in zip(columns, amounts, shares, strict=True)
        if share > max(10 * _NOTHING, 3 * unexplained)
    ]
    if not is_usual:
        rest_by_joint = np.linalg.solve(joints.T, rest * size)
        worst_joint = family.joints[int(np.abs(rest_by_joint).max(axis=1).argmax())]
        texts = [f"about {text}" for text in texts]
        texts.append(f"some of another form in the {worst_joint}")

    power = forces * v  # taken out
    slack = _NOTHING * (size * np.abs(v))
    adds_energy = bool((power.sum(axis=0) < -slack.sum(axis=0)).any())
    is_faulty = adds_energy or not (is_usual or _opposes_each_joint(forces, v, joints, size))
    rows = np.flatnonzero((power < -slack).any(axis=1)).tolist() or [0, 1]
    return FoundFriction(texts, unexplained, rows if is_faulty else [], adds_energy)


def _opposes_each_joint(forces: Array, v: Array, joints: Array, size: Array) -> bool:
    on_joints = np.linalg.solve(joints.T, forces)
    return bool((on_joints * np.sign(joints @ v) > -_NOTHING * size.sum()).all())
