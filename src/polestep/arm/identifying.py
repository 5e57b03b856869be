"""What `polestep identify` knows of the arm: from its constants back to its fields."""

import math
from collections.abc import Collection

from polestep.arm.family import FORM
from polestep.arm.model import Arm, constants
from polestep.equations.terms import Constants
from polestep.errors import UserError
from polestep.identification.spec import Fields, FitSpec

_NAMES = ("a", "b", "d", "g1", "g2")
_MARGIN = 1e-3  # keeps a mass off the bound at which the upper link would have no inertia


def fields_for(fitted: Constants, start: Arm, chosen: Collection[str]) -> Fields:
    """Keep l2, the payload and gravity, and keep the masses as near to the start's as can be."""
    a, b, d, g1, g2 = (fitted[name] for name in _NAMES)
    g, payload, l2 = start.gravity, start.payload, start.l2
    if not (b > 0 and (g2 > 0 or not g)):
        raise UserError("no real arm has these masses")
    l1 = g * b / g2 if g else start.l1
    moment2, inertia2 = b / l1 - payload * l2, d - payload * l2**2  # the forearm's, about the elbow
    heaviest = min(a / l1**2, g1 / (g * l1) if g else math.inf) * (1 - _MARGIN) - payload
    if not (moment2 > 0 and inertia2 > 0 and moment2**2 / inertia2 <= heaviest):
        raise UserError("no real arm has these masses")
    m2 = min(max(start.m2, moment2**2 / inertia2), heaviest)

    inertia1 = a - (m2 + payload) * l1**2  # the upper link's, about the shoulder
    if g:
        moment1 = g1 / g - (m2 + payload) * l1
    else:  # an arm that lies flat does not show it
        moment1 = min(start.m1 * start.lg1, math.sqrt(start.m1 * inertia1))
    m1 = max(start.m1, moment1**2 / inertia1)
    return {
        "m1": m1,
        "m2": m2,
        "l1": l1,
        "lg1": moment1 / m1,
        "lg2": moment2 / m2,
        "i1": max(inertia1 - moment1**2 / m1, 0.0),
        "i2": max(inertia2 - moment2**2 / m2, 0.0),
    }


FITS = FitSpec(
    form=FORM,
    constants={name: (name, "N·m" if name.startswith("g") else "kg·m²") for name in _NAMES},
    frictions=("friction1", "friction2", "coulomb1", "coulomb2"),
    constants_of=lambda model: dict(zip(_NAMES, constants(model), strict=True)),
    fields_for=fields_for,
    tied=lambda model: {} if model.gravity else dict.fromkeys(("g1", "g2"), ("b", 0.0)),
    note="No motion can determine m1, m2, l2 and the payload. They are left as given,\n"
    "except that a mass moves as far as it must for a real link. The other values follow:",
)
