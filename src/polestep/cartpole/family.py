"""Every real cart-pole, as four constants.

a ẍ + b cos θ θ̈ − b sin θ θ̇² = F          a = M + m        c = I + m lg²
b cos θ ẍ + c θ̈ − e sin θ = 0             b = m lg         e = m g lg
"""

import math
from collections.abc import Sequence

import numpy as np

from polestep.equations.terms import (
    GRAVITY,
    INERTIA,
    VELOCITY,
    Constants,
    Coordinates,
    Family,
    Form,
    Term,
    is_among,
)

FORM = Form(
    names=("x", "θ"),
    terms=(
        Term(0, INERTIA, "a", "(M + m) ẍ", lambda q, v: 1.0, 0),
        Term(0, INERTIA, "b", "m lg θ̈ cos(θ)", lambda q, v: np.cos(q[1]), 1),
        Term(0, VELOCITY, "b", "m lg θ̇² sin(θ)", lambda q, v: -np.sin(q[1]) * v[1] ** 2),
        Term(1, INERTIA, "b", "m lg ẍ cos(θ)", lambda q, v: np.cos(q[1]), 0),
        Term(1, INERTIA, "c", "(I + m lg²) θ̈", lambda q, v: 1.0, 1),
        Term(1, GRAVITY, "e", "m g lg sin(θ)", lambda q, v: -np.sin(q[1])),
    ),
)
_ANGLES = (
    ("upright", "θ is 0 upright, and positive when the pole leans to +x", 1, 0),
    ("upright", "θ is 0 upright, with the other sign: positive when the pole leans to −x", -1, 0),
    ("hanging", "θ is 0 hanging, and positive when the pole swings to +x", -1, 180),
    ("hanging", "θ is 0 hanging, with the other sign: positive when it swings to −x", 1, 180),
    ("horizontal", "θ is 0 with the pole along +x, and positive upward", -1, 90),
    ("horizontal", "θ is 0 with the pole along +x, and positive downward", 1, 90),
    ("horizontal", "θ is 0 with the pole along −x, and positive upward", 1, -90),
    ("horizontal", "θ is 0 with the pole along −x, and positive downward", -1, -90),
)


def _impossible(constants: Constants) -> list[tuple[int, str, str]]:
    a, b, c, e = (constants[name] for name in "abce")
    found = []
    if b <= 0:
        found.append(
            (0, INERTIA, "The terms that couple the cart and the pole have the wrong sign.")
        )
    if not a * c > b * b * (1 + 1e-9):
        reason = "(M + m) (I + m lg²) must exceed (m lg)², or the cart has no mass."
        found.append((1, INERTIA, reason))
    if e < 1e-6 * abs(b):
        found.append(
            (1, GRAVITY, "Gravity is reversed." if e < -1e-6 * abs(b) else "There is no gravity.")
        )
    return found


def _describe(constants: Constants, g: float, numbers: Sequence[float]) -> list[str]:
    """The motion leaves the pole's mass open, so try the file's numbers and two usual poles."""
    total, moment, inertia = (constants[name] for name in "abc")

    def with_pole_mass(m: float) -> str:
        centre = moment / m
        own = inertia - m * centre**2
        return (
            f"cart_mass = {total - m:.4g}, pole_mass = {m:.4g}, pole_centre = {centre:.4g}, "
            f"pole_inertia = {own if own > 1e-5 * inertia else 0:.4g}"
        )

    sentences = [
        f"M + m = {total:.4g} kg, m lg = {moment:.4g} kg·m, I + m lg² = {inertia:.4g} kg·m², "
        f"g = {g:.4g} m/s²."
    ]
    point_mass = moment**2 / inertia  # the lightest pole with these moments
    for m in sorted(numbers):
        fits = point_mass * (1 - 1e-4) < m < total and is_among(total - m, numbers)
        if fits and (is_among(moment / m, numbers) or is_among(2 * moment / m, numbers)):
            return [*sentences, f"With the file's masses: {with_pole_mass(m)}."]
    sentences.append(f"If the pole is a point mass: {with_pole_mass(point_mass)}.")
    if (rod := 4 / 3 * point_mass) < total:
        length = f"{2 * moment / rod:.4g} m"
        sentences.append(f"If it is a uniform rod, {length} long: {with_pole_mass(rod)}.")
    return sentences


FAMILY = Family(
    joints=("cart", "pole"),
    sliding=(True, False),
    coordinates=tuple(
        Coordinates(FORM, zero, text, (1, sign), (0, math.radians(degrees)))
        for zero, text, sign, degrees in _ANGLES
    ),
    drives=((0,), (0, 1)),
    coupling="b",
    impossible=_impossible,
    unit_mass=lambda constants, g: constants["a"],
    gravity=lambda constants: constants["e"] / constants["b"],
    describe=_describe,
)
