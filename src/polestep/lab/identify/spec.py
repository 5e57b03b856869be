"""What `polestep identify` needs to know of a rig."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from polestep.lab.base_parameters.terms import Constants, Form

Fields = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class FitSpec:
    """A motion depends on the masses and the lengths only through a few unknowns.

    So those are fitted, with the frictions, and are then turned into the model's fields.
    """

    form: Form
    sliding: tuple[bool, ...]  # which joints slide; the others turn
    unknowns: Mapping[str, tuple[str, str]]  # each with its label and its unit
    coupling: str  # the unknown through which the joints push each other
    frictions: tuple[str, ...]  # fields: the viscous friction of each joint, and then the Coulomb
    stictions: tuple[str, ...]  # fields: the static friction of each joint
    # Given a model, returns each unknown that a motion can show.
    unknowns_of: Callable[[Any], dict[str, float]]
    # Given the unknowns and the start, returns the form's constants.
    constants_for: Callable[[Constants, Any], Constants]
    # Given those and the names of the start's fields that the user chose, returns the fields
    # that change. Raises UserError if no real machine has these values.
    fields_for: Callable[[Constants, Any, Collection[str]], Fields]
    note: str  # on what no motion can tell apart
    may_be_absolute: bool = False  # a log may measure the second angle from the base
