"""Tell the user which adapter to paste into their file."""

import re
from pathlib import Path

from polestep.lab.check.adapters import call_text
from polestep.lab.check.adapters.call_text import JOINTS_HEADER, STATE_HEADER, function_text
from polestep.lab.check.machines.spec import Size
from polestep.settings.text_file import read_text

MATLAB_SUFFIX = ".m"
_MOST_MATLAB_BYTES = 10_000_000
_MATLAB_HEADER = re.compile(r"^\s*function\b[^(\n]*\(([^)]*)\)", re.MULTILINE)


def adapter_advice(adapter: str, size: Size) -> str:
    """Return what to tell the user. If `adapter` is "", it has a blank one to fill in."""
    if adapter:
        start = "If these three lines call your equations as you mean them, paste them"
    else:
        start = (
            "If check has not called your equations as you mean them, complete these three lines"
        )
        adapter = function_text(
            JOINTS_HEADER,
            f"# Positions, velocities and efforts: arrays of {size.joints}, in SI units.",
            "return ...  # the accelerations, from your own functions",
        )
    return f"{start} at the end of the file, and check it again:\n\n{adapter}"


def matlab_advice(path: Path, size: Size) -> str:
    """Return a Python file that calls the function of a MATLAB file, and what to do with it."""
    header = _MATLAB_HEADER.search(read_text(path, _MOST_MATLAB_BYTES))
    names = ["t", "y", "u"]
    if header:
        names = re.findall(r"\w+", header[1].replace("~", "t"))  # an unused one is mostly the time
    parts = call_text.parts_of_the_state(call_text.variables_among(names, {}), size.joints)
    effort = call_text.motor_efforts(size)[0]
    arguments = call_text.argument_texts(names, {}, parts, effort, wrap="{}.reshape(-1, 1)")
    adapter = function_text(STATE_HEADER, f"return octave.feval({str(path)!r}, {arguments})")
    return (
        f"{path.name}: check runs Python, which can call a MATLAB function through Octave. Install "
        "Octave and the package oct2py, save these three lines as a .py file, with your own "
        "constants if the function takes any, and check that with --timeout 30:\n\n"
        f"from oct2py import octave\n{adapter}"
    )
