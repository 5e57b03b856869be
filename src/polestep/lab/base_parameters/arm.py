"""Every real two-link arm, as the five constants a, b, d, g1 and g2 that the manual defines."""

import math
import re
from collections.abc import Sequence

import numpy as np

from polestep.lab.base_parameters.terms import (
    GRAVITY,
    INERTIA,
    VELOCITY,
    Constants,
    Coordinates,
    Family,
    Form,
    NamedNumber,
    Term,
    is_among,
)
from polestep.numerics.arrays import Array

BELT_HINT = (
    "In absolute angles, (τ1, τ2) on the right describes a belt drive, where motor 2 pushes "
    "against the base. This arm's motor 2 is in the elbow and pushes back on the upper link, so "
    "the right side is (τ1 − τ2, τ2)."
)
_NAMES = ("a", "b", "d", "g1", "g2")
_UPPER_LINK = r"(l|len|length|link|link_length)_?1"  # the names of its length
_FLAT = 1e-5  # gravity's torques against the inertias, in 1/s²


def _one(q: Array, v: Array) -> float:
    return 1.0


FORM = Form(
    names=("q1", "q2"),
    text="q2 is measured from the upper link",
    terms=(
        Term(0, INERTIA, "a", "a q̈1", _one, 0),
        Term(0, INERTIA, "d", "d q̈1", _one, 0),
        Term(0, INERTIA, "b", "2 b q̈1 cos(q2)", lambda q, v: 2 * np.cos(q[1]), 0),
        Term(0, INERTIA, "d", "d q̈2", _one, 1),
        Term(0, INERTIA, "b", "b q̈2 cos(q2)", lambda q, v: np.cos(q[1]), 1),
        Term(0, VELOCITY, "b", "2 b q̇1 q̇2 sin(q2)", lambda q, v: -2 * v[0] * v[1] * np.sin(q[1])),
        Term(0, VELOCITY, "b", "b q̇2² sin(q2)", lambda q, v: -(v[1] ** 2) * np.sin(q[1])),
        Term(0, GRAVITY, "g1", "the upper link's weight", lambda q, v: np.cos(q[0])),
        Term(0, GRAVITY, "g2", "the forearm's weight", lambda q, v: np.cos(q[0] + q[1])),
        Term(1, INERTIA, "d", "d q̈1", _one, 0),
        Term(1, INERTIA, "b", "b q̈1 cos(q2)", lambda q, v: np.cos(q[1]), 0),
        Term(1, INERTIA, "d", "d q̈2", _one, 1),
        Term(1, VELOCITY, "b", "b q̇1² sin(q2)", lambda q, v: v[0] ** 2 * np.sin(q[1])),
        Term(1, GRAVITY, "g2", "the forearm's weight", lambda q, v: np.cos(q[0] + q[1])),
    ),
)
ABSOLUTE_FORM = Form(
    names=("θ1", "θ2"),
    text="both are absolute",
    joints=((1, 0), (-1, 1)),
    belt_hint=BELT_HINT,
    terms=(
        Term(0, INERTIA, "a", "a θ̈1", _one, 0),
        Term(0, INERTIA, "b", "b θ̈2 cos(θ1 − θ2)", lambda q, v: np.cos(q[0] - q[1]), 1),
        Term(0, VELOCITY, "b", "b θ̇2² sin(θ1 − θ2)", lambda q, v: v[1] ** 2 * np.sin(q[0] - q[1])),
        Term(0, GRAVITY, "g1", "the upper link's weight", lambda q, v: np.cos(q[0])),
        Term(1, INERTIA, "b", "b θ̈1 cos(θ1 − θ2)", lambda q, v: np.cos(q[0] - q[1]), 0),
        Term(1, INERTIA, "d", "d θ̈2", _one, 1),
        Term(1, VELOCITY, "b", "b θ̇1² sin(θ1 − θ2)", lambda q, v: v[0] ** 2 * np.sin(q[1] - q[0])),
        Term(1, GRAVITY, "g2", "the forearm's weight", lambda q, v: np.cos(q[1])),
    ),
)
_ZEROS = (
    ("horizontal", "0 is the horizontal, and positive is upward", 0.0),
    ("hanging", "0 is hanging", -math.pi / 2),
    ("upright", "0 is upright", math.pi / 2),
    ("downward", "0 is the horizontal, and positive is downward", math.pi),
)


def _lies_flat(constants: Constants) -> bool:
    return abs(constants["g1"]) + abs(constants["g2"]) < _FLAT * abs(constants["a"])


