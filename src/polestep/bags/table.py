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
    with saving(path) as draft, draft.open("wb") as file:
        file.write(_header(summary.columns))
        for start in range(0, len(summary.columns["time"]), _CSV_ROWS):
            block = np.column_stack(
                [c[start : start + _CSV_ROWS] for c in summary.columns.values()]
            )
            lines = (",".join(map(repr, row)) + "\n" for row in block.tolist())
            file.write("".join(lines).replace("nan", "").encode())


def _header(names: Iterable[str]) -> bytes:
    """Return it in UTF-8. Excel reads letters beyond ASCII only after a byte order mark."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(map(as_text, names))
    line = buffer.getvalue()
    return line.encode("ascii" if line.isascii() else "utf-8-sig")


def as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
