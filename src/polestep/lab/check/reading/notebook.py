"""Read the code cells of a Jupyter notebook as one Python file."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from polestep.settings.errors import UserError
from polestep.settings.text_file import read_text

SUFFIX = ".ipynb"
_MOST_BYTES = 100_000_000  # of a notebook, with its pictures
# A cell that starts with any other %% is in another language, or is written to a file.
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")
_COMMAND = re.compile(r"(\s*)(%[%a-z]|![^=]|pip install|\w+ = [%!]|[\w.]+\?+$)")


class CodeLine(NamedTuple):
    """One line of Python, and where the notebook has it."""

    cell: int  # counted from 1, among the code cells
    number: int  # counted from 1, within the cell
    text: str


def code_lines(path: Path) -> list[CodeLine]:
    """Return the lines of all code cells in order, or raise UserError."""
    text = read_text(path, _MOST_BYTES)
    try:
        cells = json.loads(text)["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError):
        problem = "this is no notebook that can be read. Save it again from Jupyter"
        raise UserError(f"{path.name}: {problem}") from None
    lines = []
    for cell, source in enumerate(sources, start=1):
        if source.startswith("%%") and not source.startswith(_PYTHON_CELL_MAGICS):
            continue
        for number, line in enumerate(_without_commands(source), start=1):
            lines.append(CodeLine(cell, number, line))
    return lines


def _without_commands(source: str) -> list[str]:
    """Replace each line that is meant for Jupyter, such as `%matplotlib inline`, with `pass`."""
    lines = source.split("\n")
    if _is_python(source):  # then a line that starts with % continues an expression
        return lines
    for index, line in enumerate(lines):
        command = _COMMAND.match(line)
        if command:
            lines[index] = f"{command[1]}pass"
    return lines


def _is_python(source: str) -> bool:
    try:
        compile(source, "<cell>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True
