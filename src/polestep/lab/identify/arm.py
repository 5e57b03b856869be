"""What `polestep identify` knows of the arm: from its constants back to its fields."""

import math
from collections.abc import Collection

from polestep.arm.model import Arm, constants
from polestep.lab.base_parameters.arm import FORM
from polestep.lab.base_parameters.terms import Constants
from polestep.lab.identify.spec import Fields, FitSpec
from polestep.settings.errors import UserError

_MARGIN = 1e-3  # keeps a mass off the bound at which the upper link would have no inertia


def unknowns_of(model: Arm) -> dict[str, float]:
    """Take l1 in the place of b = m2 lg2 l1, so that it can stay as it was measured.

    An arm that lies flat shows neither l1 nor the upper link's centre.
    """
    a, b, d, g1, _ = constants(model)
    if not model.gravity:
        return {"a": a, "d": d, "moment2": b / model.l1}
    return {"a": a, "d": d, "moment1": g1 / model.gravity, "moment2": b / model.l1, "l1": model.l1}


def constants_for(unknowns: Constants, start: Arm) -> Constants:
    """Return the constants of the form."""
    return {
        "a": unknowns["a"],
        "b": unknowns["moment2"] * unknowns.get("l1", start.l1),
        "d": unknowns["d"],
        "g1": unknowns.get("moment1", 0.0) * start.gravity,
        "g2": unknowns["moment2"] * start.gravity,
    }


def fields_for(fitted: Constants, start: Arm, chosen: Collection[str]) -> Fields:
    """Keep l2, the payload and gravity, and keep the masses as near to the start's as can be."""
    a, l1, payload, l2 = fitted["a"], fitted.get("l1", start.l1), start.payload, start.l2
    # The forearm's own moments about the elbow.
    moment2, inertia2 = fitted["moment2"] - payload * l2, fitted["d"] - payload * l2**2
    if not min(l1, moment2, inertia2) > 0:
        raise UserError("no real arm has these masses")
    heaviest = min(a / l1**2, fitted.get("moment1", math.inf) / l1) * (1 - _MARGIN) - payload
    if moment2**2 / inertia2 > heaviest:
        raise UserError("no real arm has these masses")
    m2 = min(max(start.m2, moment2**2 / inertia2), heaviest)

    inertia1 = a - (m2 + payload) * l1**2  # the upper link's, about the shoulder
    if "moment1" in fitted:
        moment1 = fitted["moment1"] - (m2 + payload) * l1
    else:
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
    sliding=(False, False),
    may_be_absolute=True,
    unknowns={
        "a": ("a", "kg·m²"),
        "d": ("d", "kg·m²"),
        "moment1": ("g1 / g", "kg·m"),
        "moment2": ("g2 / g", "kg·m"),
        "l1": ("l1", "m"),
    },
    coupling="moment2",
    frictions=("friction1", "friction2", "coulomb1", "coulomb2"),
    stictions=("stiction1", "stiction2"),
    unknowns_of=unknowns_of,
    constants_for=constants_for,
    fields_for=fields_for,
    note="No motion can determine m1, m2, l2 and the payload. They are left as given,\n"
    "except that a mass moves as far as it must for a real link. The rest follows:",
)
