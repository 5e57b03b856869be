"""Write CSV files that a spreadsheet shows as they are meant."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from polestep.rig.figures.summary import Summary
from polestep.settings.saving import saving

_CSV_ROWS = 10_000  # written at a time


def write_csv(summary: Summary, path: Path) -> None:
    """Write a row for each state, or raise UserError. A value that was not recorded is empty."""
    row_count = len(summary.columns["time"])
    with saving(path) as draft, draft.open("wb") as file:
        file.write(_header(summary.columns))
        for start in range(0, row_count, _CSV_ROWS):
            pieces = [column[start : start + _CSV_ROWS] for column in summary.columns.values()]
            rows = np.column_stack(pieces).tolist()
            text = "".join(",".join(map(repr, row)) + "\n" for row in rows)
            file.write(text.replace("nan", "").encode())


def _header(names: Iterable[str]) -> bytes:
    """Return the first line. Excel reads letters beyond ASCII only after a byte order mark."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(as_text(name) for name in names)
    line = buffer.getvalue()
    return line.encode("ascii" if line.isascii() else "utf-8-sig")


def as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{text}"
    return text
