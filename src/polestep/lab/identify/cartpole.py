"""What `polestep identify` knows of the cart-pole: from its constants back to its fields."""

from collections.abc import Collection

from polestep.cartpole.model import CartPole, masses
from polestep.lab.base_parameters.cartpole import FORM
from polestep.lab.base_parameters.terms import Constants
from polestep.lab.identify.spec import Fields, FitSpec
from polestep.settings.errors import UserError


def unknowns_of(model: CartPole) -> dict[str, float]:
    """Return the total mass (kg), and the pole's moment (kg·m) and inertia (kg·m²)."""
    total, moment, inertia = masses(model)
    return {"a": total, "b": moment, "c": inertia}


def constants_for(unknowns: Constants, start: CartPole) -> Constants:
    """Return the constants of the form, whose fourth is the pole's weight times lg."""
    return {**unknowns, "e": unknowns["b"] * start.gravity}


def fields_for(constants: Constants, start: CartPole, chosen: Collection[str]) -> Fields:
    """Keep what the user has said of the pole if that fits, and else take it for a uniform rod."""
    total, moment, inertia = (constants[name] for name in "abc")
    if not (moment > 0 and inertia > 0 and total * inertia > moment**2):
        raise UserError("no real cart-pole has these masses")
    lightest = moment**2 / inertia  # a point mass
    rod = 4 / 3 * lightest
    kept = {"pole_mass": start.pole_mass, "pole_centre": moment / start.pole_centre}
    if inertia > start.pole_inertia:
        kept["pole_inertia"] = moment**2 / (inertia - start.pole_inertia)
    choices = [*(mass for name, mass in kept.items() if name in chosen), rod, lightest]
    m = next(mass for mass in choices if lightest <= mass < total)
    fields = {"cart_mass": total - m, "pole_mass": m}
    if m == rod and not {"pole_length", "pole_centre", "pole_inertia"} & {*chosen}:
        return fields | {"pole_length": 2 * moment / m}
    return fields | {"pole_centre": moment / m, "pole_inertia": max(inertia - moment**2 / m, 0.0)}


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
