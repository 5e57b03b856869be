"""Watch someone's function as it runs, to see which names and which constants it uses."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import NamedTuple

import numpy as np

from polestep.lab.base_parameters.terms import NamedNumber
from polestep.lab.check.reading.arguments import Values, names_gravity, numbers_among, numbers_in
from polestep.lab.check.reading.probing import PROBE_EFFORTS, PROBES
from polestep.lab.check.reading.signature import Signature

_LIBRARIES = {"numpy", "scipy", "sympy", "torch", "casadi", "polestep", *sys.stdlib_module_names}


class Usage(NamedTuple):
    """What a function works with."""

    used: list[NamedNumber]  # the constants that it reads or sets; a literal has the name ""
    in_file: list[NamedNumber]  # those, and then all others that the file defines
    names: set[str]  # of everything that it reads, sets or calls


def find_usage(signature: Signature, values: Values) -> Usage:
    """Call the function at a few states. A number that it has each time is a constant."""
    names: set[str] = set()
    numbers_of_each_call: list[list[NamedNumber]] = []

    def note(frame: FrameType, event: str) -> None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if event == "return" and package not in _LIBRARIES:
            names.update(frame.f_code.co_names, frame.f_locals)
            numbers_of_each_call[-1] += _numbers_of_frame(frame)

    for probe in (*PROBES, *np.negative(PROBES)):
        numbers_of_each_call.append([])
        state = probe[: 2 * signature.joints]
        effort = np.multiply(PROBE_EFFORTS, probe[0])
        watch_call(partial(signature.result, state, effort), note)

    used = []
    for number in dict.fromkeys(numbers_of_each_call[0]):
        if all(number in numbers for numbers in numbers_of_each_call):
            used.append(number)
    return Usage(used, used + _numbers_of_file(signature, values), names)


def watch_call(call: Callable[[], object], note: Callable[[FrameType, str], None]) -> None:
    """Make a call. `note` gets the frame and the event whenever a function starts or ends."""
    sys.setprofile(lambda frame, event, _: note(frame, event))
    try:
        call()
    finally:
        sys.setprofile(None)


def _numbers_of_frame(frame: FrameType) -> list[NamedNumber]:
    """Return a call's variables, the globals and members that its code names, and its literals."""
    code = frame.f_code
    variables = {name: frame.f_globals[name] for name in code.co_names if name in frame.f_globals}
    variables.update(frame.f_locals)
    parameters = code.co_varnames[: code.co_argcount]

    found = []
    for name, value in numbers_among(variables).items():
        # What is passed on as g need not be the file's g, as in helper(g=2 * g).
        is_passed_on_as_g = name in parameters and names_gravity(name)
        found.append(NamedNumber("" if is_passed_on_as_g else name, value))
    for group in variables.values():
        for name, value in numbers_in(group).items():
            if name in code.co_names or name in code.co_consts:
                found.append(NamedNumber(name, value))
    for literal in code.co_consts:
        if isinstance(literal, float):
            found.append(NamedNumber("", literal))
    return found


def _numbers_of_file(signature: Signature, values: Values) -> list[NamedNumber]:
    """Return the numbers in the function's arguments, in the file, and in the file's objects."""
    function = signature.candidate.function
    parameters = inspect.signature(function).parameters
    arguments: dict[str, object] = {name: parameters[name].default for name in parameters}
    for argument in signature.arguments:
        arguments[argument.name] = argument.value
    owner = getattr(function, "__self__", None)

    found = []
    for group in (arguments, dict(values), *values.values(), owner):
        found += [NamedNumber(name, value) for name, value in numbers_in(group).items()]
    return found
