"""Write the files of a command that has already printed its results."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from polestep.settings.errors import UserError, listing, printable


def write_outputs(writers: Mapping[Path, Callable[[Path], None]]) -> None:
    """Call each writer with its path, and print which files were written.

    Raises:
        UserError: Some file could not be written. All the others have been tried first.
    """
    sys.stdout.flush()
    written = []
    problems = []
    for path, write in writers.items():
        try:
            write(path)
            written.append(path)
        except UserError as error:
            problems.append(str(error))
    if written:
        print(printable(f"Wrote {listing(written)}"))
    if problems:
        raise UserError("\n".join(problems))
