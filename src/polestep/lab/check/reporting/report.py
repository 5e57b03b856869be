"""Lay out what `polestep check` prints."""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from polestep.lab.check.reporting.energy_plot import EnergyCurves
from polestep.settings.errors import printable

Row = tuple[str, str]  # a label and its text
STEPPER = "with an acceleration as the input, as from a stepper motor"  # a clause of a headline
_WIDTH = 96
_LABEL_WIDTH = 12


@dataclass(frozen=True, kw_only=True)
class Example:
    """One call that shows a fault."""

    arguments: list[str]  # as lines of Python
    theirs: list[float]  # the accelerations that the user's function gives
    right: list[float]


class Findings(NamedTuple):
    """A verdict in words."""

    headline: str  # it starts with "right" or "wrong"
    lead: str  # the sentences under the headline, which the reader must not miss
    rows: list[Row]
    example: Example | None
    swings: list[EnergyCurves]  # for the energy plot

    @property
    def right(self) -> bool:
        """Whether the equations are right."""
        return self.headline.startswith("right")


class Labels(Protocol):
    """What to call each acceleration, and its unit."""

    @property
    def accelerations(self) -> Sequence[str]: ...

    @property
    def units(self) -> Sequence[str]: ...


def report(labels: Labels, found: Findings, file_name: str) -> str:
    """Return the text to print about a file."""
    lines = [f"{file_name}: {found.headline}", *textwrap.wrap(found.lead, _WIDTH), ""]
    previous_label = ""
    for label, text in found.rows:
        continues_the_machine = label == "Machine" and previous_label == "Machine"
        shown_label = "" if continues_the_machine else label
        lines += textwrap.wrap(
            text,
            _WIDTH,
            initial_indent=shown_label.ljust(_LABEL_WIDTH),
            subsequent_indent=" " * _LABEL_WIDTH,
        )
        previous_label = label
    if found.example:
        lines += _example_lines(labels, found.example)
    return printable("\n".join(lines))


def text_width(text: str) -> int:
    """Return the width in a terminal, where 肘 takes two columns and an accent takes none."""
    width = 0
    for letter in text:
        if not unicodedata.combining(letter):
            is_wide = unicodedata.east_asian_width(letter) in ("W", "F")
            width += 2 if is_wide else 1
    return width


def _example_lines(labels: Labels, example: Example) -> list[str]:
    lines = ["", "For example, with"]
    lines += [f"    {line}" for line in example.arguments]
    lines.append("the accelerations are")
    widest = max(text_width(label) for label in labels.accelerations)
    values = zip(labels.accelerations, example.theirs, example.right, labels.units, strict=True)
    for label, theirs, right, unit in values:
        padding = " " * (widest - text_width(label))
        lines.append(f"    {label}{padding}  yours {_value(theirs)}  right {_value(right)}  {unit}")
    return lines


def _value(number: float) -> str:
    cleaned = round(number, 9) + 0.0  # so that neither -0 nor 1e-16 is printed
    return f"{cleaned:<12.7g}"
