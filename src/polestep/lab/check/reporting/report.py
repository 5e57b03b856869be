"""Lay out what `polestep check` prints."""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from polestep.lab.check.judging.energy_runs import Comparison
from polestep.settings.errors import printable

Row = tuple[str, str]  # a label and its text
STEPPER = "with an acceleration as the input, as from a stepper motor"  # for a headline
_WIDTH = 96


@dataclass(frozen=True, kw_only=True)
class Example:
    """One call, and what it gives."""

    arguments: list[str]
    theirs: list[float]
    right: list[float]


class Findings(NamedTuple):
    """A verdict in words."""

    headline: str
    lead: str  # what the reader must not miss
    rows: list[Row]
    example: Example | None
    swings: list[Comparison]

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


def report(spec: Labels, found: Findings, name: str) -> str:
    """Return the text about the file `name`."""
    lines = [f"{name}: {found.headline}", *textwrap.wrap(found.lead, _WIDTH), ""]
    earlier = ""
    for label, text in found.rows:
        indent = f"{'' if label == earlier == 'Machine' else label:12}"
        lines += textwrap.wrap(text, _WIDTH, initial_indent=indent, subsequent_indent=" " * 12)
        earlier = label
    example = found.example
    if example:
        lines += ["", "For example, with", *(f"    {line}" for line in example.arguments)]
        lines += ["the accelerations are"]
        values = zip(spec.accelerations, example.theirs, example.right, spec.units, strict=True)
        for symbol, theirs, right, unit in values:
            gap = " " * (max(map(text_width, spec.accelerations)) - text_width(symbol))
            lines += [f"    {symbol}{gap}  yours {_value(theirs)}  right {_value(right)}  {unit}"]
    return printable("\n".join(lines))


def text_width(text: str) -> int:
    """Return the width in a terminal, where 肘 takes two columns and an accent takes none."""
    letters = [letter for letter in text if not unicodedata.combining(letter)]
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in letters)


def _value(number: float) -> str:
    return f"{round(number, 9) + 0.0:<12.7g}"  # no -0, and no 1e-16
