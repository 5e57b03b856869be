"""Write the three lines by which a user tells the check how to read a file.

These are only drafts. The check tries them, prints the best, and leaves the last word to the user.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from polestep.lab.check.adapters import call_text, matrices
from polestep.lab.check.adapters.call_text import OF_A_STATE, OF_JOINTS, function_text
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    STEP,
    Function,
    Values,
    is_number,
    kind_of,
    needed_names,
)
from polestep.lab.check.reading.find_equations import candidates, has_usual_name, may_be_tried
from polestep.lab.check.reading.probing import SHORT_STEP
from polestep.lab.check.reading.signature import Candidate
from polestep.lab.check.userfile import ADAPTER
from polestep.settings.text_file import read_text

MATLAB_SUFFIX = ".m"
_MOST_MATLAB_BYTES = 10_000_000


class Draft(NamedTuple):
    """An adapter that may suit a file."""

    text: str
    is_a_guess: bool = False  # so that it is offered only if its result bears it out


def advice(adapter: str, size: Size) -> str:
    """Return what to tell the user. With no adapter that runs, it has one to fill in."""
    if adapter:
        start = "If these three lines call your equations as you mean them, paste them"
    else:
        start = (
            "If check has not called your equations as you mean them, complete these three lines"
        )
        adapter = function_text(
            OF_JOINTS,
            f"# Positions, velocities and efforts: arrays of {size.joints}, in SI units.",
            "return ...  # the accelerations, from your own functions",
        )
    return f"{start} at the end of the file, and check it again:\n\n{adapter}"


def advice_for_matlab(path: Path, size: Size) -> str:
    """Return a Python file that calls the function of a MATLAB file, and what to do with it."""
    text = read_text(path, _MOST_MATLAB_BYTES)
    header = re.search(r"^\s*function\b[^(\n]*\(([^)]*)\)", text, re.MULTILINE)
    names = re.findall(r"\w+", header[1].replace("~", "t")) if header else ["t", "y", "u"]
    parts = call_text.parts_of_the_state(call_text.variables_among(names, {}), size.joints)
    effort = call_text.motor_efforts(size)[0]
    arguments = call_text.argument_texts(names, {}, parts, effort, wrap="{}.reshape(-1, 1)")
    adapter = function_text(OF_A_STATE, f"return octave.feval({str(path)!r}, {arguments})")
    return (
        f"{path.name}: check runs Python, which can call a MATLAB function through Octave. Install "
        "Octave and the package oct2py, save these three lines as a .py file, with your own "
        "constants if the function takes any, and check that with --timeout 30:\n\n"
        f"from oct2py import octave\n{adapter}"
    )


def define(draft: Draft, names: dict[str, object]) -> Function:
    """Return the function that a draft would define at the end of the file with these names."""
    defined: dict[str, Function] = {}
    exec(draft.text, names, defined)
    return defined[ADAPTER]


def drafts(path: Path, names: dict[str, object], wanted: str, size: Size) -> Iterator[Draft]:
    """Yield adapters that may suit the file, or its function `wanted`, the likeliest first."""
    functions = []
    for candidate in candidates(path, names, wanted, size):
        is_asked_for = candidate.is_named(wanted) if wanted else may_be_tried(candidate)
        if candidate.expression and is_asked_for:
            functions.append(candidate)
    functions.sort(key=lambda candidate: not has_usual_name(candidate.name))
    yield from map(Draft, matrices.drafts(functions, names, size))
    yield from _for_casadi(names, size)
    for candidate in functions:
        with candidate.tried():
            yield from _for_one_function(candidate, names, size)


def _for_one_function(candidate: Candidate, values: Values, size: Size) -> Iterator[Draft]:
    """Call it with arrays or with tensors, and return its result or a part of that."""
    names = needed_names(candidate.function)
    parts = call_text.parts_of_the_state(call_text.variables_among(names, values), size.joints)
    joints = size.joints
    results = ["result", "result[0]", f"result[:{joints}]", f"result[{joints}:]", "result[1::2]"]
    ways = list(itertools.product(["{}"], results))
    torch, importing = call_text.imported("torch", "torch", values)
    if not importing:
        tensors = [f"{torch}.tensor({{}})", f"{torch}.tensor({{}}).float()"]
        batches = [f"{tensor}[None]" for tensor in tensors]
        ways += itertools.product(tensors + batches, ["[part.tolist() for part in result]"])

    for (wrap, result), effort in itertools.product(ways, call_text.motor_efforts(size)):
        arguments = call_text.argument_texts(names, values, parts, effort, wrap)
        call = f"{candidate.expression}({arguments})"
        is_a_guess = result in results[1:] or not has_usual_name(candidate.name)
        yield Draft(function_text(OF_A_STATE, f"result = {call}", f"return {result}"), is_a_guess)
        for name, value in values.items():
            if result == "result" and kind_of(name) == STEP and is_number(value):
                shortened = f"global {name}; {name} = {SHORT_STEP}  # so that it is an Euler step"
                yield Draft(function_text(OF_A_STATE, shortened, f"return {call}"), True)


def _for_casadi(values: Values, size: Size) -> Iterator[Draft]:
    """Call a Function of CasADi, or make one of an expression and its symbols."""
    own: dict[str, Any] = {}  # CasADi has no types to check
    for name, value in values.items():
        if type(value).__module__.startswith("casadi") and not isinstance(value, type):
            own[name] = value
    casadi, importing = call_text.imported("casadi", "casadi", values)

    def arguments(counts: list[int]) -> str:
        if counts[:2] == [size.joints] * 2:
            return f"state[:{size.joints}], state[{size.joints}:], {effort(counts[-1])}"
        return ", ".join("state" if n == 2 * size.joints else effort(n) for n in counts)

    def effort(count: int) -> str:
        return "u" if count == size.joints else call_text.motor_efforts(size)[0]

    for name, function in own.items():
        if hasattr(function, "n_in"):
            counts = [function.numel_in(index) for index in range(function.n_in())]
            call = f"result = {name}({arguments(counts)})"
            yield Draft(function_text(OF_A_STATE, call, "return result.full()"), True)

    vectors = {name: each for name, each in own.items() if hasattr(each, "is_valid_input")}
    symbols = [name for name in vectors if vectors[name].is_valid_input()]
    states = [name for name in symbols if vectors[name].numel() == 2 * size.joints]
    efforts = [name for name in symbols if vectors[name].numel() == size.motors]
    rates = [n for n in vectors if n not in symbols and vectors[n].numel() == 2 * size.joints]
    for state, u, rate in itertools.product(states, efforts, rates):
        # Inside an adapter, its own arguments hide the file's symbols of the same names.
        x, u, rate = (f"globals()[{n!r}]" if n in ("state", "u") else n for n in (state, u, rate))
        made = f"{importing}function = {casadi}.Function('rate', [{x}, {u}], [{rate}])"
        called = f"return function(state, {effort(size.motors)}).full()"
        yield Draft(function_text(OF_A_STATE, made, called), True)
