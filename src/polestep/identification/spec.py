"""What `polestep identify` needs to know of a rig."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from polestep.equations.terms import Constants, Form

Fields = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class FitSpec:
    """A motion depends on the masses and the lengths only through a few constants.

    So those are fitted, with the frictions, and are then turned into the model's fields.
    """

    form: Form
    constants: Mapping[str, tuple[str, str]]  # those that are fitted, each with a label and a unit
    frictions: tuple[str, ...]  # fields: the viscous friction of each joint, and then the Coulomb
    constants_of: Callable[[Any], dict[str, float]]  # of a model
    # Given the start and the names of its fields that the user chose, returns the fields that
    # change, or raises UserError if no real machine has these constants.
    fields_for: Callable[[Constants, Any, Collection[str]], Fields]
    tied: Callable[[Any], dict[str, tuple[str, float]]]  # the form's other constants, as multiples
    note: str  # on what no motion can tell apart
