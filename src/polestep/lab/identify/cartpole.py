"""What `polestep identify` knows of the cart-pole: from its constants back to its fields."""

from collections.abc import Collection

from polestep.cartpole.model import CartPole, masses
from polestep.lab.base_parameters.cartpole import FORM
from polestep.lab.base_parameters.terms import Constants
from polestep.lab.identify.spec import Fields, FitSpec
from polestep.settings.errors import UserError
from polestep.simulation.plant import Plant

_SHAPE_FIELDS = ("pole_length", "pole_centre", "pole_inertia")


def unknowns_of(model: Plant) -> dict[str, float]:
    """Return the total mass a (kg), and the pole's moment b (kg·m) and inertia c (kg·m²).

    The last two are about the pivot.
    """
    assert isinstance(model, CartPole)
    total, moment, inertia = masses(model)
    return {"a": total, "b": moment, "c": inertia}


def constants_for(unknowns: Constants, start: Plant) -> Constants:
    """Return the constants, which are the unknowns and e = m g lg (N·m)."""
    assert isinstance(start, CartPole)
    return {**unknowns, "e": unknowns["b"] * start.gravity}


def fields_for(unknowns: Constants, start: Plant, chosen: Collection[str]) -> Fields:
    """Return the fields that give these unknowns, or raise UserError.

    What the user has set of the pole stays if it fits. Otherwise the pole is a uniform rod.
    """
    assert isinstance(start, CartPole)
    total = unknowns["a"]
    moment = unknowns["b"]
    inertia = unknowns["c"]
    if not (moment > 0 and inertia > 0 and total * inertia > moment**2):
        raise UserError("no real cart-pole has these masses")

    # The masses that the pole may have, with the preferred ones first.
    point_mass = moment**2 / inertia  # the lightest possible
    rod_mass = 4 / 3 * point_mass
    candidates = []
    if "pole_mass" in chosen:
        candidates.append(start.pole_mass)
    if "pole_centre" in chosen:
        candidates.append(moment / start.pole_centre)
    if "pole_inertia" in chosen and inertia > start.pole_inertia:
        candidates.append(moment**2 / (inertia - start.pole_inertia))
    candidates += [rod_mass, point_mass]
    mass = next(candidate for candidate in candidates if point_mass <= candidate < total)

    fields = {"cart_mass": total - mass, "pole_mass": mass}
    has_chosen_a_shape = any(name in chosen for name in _SHAPE_FIELDS)
    if mass == rod_mass and not has_chosen_a_shape:
        fields["pole_length"] = 2 * moment / mass
    else:
        fields["pole_centre"] = moment / mass
        fields["pole_inertia"] = max(inertia - moment**2 / mass, 0.0)
    return fields


FITS = FitSpec(
    form=FORM,
    sliding=(True, False),
    unknowns={"a": ("M + m", "kg"), "b": ("m lg", "kg·m"), "c": ("I + m lg²", "kg·m²")},
    coupling="b",
    frictions=("cart_friction", "pole_friction", "cart_coulomb", "pole_coulomb"),
    stictions=("cart_stiction", "pole_stiction"),
    unknowns_of=unknowns_of,
    constants_for=constants_for,
    fields_for=fields_for,
    note="No motion can determine the pole's mass apart from the cart's. What you gave of the\n"
    "pole is kept if it fits, and otherwise it is taken for a uniform rod. The rest follows:",
)
