"""Write marks as a table for the terminal, as CSV and as JSON."""

import csv
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len

from polestep.bags.table import as_text
from polestep.lab.score.marking import Mark
from polestep.settings.errors import one_line
from polestep.settings.saving import save


class Marked(NamedTuple):
    """A controller with its marks, by scenario."""

    controller: str
    marks: dict[str, Mark]


def format_table(marked: Sequence[Marked]) -> str:
    """Return a row for each controller, and then the reason for each verdict that is no pass."""
    rows = [["", *map(one_line, marked[0].marks), "passed"]]
    reasons = []
    for controller, marks in marked:
        passes = sum(mark.verdict == "passed" for mark in marks.values())
        rows.append([one_line(controller), *map(_cell, marks.values()), f"{passes}/{len(marks)}"])
        scenarios_by_reason: dict[str, list[str]] = {}
        for scenario, mark in marks.items():
            if mark.verdict != "passed":
                scenarios_by_reason.setdefault(mark.reason, []).append(one_line(scenario))
        if scenarios_by_reason:
            reasons += ["", one_line(controller)]
            reasons += [f"  {', '.join(s)}: {reason}" for reason, s in scenarios_by_reason.items()]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(_padded, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, "", "A time is that from which the run stays settled.", *reasons])


def write_marks_csv(marked: Sequence[Marked], path: Path) -> None:
    """Write a row for each controller and scenario. A figure that was not reached is empty."""
    rows = [
        (controller, scenario, mark)
        for controller, marks in marked
        for scenario, mark in marks.items()
    ]
    names = list(dict.fromkeys(name for _, _, mark in rows for name in mark.figures))
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["controller", "scenario", "verdict", "reason", *names])
    for controller, scenario, mark in rows:
        texts = map(as_text, (controller, scenario, mark.verdict, mark.reason))
        writer.writerow([*texts, *map(_known_figures(mark).get, names)])
    save(path, table.getvalue().encode(errors="backslashreplace"))  # a file's name may be no text


def write_marks_json(marked: Sequence[Marked], path: Path) -> None:
    """Write a list with the same rows. A figure that was not reached is null."""
    rows = [
        {"controller": controller, "scenario": scenario}
        | mark._asdict()
        | {"figures": _known_figures(mark)}
        for controller, marks in marked
        for scenario, mark in marks.items()
    ]
    save(path, json.dumps(rows, indent=2) + "\n")


def _known_figures(mark: Mark) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in mark.figures.items()}


def _cell(mark: Mark) -> str:
    settled_at = mark.figures.get("settled_at", math.nan)
    return mark.verdict + ("" if math.isnan(settled_at) else f" {settled_at:.2f} s")


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))
