"""Run `polestep check` on a file in this process, which is much quicker."""

from polestep.cli.check import CHECKS
from polestep.equations.process import CheckRequest, check_names
from polestep.equations.report import report
from polestep.equations.userfile import UserFunction, load


def loaded(path):
    names, error = load(path)
    if error:
        raise error
    return names


def accel_in(spec, path):
    return UserFunction(spec, path, "accel", loaded(path)["accel"])


def check(rig, path, function="", zero="", swings=False):
    """Return the findings, and their text on one line."""
    found = check_names(CHECKS[rig], CheckRequest(path, function, zero, 60, swings), loaded(path))
    return found, " ".join(report(CHECKS[rig], found, path.name).split())
