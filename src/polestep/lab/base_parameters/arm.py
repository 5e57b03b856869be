"""Every real two-link arm, as five constants.

a = I1 + m1 lg1² + m2 l1²        b = m2 l1 lg2        d = I2 + m2 lg2²
g1 = (m1 lg1 + m2 l1) g          g2 = m2 lg2 g
"""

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
    Impossibility,
    NamedNumber,
    Term,
    constant_shape,
    is_a_centre_among,
)

BELT_HINT = (
    "In absolute angles, (τ1, τ2) on the right describes a belt drive, where motor 2 pushes "
    "against the base. This arm's motor 2 is in the elbow and pushes back on the upper link, so "
    "the right side is (τ1 − τ2, τ2)."
)
_NAMES = ("a", "b", "d", "g1", "g2")
_UPPER_LINK = r"(l|len|length|link|link_length)_?1"  # the names that people give its length
_FLAT = 1e-5  # 1/s²; with less torque of gravity per inertia, the arm lies flat


FORM = Form(
    names=("q1", "q2"),
    text="q2 is measured from the upper link",
    terms=(
        Term(0, INERTIA, "a", "a q̈1", constant_shape, 0),
        Term(0, INERTIA, "d", "d q̈1", constant_shape, 0),
        Term(0, INERTIA, "b", "2 b q̈1 cos(q2)", lambda q, v: 2 * np.cos(q[1]), 0),
        Term(0, INERTIA, "d", "d q̈2", constant_shape, 1),
        Term(0, INERTIA, "b", "b q̈2 cos(q2)", lambda q, v: np.cos(q[1]), 1),
        Term(0, VELOCITY, "b", "2 b q̇1 q̇2 sin(q2)", lambda q, v: -2 * v[0] * v[1] * np.sin(q[1])),
        Term(0, VELOCITY, "b", "b q̇2² sin(q2)", lambda q, v: -(v[1] ** 2) * np.sin(q[1])),
        Term(0, GRAVITY, "g1", "the upper link's weight", lambda q, v: np.cos(q[0])),
        Term(0, GRAVITY, "g2", "the forearm's weight", lambda q, v: np.cos(q[0] + q[1])),
        Term(1, INERTIA, "d", "d q̈1", constant_shape, 0),
        Term(1, INERTIA, "b", "b q̈1 cos(q2)", lambda q, v: np.cos(q[1]), 0),
        Term(1, INERTIA, "d", "d q̈2", constant_shape, 1),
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
        Term(0, INERTIA, "a", "a θ̈1", constant_shape, 0),
        Term(0, INERTIA, "b", "b θ̈2 cos(θ1 − θ2)", lambda q, v: np.cos(q[0] - q[1]), 1),
        Term(0, VELOCITY, "b", "b θ̇2² sin(θ1 − θ2)", lambda q, v: v[1] ** 2 * np.sin(q[0] - q[1])),
        Term(0, GRAVITY, "g1", "the upper link's weight", lambda q, v: np.cos(q[0])),
        Term(1, INERTIA, "b", "b θ̈1 cos(θ1 − θ2)", lambda q, v: np.cos(q[0] - q[1]), 0),
        Term(1, INERTIA, "d", "d θ̈2", constant_shape, 1),
        Term(1, VELOCITY, "b", "b θ̇1² sin(θ1 − θ2)", lambda q, v: v[0] ** 2 * np.sin(q[1] - q[0])),
        Term(1, GRAVITY, "g2", "the forearm's weight", lambda q, v: np.cos(q[1])),
    ),
)
_ZEROS = (  # the name of each, its text, and our angle (rad) when theirs is 0
    ("horizontal", "0 is the horizontal, and positive is upward", 0.0),
    ("hanging", "0 is hanging", -math.pi / 2),
    ("upright", "0 is upright", math.pi / 2),
    ("downward", "0 is the horizontal, and positive is downward", math.pi),
)


def _lies_flat(constants: Constants) -> bool:
    return abs(constants["g1"]) + abs(constants["g2"]) < _FLAT * abs(constants["a"])


