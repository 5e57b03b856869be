"""Find our columns among a file's headings, and read the units that the headings give."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from polestep.settings.errors import UserError, closest, one_line


def _spellings(sizes: Mapping[str, float]) -> dict[str, float]:
    return {spelling: size for spellings, size in sizes.items() for spelling in spellings.split()}


# For each SI unit, how many of it there are in each unit that a log may have.
UNITS = {
    "s": _spellings(
        {
            "s sec secs second seconds 秒": 1.0,
            "ms msec millis millisecond milliseconds ミリ秒": 1e-3,
            "us μs usec micros microsecond microseconds": 1e-6,
            "ns nsec nanosecond nanoseconds": 1e-9,
            "min minutes": 60.0,
        }
    ),
    "m": _spellings(
        {"m metre metres meter meters": 1.0, "cm": 0.01, "mm": 1e-3, "inch inches": 0.0254}
    ),
    "rad": _spellings(
        {
            "rad radian radians": 1.0,
            "mrad": 1e-3,
            "° deg degree degrees 度": math.pi / 180,
            "rev revs turn turns": math.tau,
        }
    ),
    "N": _spellings({"n newton newtons": 1.0, "mn": 1e-3, "kgf": 9.80665, "gf": 9.80665e-3}),
    "N·m": _spellings({"nm": 1.0, "mnm nmm": 1e-3, "ncm": 0.01, "kgfcm kgcm": 0.0980665}),
}
_IN_BRACKETS = re.compile(r"(.*?)\s*[\[({](?!\d)([^\[\](){}]*)[\])}]")  # time [ms], not q[0]
_AS_A_SUFFIX = re.compile(r"(.+?)(?:[ _]in[ _]|\s*/\s*|[ _])([^ _/]+)")  # time_ms, time / ms


class Column(NamedTuple):
    """A column that the fit needs."""

    ours: str
    theirs: str  # what the file calls it
    unit: str  # a key of UNITS
    scale: float | None = None  # what to multiply it by, if the user has said so

    def split(self, heading: str) -> tuple[str, str]:
        """Return a heading's name and its unit, which may be empty."""
        heading = unicodedata.normalize("NFKC", heading).strip(" #%'\"")
        if match := _IN_BRACKETS.fullmatch(heading):
            return match[1], match[2]
        match = _AS_A_SUFFIX.fullmatch(heading)
        if match and self.knows(match[2]):
            return match[1], match[2]
        return heading, ""

    def places_in(self, headings: Sequence[str]) -> list[int]:
        """Return where it stands: under its very name, or else under that name with a unit."""
        name = _plain(self.theirs)
        exact = [k for k, heading in enumerate(headings) if _plain(heading) == name]
        return exact or [k for k, h in enumerate(headings) if _plain(self.split(h)[0]) == name]

    def knows(self, unit: str) -> bool:
        """Return whether this is a unit of the column's kind."""
        return _plain_unit(unit) in UNITS[self.unit]

    def scale_for(self, unit: str, where: str) -> float | None:
        """Return what brings it from that unit to SI, or None if nothing says. Raises UserError."""
        if self.scale is not None or _plain_unit(unit) in ("", "hh:mm:ss", "utc"):
            return self.scale
        if not self.knows(unit):
            raise UserError(
                f"{where}: {self.theirs} is in {one_line(unit)[:30]}. Say how many {self.unit} "
                f"one of those is, as in --scale {self.ours}=0.5"
            )
        return UNITS[self.unit][_plain_unit(unit)]


def places_of(columns: Sequence[Column], headings: Sequence[str], where: str) -> list[int]:
    """Return the place of each column, or raise UserError."""
    places = []
    for column in columns:
        found = column.places_in(headings)
        if len(found) > 1:
            raise UserError(f"{where}: two columns are called {column.theirs}. Rename one.")
        if not found:
            likely = closest(_plain(column.theirs), map(_plain, headings)) or "NAME"
            is_ascii = (column.theirs + "".join(headings)).isascii()
            raise UserError(
                f"{where}: there is no column {column.theirs} among: "
                f"{one_line(', '.join(headings))[:300]}. Name yours, as in "
                f"--column {column.ours}={likely}"
                + ("" if is_ascii else "\nIf those names are garbled, save the file as UTF-8.")
            )
        places += found
    return places


def _plain(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).strip(" #%'\"").lower().split())


def _plain_unit(unit: str) -> str:
    return re.sub(r"[\s\[\](){}#·・⋅*.-]", "", unicodedata.normalize("NFKC", unit).lower())
