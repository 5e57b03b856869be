"""Every real cart-pole, as four constants.

a ẍ + b cos θ θ̈ − b sin θ θ̇² = F          a = M + m        c = I + m lg²
b cos θ ẍ + c θ̈ − e sin θ = 0             b = m lg         e = m g lg
"""

import math
from collections.abc import Sequence
from dataclasses import replace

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
    Term,
    constant_shape,
    is_a_centre_among,
    is_among,
)

FORM = Form(
    names=("x", "θ"),
    terms=(
        Term(0, INERTIA, "a", "(M + m) ẍ", constant_shape, 0),
        Term(0, INERTIA, "b", "m lg θ̈ cos(θ)", lambda q, v: np.cos(q[1]), 1),
        Term(0, VELOCITY, "b", "m lg θ̇² sin(θ)", lambda q, v: -np.sin(q[1]) * v[1] ** 2),
        Term(1, INERTIA, "b", "m lg ẍ cos(θ)", lambda q, v: np.cos(q[1]), 0),
        Term(1, INERTIA, "c", "(I + m lg²) θ̈", constant_shape, 1),
        Term(1, GRAVITY, "e", "m g lg sin(θ)", lambda q, v: -np.sin(q[1])),
    ),
)
# A stepper motor sets the cart's acceleration, so the first row is only ẍ = u.
_STEPPER_FORM = replace(
    FORM,
    terms=(
        Term(0, INERTIA, "b", "ẍ", constant_shape, 0),
        *(term for term in FORM.terms if term.row == 1),
    ),
)
_ANGLES = (  # the name of the zero, its text, the sign, and our angle (°) when theirs is 0
    ("upright", "θ is 0 upright, and positive when the pole leans to +x", 1, 0),
    ("upright", "θ is 0 upright, with the other sign: positive when the pole leans to −x", -1, 0),
    ("hanging", "θ is 0 hanging, and positive when the pole swings to +x", -1, 180),
    ("hanging", "θ is 0 hanging, with the other sign: positive when it swings to −x", 1, 180),
    ("horizontal", "θ is 0 with the pole along +x, and positive upward", -1, 90),
    ("horizontal", "θ is 0 with the pole along +x, and positive downward", 1, 90),
    ("horizontal", "θ is 0 with the pole along −x, and positive upward", 1, -90),
    ("horizontal", "θ is 0 with the pole along −x, and positive downward", -1, -90),
)


def _impossible(constants: Constants) -> list[Impossibility]:
    b, c, e = (constants[name] for name in "bce")
    a = constants.get("a", math.inf)  # with a stepper motor, the cart is as if of infinite mass
    found = []
    if b <= 0:
        reason = "The terms that couple the cart and the pole have the wrong sign."
        found.append(Impossibility(0, INERTIA, reason))
    has_a_cart = a * c > b * b * (1 + 1e-9)
    if not has_a_cart:
        reason = "(M + m) (I + m lg²) must exceed (m lg)², or the cart has no mass."
        found.append(Impossibility(1, INERTIA, reason))
    if e < 1e-6 * abs(b):
        reason = "Gravity is reversed." if e < -1e-6 * abs(b) else "There is no gravity."
        found.append(Impossibility(1, GRAVITY, reason))
    return found


def _describe(constants: Constants, g: float, numbers: Sequence[float]) -> list[str]:
    """Return sentences on the machine's masses and lengths.

    The motion does not show the pole's mass. So take one from the file's numbers if that fits, and
    otherwise describe the pole both as a point mass and as a uniform rod.
    """
    total, moment, inertia = (constants[name] for name in "abc")

    def with_pole_mass(m: float) -> str:
        centre = moment / m
        about_the_centre = inertia - m * centre**2
        if about_the_centre <= 1e-5 * inertia:  # which is only rounding
            about_the_centre = 0
        return (
            f"cart_mass = {total - m:.4g}, pole_mass = {m:.4g}, pole_centre = {centre:.4g}, "
            f"pole_inertia = {about_the_centre:.4g}"
        )

    sentences = [
        f"M + m = {total:.4g} kg, m lg = {moment:.4g} kg·m, I + m lg² = {inertia:.4g} kg·m², "
        f"g = {g:.4g} m/s²."
    ]
    point_mass = moment**2 / inertia  # the lightest pole with these moments
    for m in sorted(numbers):
        fits = point_mass * (1 - 1e-4) < m < total and is_among(total - m, numbers)
        if fits and is_a_centre_among(moment / m, numbers):
            return [*sentences, f"With the file's masses: {with_pole_mass(m)}."]
    sentences.append(f"If the pole is a point mass: {with_pole_mass(point_mass)}.")
    rod = 4 / 3 * point_mass
    if rod < total:
        length = f"{2 * moment / rod:.4g} m"
        sentences.append(f"If it is a uniform rod, {length} long: {with_pole_mass(rod)}.")
    return sentences


def _describe_pole(constants: Constants, g: float, numbers: Sequence[float]) -> list[str]:
    """Return sentences on a pole whose cart has a stepper motor. It shows only one length."""
    length = constants["c"] / constants["b"]
    return [
        f"(I + m lg²) / (m lg) = {length:.4g} m, g = {g:.4g} m/s². That is a point mass at "
        f"{length:.4g} m, or a uniform rod {1.5 * length:.4g} m long.",
        f"The masses do not show, so any friction is given for m lg = {constants['b']:.4g} kg·m.",
    ]


def _coordinates(form: Form) -> tuple[Coordinates, ...]:
    return tuple(
        Coordinates(form, zero, text, (1, sign), (0, math.radians(degrees)))
        for zero, text, sign, degrees in _ANGLES
    )


_PUSHED = Family(
    joints=("cart", "pole"),
    sliding=(True, False),
    coordinates=_coordinates(FORM),
    drives=((0,), (0, 1), (1, 0)),
    coupling="b",
    impossible=_impossible,
    unit_mass=lambda constants, g: constants["a"],
    gravities=lambda constants, numbers: [constants["e"] / constants["b"]],
    weight="e",
    describe=_describe,
)
_STEPPED = replace(
    _PUSHED, coordinates=_coordinates(_STEPPER_FORM), describe=_describe_pole, has_forces=False
)
FAMILY = replace(_PUSHED, stepper=_STEPPED)