def _impossible(constants: Constants) -> list[Impossibility]:
    a, b, d, g1, g2 = (constants[name] for name in _NAMES)
    found = []
    if b <= 0:
        reason = "The terms that couple the two links have the wrong sign."
        found.append(Impossibility(1, INERTIA, reason))
    has_inertia = a * d > b * b * (1 + 1e-9)
    if not has_inertia:
        reason = "a d must exceed b², or the upper link has no inertia."
        found.append(Impossibility(0, INERTIA, reason))
    if _lies_flat(constants):
        return found
    if g2 < _FLAT * a:
        fault = "reversed" if g2 < -_FLAT * a else "missing"
        found.append(Impossibility(1, GRAVITY, f"Gravity on the forearm is {fault}."))
    if g1 < -_FLAT * a:
        found.append(Impossibility(0, GRAVITY, "Gravity on the upper link is reversed."))
    elif g1 * d < g2 * b * (1 - 1e-4):  # since g1 ≥ g m2 l1, and d ≥ m2 lg2²
        reason = "The upper link's weight must include the forearm's, m2 g l1."
        found.append(Impossibility(0, GRAVITY, reason))
    return found


def _unit_mass(constants: Constants, g: float) -> float:
    """Return the forearm's mass if it is a point mass, or its inertia if the arm lies flat."""
    d = constants["d"]
    if _lies_flat(constants) or d == 0:
        return d
    return (constants["g2"] / g) ** 2 / d


def _gravities(constants: Constants, numbers: Sequence[NamedNumber]) -> list[float]:
    """Return each g that may be meant. The motion shows only g / l1 = g2 / b, so that needs l1."""
    if _lies_flat(constants):
        return [0.0]
    lengths = [value for name, value in numbers if re.fullmatch(_UPPER_LINK, name.lower())]
    if not lengths:
        return []
    # Some authors use l1 for half the link, or for its centre, and another name for the whole.
    lengths += [2 * length for length in lengths]
    lengths += [value for name, value in numbers if not re.match("m|i|j|.*mass", name.lower())]
    return [length * constants["g2"] / constants["b"] for length in lengths]


def _describe(constants: Constants, g: float, numbers: Sequence[float]) -> list[str]:
    """Return sentences on the arm's masses and lengths.

    The motion does not show the forearm's mass. So take one from the file's numbers if that fits,
    and otherwise describe the forearm both as a point mass and as a uniform rod.
    """
    a, b, d, g1, g2 = (constants[name] for name in _NAMES)
    inertias = f"a = {a:.4g}, b = {b:.4g} and d = {d:.4g} kg·m²"
    if _lies_flat(constants):
        return [f"The arm lies flat, so gravity does not act on it. {inertias}."]
    moment = g2 / g  # m2 lg2
    l1 = g * b / g2

    def with_forearm_mass(m2: float) -> str:
        i2 = d - moment**2 / m2
        if i2 <= 1e-5 * d:  # which is only rounding
            i2 = 0
        return (
            f"m2 = {m2:.4g}, lg2 = {moment / m2:.4g}, i2 = {i2:.4g}, "
            f"m1 lg1 = {g1 / g - m2 * l1:.4g}, i1 + m1 lg1² = {a - m2 * l1**2:.4g}"
        )

    sentences = [
        f"{inertias}; g1 = {g1:.4g} and g2 = {g2:.4g} N·m. With g = {g:.4g} m/s², l1 = {l1:.4g} m."
    ]
    lightest = moment**2 / d
    heaviest = min(g1 / g / l1, a / l1**2)
    for m2 in numbers:
        fits = lightest * (1 - 1e-4) < m2 < heaviest * (1 + 1e-4)
        if fits and is_a_centre_among(moment / m2, numbers):
            return [*sentences, f"With the file's mass: {with_forearm_mass(m2)}."]
    sentences.append(f"If the forearm is a point mass: {with_forearm_mass(lightest)}.")
    rod = 4 / 3 * lightest
    if rod < heaviest:
        sentences.append(f"If it is a uniform rod: {with_forearm_mass(rod)}.")
    return sentences


def _coordinates() -> tuple[Coordinates, ...]:
    """Return each zero with joint angles, and then each with absolute angles."""
    joint_angles = []
    absolute_angles = []
    for zero, text, angle in _ZEROS:
        joint_angles.append(Coordinates(FORM, zero, text, offsets=(angle, 0)))
        absolute_angles.append(Coordinates(ABSOLUTE_FORM, zero, text, offsets=(angle, angle)))
    return (*joint_angles, *absolute_angles)


FAMILY = Family(
    joints=("shoulder", "elbow"),
    coordinates=_coordinates(),
    drives=((0, 1), (1, 0), (0,), (1,)),
    coupling="b",
    impossible=_impossible,
    unit_mass=_unit_mass,
    gravities=_gravities,
    weight="g2",
    describe=_describe,
)
