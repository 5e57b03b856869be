"""Run `polestep check` on a file in this process, which is much quicker."""

import pytest

from polestep.cli.check import CHECKS
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging.judges import judge_for_rig, judge_for_urdf
from polestep.lab.check.machines.urdf import UrdfSpec
from polestep.lab.check.reporting.report import report
from polestep.lab.check.request import CheckRequest
from polestep.lab.check.running.user_file import load
from polestep.lab.check.running.user_function import UserFunction
from polestep.mechanism import Mechanism


def sweep(cases, fast):
    """Return the cases of a test, each marked slow unless it is in `fast`."""
    return [pytest.param(case, marks=() if case in fast else pytest.mark.slow) for case in cases]


def slow(*case):
    """Return one case of a test, marked slow."""
    return pytest.param(*case, marks=pytest.mark.slow)


def loaded(path):
    names, error = load(path)
    if error:
        raise error
    return names


def accel_in(spec, path):
    return UserFunction(spec, path, "accel", loaded(path)["accel"])


def check(rig, path, function="", zero="", swings=False):
    """Return the findings for a rig or a URDF, and their text on one line."""
    request = CheckRequest(path, function, zero, 60, swings)
    if rig in CHECKS:
        spec = CHECKS[rig]
        judge = judge_for_rig(spec.address)
    else:
        spec = UrdfSpec(Mechanism.from_urdf(rig))
        judge = judge_for_urdf(spec.model)
    found = judge(request, loaded(path))
    return found, " ".join(report(spec, found, path.name).split())


def outcome(rig, path, source, **options):
    """Save a file and check it. Return the command's exit code, and what it says."""
    path.write_text(source, encoding="utf-8")
    try:
        found, text = check(rig, path, **options)
    except CannotRun as error:
        return 2, str(error)
    return (0 if found.right else 1), text
