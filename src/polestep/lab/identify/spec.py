"""What `polestep identify` needs to know of a rig."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from polestep.lab.base_parameters.terms import Constants, Form
from polestep.simulation.plant import Plant

Fields = dict[str, float]  # some of a model's fields, by name


@dataclass(frozen=True, kw_only=True)
class FitSpec:
    """How to fit one kind of model.

    A motion depends on the masses and the lengths only through a few combinations of them, which
    are called the unknowns here. Those are fitted, with the frictions, and are then turned into the
    model's fields. The "start" is the model that the user gave.

    Attributes:
        form: The equations of motion, as terms that are linear in their constants.
        sliding: Whether each joint slides. The others turn.
        unknowns: The label and the unit of each unknown, by its name.
        coupling: The unknown through which the joints push each other.
        frictions: The fields of each joint's viscous friction, and then of its Coulomb friction.
        stictions: The fields of each joint's static friction.
        unknowns_of: Takes a model, and returns each unknown that its motion can show.
        constants_for: Takes the unknowns and the start, and returns the constants of `form`.
        fields_for: Takes the unknowns, the start, and the names of the fields that the user has
            set. Returns the fields that change, or raises UserError if no real machine fits.
        note: Tells the user which fields no motion can tell apart.
        may_be_absolute: Whether a log may measure the second angle from the base.
    """

    form: Form
    sliding: tuple[bool, ...]
    unknowns: Mapping[str, tuple[str, str]]
    coupling: str
    frictions: tuple[str, ...]
    stictions: tuple[str, ...]
    unknowns_of: Callable[[Plant], dict[str, float]]
    constants_for: Callable[[Constants, Plant], Constants]
    fields_for: Callable[[Constants, Plant, Collection[str]], Fields]
    note: str
    may_be_absolute: bool = False
