"""Watch someone's function as it runs, to see which numbers it uses, and whose equations."""

import inspect
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import numpy as np

from polestep.lab.base_parameters.terms import NamedNumber
from polestep.lab.check.reading.arguments import Values, members, names_gravity, numbers_among
from polestep.lab.check.reading.probing import PROBE_EFFORTS, PROBES
from polestep.lab.check.reading.signature import Signature
from polestep.lab.check.userfile import located
from polestep.simulation.plant import Plant

_LIBRARIES = {"numpy", "scipy", "sympy", "torch", "casadi", "polestep", *sys.stdlib_module_names}
# What a model of ours has: its answers, the parts that add up to one, and the rest.
_ANSWERS = {"accel", "equations", "inverse_dynamics", "linearize", "rollout", "step"}
_EVERY_PART = {"mass_matrix", "coriolis_matrix", "gravity_torque"}
_NO_ANSWERS = {*_EVERY_PART, "kinetic_energy", "potential_energy"}


class Usage(NamedTuple):
    """What a function works with."""

    used: list[NamedNumber]  # the constants that it reads or sets; a literal has the name ""
    in_file: list[NamedNumber]  # those, and all others that the file defines
    names: set[str]  # of all that it reads, sets or calls


def usage(signature: Signature, values: Values) -> Usage:
    """Call the function at a few states. A number that it has each time is a constant."""
    names: set[str] = set()
    seen: list[list[NamedNumber]] = []

    def watch(frame: FrameType, event: str) -> None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if event == "return" and package not in _LIBRARIES:
            names.update(frame.f_code.co_names, frame.f_locals)
            seen[-1] += _numbers_in(frame)

    for probe in (*PROBES, *np.negative(PROBES)):
        seen.append([])
        state, effort = probe[: 2 * signature.joints], np.multiply(PROBE_EFFORTS, probe[0])
        _watched(partial(signature.result, state, effort), watch)
    used = [number for number in dict.fromkeys(seen[0]) if all(number in each for each in seen)]
    function = signature.candidate.function
    arguments = {name: p.default for name, p in inspect.signature(function).parameters.items()}
    arguments.update({each.name: each.value for each in signature.arguments})
    in_file = list(used)
    for group in (arguments, dict(values), *values.values(), getattr(function, "__self__", None)):
        in_file += map(NamedNumber._make, members(group).items())
    return Usage(used, in_file, names)


def refuse_borrowed_answers(call: Callable[[], object], ours: type[Plant], path: Path) -> None:
    """Raise CannotRun if a call gets its answer from our own model, which would always agree."""
    our_files = {inspect.getfile(ours), inspect.getfile(Plant)}
    used = set()

    def watch(frame: FrameType, event: str) -> None:
        if frame.f_code.co_filename in our_files:
            used.add(frame.f_code.co_name)
        elif frame.f_code.co_filename == "<traced>":  # the file may have kept these from its start
            callers = {caller.f_code.co_name for caller, _ in traceback.walk_stack(frame)}
            if not callers & _NO_ANSWERS:
                used.add("equations")

    _watched(call, watch)
    if used & _ANSWERS or used >= _EVERY_PART:
        problem = "it takes its answer from polestep's own model, so it has no equations to judge"
        raise located(path, None, f"{problem}. Write them out")


def _watched(call: Callable[[], object], watch: Callable[[FrameType, str], None]) -> None:
    sys.setprofile(lambda frame, event, _: watch(frame, event))
    try:
        call()
    finally:
        sys.setprofile(None)


def _numbers_in(frame: FrameType) -> list[NamedNumber]:
    """Return a call's variables, the globals and members that its code names, and its literals."""
    code = frame.f_code
    variables = {name: frame.f_globals[name] for name in code.co_names if name in frame.f_globals}
    variables.update(frame.f_locals)
    # What is passed on as g need not be the file's g, as in helper(g=2 * g).
    passed_on = list(filter(names_gravity, code.co_varnames[: code.co_argcount]))
    pairs = [("" if n in passed_on else n, x) for n, x in numbers_among(variables).items()]
    for group in variables.values():
        for name, value in members(group).items():
            if name in code.co_names or name in code.co_consts:
                pairs.append((name, value))
    pairs += [("", literal) for literal in code.co_consts if isinstance(literal, float)]
    return [NamedNumber(name, value) for name, value in pairs]
