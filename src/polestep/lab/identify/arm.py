"""What `polestep identify` knows of the arm: from its constants back to its fields.

`lab/base_parameters/arm.py` defines the constants a, b, d, g1 and g2. The unknowns are a, d, l1 and
each link's first moment of mass about its joint: moment1 = g1 / g and moment2 = g2 / g.
"""

import math
from collections.abc import Collection

from polestep.arm.model import Arm, constants
from polestep.lab.base_parameters.arm import FORM
from polestep.lab.base_parameters.terms import Constants
from polestep.lab.identify.spec import Fields, FitSpec
from polestep.settings.errors import UserError
from polestep.simulation.plant import Plant

_MARGIN = 1e-3  # keeps a mass off the bound at which the upper link would have no inertia


def unknowns_of(model: Plant) -> dict[str, float]:
    """Return the unknowns. l1 stands in for b = moment2 × l1, so that it can stay as measured.

    An arm that lies flat, with no gravity, shows neither l1 nor moment1.
    """
    assert isinstance(model, Arm)
    a, b, d, g1, _ = constants(model)
    moment2 = b / model.l1
    if model.gravity == 0:
        return {"a": a, "d": d, "moment2": moment2}
    return {"a": a, "d": d, "moment1": g1 / model.gravity, "moment2": moment2, "l1": model.l1}


def constants_for(unknowns: Constants, start: Plant) -> Constants:
    """Return the constants a, b and d (kg·m²), and g1 and g2 (N·m)."""
    assert isinstance(start, Arm)
    return {
        "a": unknowns["a"],
        "b": unknowns["moment2"] * unknowns.get("l1", start.l1),
        "d": unknowns["d"],
        "g1": unknowns.get("moment1", 0.0) * start.gravity,
        "g2": unknowns["moment2"] * start.gravity,
    }


def fields_for(unknowns: Constants, start: Plant, chosen: Collection[str]) -> Fields:
    """Return the fields that give these unknowns, or raise UserError.

    l2, the payload and gravity stay, and the masses stay as near to the start's as they can.
    """
    assert isinstance(start, Arm)
    a = unknowns["a"]
    l1 = unknowns.get("l1", start.l1)
    payload = start.payload

    # The forearm without the payload, about the elbow.
    moment2 = unknowns["moment2"] - payload * start.l2
    inertia2 = unknowns["d"] - payload * start.l2**2
    if not min(l1, moment2, inertia2) > 0:
        raise UserError("no real arm has these masses")
    lightest = moment2**2 / inertia2  # a point mass
    most_at_elbow = min(a / l1**2, unknowns.get("moment1", math.inf) / l1)
    heaviest = most_at_elbow * (1 - _MARGIN) - payload
    if lightest > heaviest:
        raise UserError("no real arm has these masses")
    m2 = min(max(start.m2, lightest), heaviest)

    # The upper link alone, about the shoulder.
    inertia1 = a - (m2 + payload) * l1**2
    if "moment1" in unknowns:
        moment1 = unknowns["moment1"] - (m2 + payload) * l1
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
