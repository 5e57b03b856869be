"""What the command asks of the process that runs the user's file."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from polestep.lab.check.reporting.report import Findings


class CheckRequest(NamedTuple):
    """What to check, and how."""

    path: Path  # absolute
    function: str  # its name, or empty to search for it
    zero: str  # as `--zero` states it, or empty to accept any zero
    timeout: float  # s, for each call
    swings: bool  # whether to simulate free swings, for the energy plot


# Judges a file that has been run, given the names that it defines.
Judge = Callable[[CheckRequest, dict[str, object]], Findings]
