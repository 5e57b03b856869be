"""Draft the adapters that may suit a file.

The check tries each draft and prints the best. The user decides whether to paste it.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from polestep.lab.check.adapters import call_text
from polestep.lab.check.adapters.call_text import STATE_HEADER, function_text
from polestep.lab.check.adapters.casadi_models import casadi_adapters
from polestep.lab.check.adapters.matrices import matrix_adapters
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    SHORT_STEP,
    STEP,
    Function,
    Values,
    is_number,
    kind_of,
    needed_names,
)
from polestep.lab.check.reading.candidates import candidates, has_usual_name, may_be_tried
from polestep.lab.check.reading.signature import Candidate
from polestep.lab.check.running.user_file import ADAPTER

_WHOLE_RESULT = "result"


class Draft(NamedTuple):
    """An adapter that may suit a file."""

    text: str
    is_a_guess: bool = False  # then it is offered only if it is right, or returns a state's rate


class _CallStyle(NamedTuple):
    """How an adapter passes its arrays to a function, and what it returns."""

    wrap: str  # a format for each argument
    returned: str  # Python in `result`
    is_a_guess: bool = False


def draft_adapters(
    path: Path, names: dict[str, object], wanted: str, size: Size
) -> Iterator[Draft]:
    """Yield adapters that may suit the file, or its function `wanted`, the likeliest first."""
    functions = []
    for candidate in candidates(path, names, wanted, size):
        is_asked_for = candidate.is_named(wanted) if wanted else may_be_tried(candidate)
        if candidate.expression and is_asked_for:
            functions.append(candidate)
    functions.sort(key=lambda candidate: not has_usual_name(candidate.name))

    for text in matrix_adapters(functions, names, size):
        yield Draft(text)
    for text in casadi_adapters(names, size):
        yield Draft(text, is_a_guess=True)
    for candidate in functions:
        with candidate.side_effects_undone():
            yield from _for_one_function(candidate, names, size)


def define_adapter(draft: Draft, names: dict[str, object]) -> Function:
    """Return the function that a draft would define at the end of the file with these names."""
    defined: dict[str, Function] = {}
    exec(draft.text, names, defined)
    return defined[ADAPTER]


def _for_one_function(candidate: Candidate, values: Values, size: Size) -> Iterator[Draft]:
    """Call it with arrays or with tensors, and return its result or a part of that."""
    names = needed_names(candidate.function)
    parts = call_text.parts_of_the_state(call_text.variables_among(names, values), size.joints)
    styles = _call_styles(values, size.joints)
    for style, effort in itertools.product(styles, call_text.motor_efforts(size)):
        arguments = call_text.argument_texts(names, values, parts, effort, style.wrap)
        call = f"{candidate.expression}({arguments})"
        text = function_text(STATE_HEADER, f"result = {call}", f"return {style.returned}")
        yield Draft(text, is_a_guess=style.is_a_guess or not has_usual_name(candidate.name))
        if style.returned == _WHOLE_RESULT:
            yield from _with_a_short_step(call, values)


def _call_styles(values: Values, joints: int) -> list[_CallStyle]:
    styles = [_CallStyle("{}", _WHOLE_RESULT)]
    for part in ("[0]", f"[:{joints}]", f"[{joints}:]", "[1::2]"):
        styles.append(_CallStyle("{}", f"result{part}", is_a_guess=True))

    torch, import_statement = call_text.imported("torch", "torch", values)
    file_uses_torch = not import_statement
    if file_uses_torch:
        tensors = [f"{torch}.tensor({{}})", f"{torch}.tensor({{}}).float()"]
        batches = [f"{tensor}[None]" for tensor in tensors]
        for wrap in tensors + batches:
            styles.append(_CallStyle(wrap, "[part.tolist() for part in result]"))
    return styles


def _with_a_short_step(call: str, values: Values) -> Iterator[Draft]:
    """Yield an adapter for each global that may be the time step of the function's integrator."""
    for name, value in values.items():
        if kind_of(name) == STEP and is_number(value):
            shortened = f"global {name}; {name} = {SHORT_STEP}  # so that it is an Euler step"
            yield Draft(function_text(STATE_HEADER, shortened, f"return {call}"), is_a_guess=True)
