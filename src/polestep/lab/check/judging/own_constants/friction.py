"""Name the friction in someone's equations, and test that it only ever takes energy out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polestep.lab.base_parameters.terms import Constants
from polestep.lab.check.judging.own_constants.readings import FunctionReading
from polestep.lab.check.judging.sampling import times_masses
from polestep.numerics.arrays import Array

_NOTHING = 2e-6  # a force that is this small, against the size of its row's terms, is rounding
_VISIBLE = 10 * _NOTHING


class _FrictionLaw(NamedTuple):
    name: str
    force: Callable[[Array], Array]  # of the speed, with a coefficient of 1
    turning_unit: str
    sliding_unit: str


_LAWS = (
    _FrictionLaw("viscous", lambda speed: speed, "N·m·s", "N·s/m"),
    _FrictionLaw("Coulomb", np.sign, "N·m", "N"),
    _FrictionLaw("quadratic", lambda speed: speed * abs(speed), "N·m·s²", "N·s²/m²"),
)


class _FrictionPlace(NamedTuple):
    text: str
    direction: Array  # the speed there is direction @ v, and the force acts along `direction`
    slides: bool


class FoundFriction(NamedTuple):
    """What the terms that change their sign with the velocities amount to."""

    texts: list[str]  # each kind of friction, with its size and its place
    unexplained: float  # what has none of the usual forms, relative to the other terms
    faulty_rows: list[int]  # the rows that have a term which cannot be friction
    adds_energy: bool


def find_friction(reading: FunctionReading, constants: Constants) -> FoundFriction:
    """Fit viscous, Coulomb and quadratic friction in each joint, and against the air."""
    v = reading.rates(reading.sampled.samples.v)
    joints = np.array(reading.form.joints, dtype=float)
    forces, row_sizes = _friction_forces(reading, constants)

    labels = []
    columns = []
    for place in _places(reading):
        for law in _LAWS:
            unit = law.sliding_unit if place.slides else law.turning_unit
            labels.append((law.name, f"{unit} {place.text}"))
            force = np.outer(place.direction, law.force(place.direction @ v))
            columns.append((force / row_sizes).ravel())
    table = np.array(columns)
    coefficients = np.linalg.lstsq(table.T, (forces / row_sizes).ravel(), rcond=None)[0]
    rest = forces / row_sizes - (coefficients @ table).reshape(forces.shape)
    unexplained = float(np.abs(rest).max())
    is_usual = unexplained < _VISIBLE

    texts = []
    for (kind, unit_and_place), coefficient, column in zip(
        labels, coefficients, table, strict=True
    ):
        if np.abs(coefficient * column).max() > max(_VISIBLE, 3 * unexplained):
            texts.append(f"{kind}, {coefficient:.4g} {unit_and_place}")
    if not is_usual:
        rest_by_joint = np.linalg.solve(joints.T, rest * row_sizes)
        worst_joint = reading.family.joints[int(np.abs(rest_by_joint).max(axis=1).argmax())]
        texts = [f"about {text}" for text in texts]
        texts.append(f"some of another form in the {worst_joint}")

    power_taken_out = forces * v
    allowed = _NOTHING * (row_sizes * np.abs(v))
    adds_energy = bool((power_taken_out.sum(axis=0) < -allowed.sum(axis=0)).any())
    is_friction = is_usual or _opposes_each_joint(forces, v, joints, row_sizes)
    faulty_rows = []
    if adds_energy or not is_friction:
        rows_that_add_energy = np.flatnonzero((power_taken_out < -allowed).any(axis=1)).tolist()
        faulty_rows = rows_that_add_energy or [0, 1]
    return FoundFriction(texts, unexplained, faulty_rows, adds_energy)


def _friction_forces(reading: FunctionReading, constants: Constants) -> tuple[Array, Array]:
    """Return the forces that resist the motion, as (2, poses), and each row's size, as (2, 1)."""
    samples = reading.sampled.samples
    masses = reading.form.mass_matrices(constants, reading.positions(samples.q))
    forces = times_masses(masses, -reading.accelerations(samples.by_friction))
    parts = [samples.at_rest, samples.by_velocity, samples.by_friction, *samples.by_effort]
    all_parts = np.abs(reading.accelerations(np.abs(parts).sum(axis=0)))
    row_sizes = times_masses(np.abs(masses), all_parts).max(axis=1, keepdims=True)
    return forces, row_sizes.clip(min=1e-300)


def _places(reading: FunctionReading) -> list[_FrictionPlace]:
    """Return where friction may act: in each joint, and for an arm also against the air."""
    family = reading.family
    directions = np.array(reading.form.joints, dtype=float)
    places = []
    for name, direction, slides in zip(family.joints, directions, family.sliding, strict=True):
        places.append(_FrictionPlace(f"in the {name}", direction, slides))
    if not any(family.sliding):
        text = "on the second link, against the air"
        places.append(_FrictionPlace(text, directions.sum(axis=0), slides=False))
    return places


def _opposes_each_joint(forces: Array, v: Array, joints: Array, row_sizes: Array) -> bool:
    on_joints = np.linalg.solve(joints.T, forces)
    return bool((on_joints * np.sign(joints @ v) > -_NOTHING * row_sizes.sum()).all())
