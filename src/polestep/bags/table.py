"""Write a summary's columns as CSV."""

from pathlib import Path

import numpy as np

from polestep.figures.summary import Summary

_CSV_ROWS = 10_000  # written at a time


def write_csv(summary: Summary, path: Path) -> None:
    """Write a row for each state. A value that was not recorded is an empty cell."""
    with path.open("w", encoding="ascii") as file:
        file.write(",".join(summary.columns) + "\n")
        for start in range(0, len(summary.columns["time"]), _CSV_ROWS):
            block = np.column_stack(
                [c[start : start + _CSV_ROWS] for c in summary.columns.values()]
            )
            lines = (",".join(map(repr, row)) + "\n" for row in block.tolist())
            file.write("".join(lines).replace("nan", ""))
