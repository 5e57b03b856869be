"""Write marks as a table for the terminal, as CSV and as JSON."""

import csv
import io
import json
import math
from collections.abc import Iterator, Sequence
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
    """Return a row for each controller, and below them the reasons for what did not pass."""
    scenario_names = [one_line(name) for name in marked[0].marks]
    rows = [["", *scenario_names, "passed"]]
    reasons = []
    for controller, marks in marked:
        cells = [_cell(mark) for mark in marks.values()]
        passes = sum(mark.verdict == "passed" for mark in marks.values())
        rows.append([one_line(controller), *cells, f"{passes}/{len(marks)}"])
        if passes < len(marks):
            reasons += ["", one_line(controller), *_reasons(marks)]
    legend = "Each run stays settled from the time shown."
    return "\n".join([*_aligned(rows), "", legend, *reasons])


def write_marks_csv(marked: Sequence[Marked], path: Path) -> None:
    """Write a row for each controller and scenario. A figure that was not reached is empty."""
    figure_names: list[str] = []
    for _, _, mark in _rows(marked):
        figure_names += [name for name in mark.figures if name not in figure_names]
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["controller", "scenario", "verdict", "reason", *figure_names])
    for controller, scenario, mark in _rows(marked):
        texts = [as_text(text) for text in (controller, scenario, mark.verdict, mark.reason)]
        figures = _finite_figures(mark)
        numbers = [figures.get(name) for name in figure_names]
        writer.writerow([*texts, *numbers])
    # A file's name may hold bytes that are not valid UTF-8.
    save(path, table.getvalue().encode(errors="backslashreplace"))


def write_marks_json(marked: Sequence[Marked], path: Path) -> None:
    """Write a list with the same rows as the CSV. A figure that was not reached is null."""
    rows = []
    for controller, scenario, mark in _rows(marked):
        row = {
            "controller": controller,
            "scenario": scenario,
            "verdict": mark.verdict,
            "reason": mark.reason,
            "figures": _finite_figures(mark),
        }
        rows.append(row)
    save(path, json.dumps(rows, indent=2) + "\n")


def _rows(marked: Sequence[Marked]) -> Iterator[tuple[str, str, Mark]]:
    for controller, marks in marked:
        for scenario, mark in marks.items():
            yield controller, scenario, mark


def _finite_figures(mark: Mark) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in mark.figures.items()}


def _cell(mark: Mark) -> str:
    settled_at = mark.figures.get("settled_at", math.nan)
    if math.isnan(settled_at):
        return mark.verdict
    return f"{mark.verdict} {settled_at:.2f} s"


def _reasons(marks: dict[str, Mark]) -> list[str]:
    """Return a line for each reason for not passing, with the scenarios that it applies to."""
    scenarios_by_reason: dict[str, list[str]] = {}
    for scenario, mark in marks.items():
        if mark.verdict != "passed":
            scenarios_by_reason.setdefault(mark.reason, []).append(one_line(scenario))
    return [f"  {', '.join(names)}: {reason}" for reason, names in scenarios_by_reason.items()]


def _aligned(rows: list[list[str]]) -> list[str]:
    """Pad each column to its widest text. `cell_len` counts a wide letter, such as 肘, twice."""
    widths = []
    for column in zip(*rows, strict=True):
        widths.append(max(cell_len(text) for text in column))
    lines = []
    for row in rows:
        cells = []
        for text, width in zip(row, widths, strict=True):
            cells.append(text + " " * (width - cell_len(text)))
        lines.append("  ".join(cells).rstrip())
    return lines