def _impossible(constants: Constants) -> list[tuple[int, str, str]]:
    a, b, d, g1, g2 = (constants[name] for name in _NAMES)
    found = []
    if b <= 0:
        found.append((1, INERTIA, "The terms that couple the two links have the wrong sign."))
    if not a * d > b * b * (1 + 1e-9):
        found.append((0, INERTIA, "a d must exceed b², or the upper link has no inertia."))
    if _lies_flat(constants):
        return found
    if g2 < _FLAT * a:
        fault = "reversed" if g2 < -_FLAT * a else "missing"
        found.append((1, GRAVITY, f"Gravity on the forearm is {fault}."))
    if g1 < -_FLAT * a:
        found.append((0, GRAVITY, "Gravity on the upper link is reversed."))
    elif g1 * d < g2 * b * (1 - 1e-4):  # since g1 ≥ g m2 l1, and d ≥ m2 lg2²
        found.append((0, GRAVITY, "The upper link's weight must include the forearm's, m2 g l1."))
    return found


def _unit_mass(constants: Constants, g: float) -> float:
    """The forearm's mass if it is a point mass; of an arm that lies flat, its inertia."""
    d, g2 = constants["d"], constants["g2"]
    return d if _lies_flat(constants) or not d else (g2 / g) ** 2 / d


def _gravities(constants: Constants, numbers: Sequence[NamedNumber]) -> list[float]:
    """The motion shows only g / l1 = g2 / b, so g follows if the function uses a length l1."""
    if _lies_flat(constants):
        return [0.0]
    lengths = [value for name, value in numbers if re.fullmatch(_UPPER_LINK, name.lower())]
    if not lengths:
        return []
    # Some mean half the link by l1, or the distance to its centre, and name the whole otherwise.
    lengths += [2 * length for length in lengths]
    lengths += [value for name, value in numbers if not re.match("m|i|j|.*mass", name.lower())]
    return [length * constants["g2"] / constants["b"] for length in lengths]


def _describe(constants: Constants, g: float, numbers: Sequence[float]) -> list[str]:
    """The motion leaves the forearm's mass open, so try the file's numbers and two usual links."""
    a, b, d, g1, g2 = (constants[name] for name in _NAMES)
    inertias = f"a = {a:.4g}, b = {b:.4g} and d = {d:.4g} kg·m²"
    if _lies_flat(constants):
        return [f"The arm lies flat, so gravity does not act on it. {inertias}."]
    moment, l1 = g2 / g, g * b / g2  # m2 lg2, and b = m2 lg2 l1

    def with_forearm_mass(m2: float) -> str:
        i2 = d - moment**2 / m2
        return (
            f"m2 = {m2:.4g}, lg2 = {moment / m2:.4g}, i2 = {i2 if i2 > 1e-5 * d else 0:.4g}, "
            f"m1 lg1 = {g1 / g - m2 * l1:.4g}, i1 + m1 lg1² = {a - m2 * l1**2:.4g}"
        )

    sentences = [
        f"{inertias}; g1 = {g1:.4g} and g2 = {g2:.4g} N·m. With g = {g:.4g} m/s², l1 = {l1:.4g} m."
    ]
    lightest, heaviest = moment**2 / d, min(g1 / g / l1, a / l1**2)
    for m2 in numbers:
        fits = lightest * (1 - 1e-4) < m2 < heaviest * (1 + 1e-4)
        if fits and (is_among(moment / m2, numbers) or is_among(2 * moment / m2, numbers)):
            return [*sentences, f"With the file's mass: {with_forearm_mass(m2)}."]
    sentences.append(f"If the forearm is a point mass: {with_forearm_mass(lightest)}.")
    rod = 4 / 3 * lightest
    if rod < heaviest:
        sentences.append(f"If it is a uniform rod: {with_forearm_mass(rod)}.")
    return sentences


FAMILY = Family(
    joints=("shoulder", "elbow"),
    coordinates=tuple(
        Coordinates(form, zero, text, offsets=(angle, angle if form is ABSOLUTE_FORM else 0))
        for form in (FORM, ABSOLUTE_FORM)
        for zero, text, angle in _ZEROS
    ),
    drives=((0, 1), (1, 0), (0,), (1,)),
    coupling="b",
    impossible=_impossible,
    unit_mass=_unit_mass,
    gravities=_gravities,
    weight="g2",
    describe=_describe,
)
