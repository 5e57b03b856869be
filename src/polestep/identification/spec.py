"""What `polestep identify` needs to know of a rig."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from polestep.equations.terms import Constants, Form

Fields = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class FitSpec:
    """A motion depends on the masses and the lengths only through a few unknowns.

    So those are fitted, with the frictions, and are then turned into the model's fields.
    """

    form: Form
    unknowns: Mapping[str, tuple[str, str]]  # each with its label and its unit
    frictions: tuple[str, ...]  # fields: the viscous friction of each joint, and then the Coulomb
    constants_of: Callable[[Any], Constants]  # the form's constants, of a model
    # Given the form's constants and the start, returns each unknown that a motion can show.
    unknowns_for: Callable[[Constants, Any], dict[str, float]]
    # Given those, the start and the names of its fields that the user chose, returns the fields
    # that change. Raises UserError if no real machine has these values.
    fields_for: Callable[[Constants, Any, Collection[str]], Fields]
    note: str  # on what no motion can tell apart
