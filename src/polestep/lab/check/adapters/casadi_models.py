"""Write adapters for a model in CasADi: a `Function`, or an expression with its symbols."""

import itertools
from collections.abc import Iterator
from typing import Any

from polestep.lab.check.adapters import call_text
from polestep.lab.check.adapters.call_text import STATE_HEADER, function_text
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import Values

CasadiObject = Any  # CasADi has no type hints


def casadi_adapters(values: Values, size: Size) -> Iterator[str]:
    """Yield the text of each adapter that may suit the CasADi objects among a file's values."""
    objects: dict[str, CasadiObject] = {}
    for name, value in values.items():
        if type(value).__module__.startswith("casadi") and not isinstance(value, type):
            objects[name] = value

    for name, function in objects.items():
        if hasattr(function, "n_in"):
            lengths = [function.numel_in(index) for index in range(function.n_in())]
            call = f"result = {name}({_arguments(lengths, size)})"
            yield function_text(STATE_HEADER, call, "return result.full()")
    yield from _for_expressions(objects, values, size)


def _for_expressions(objects: dict[str, CasadiObject], values: Values, size: Size) -> Iterator[str]:
    """Make a Function of each symbol for a state, symbol for an effort, and rate that suit."""
    states = []
    efforts = []
    rates = []
    for name, vector in objects.items():
        if not hasattr(vector, "is_valid_input"):
            continue
        is_a_symbol = vector.is_valid_input()
        if vector.numel() == 2 * size.joints and is_a_symbol:
            states.append(_seen_from_an_adapter(name))
        elif vector.numel() == 2 * size.joints:
            rates.append(_seen_from_an_adapter(name))
        elif vector.numel() == size.motors and is_a_symbol:
            efforts.append(_seen_from_an_adapter(name))

    casadi, import_statement = call_text.imported("casadi", "casadi", values)
    for state, effort, rate in itertools.product(states, efforts, rates):
        make = f"function = {casadi}.Function('rate', [{state}, {effort}], [{rate}])"
        call = f"return function(state, {_effort(size.motors, size)}).full()"
        yield function_text(STATE_HEADER, import_statement + make, call)


def _seen_from_an_adapter(name: str) -> str:
    """Inside an adapter, its own arguments hide the file's variables of the same names."""
    return f"globals()[{name!r}]" if name in ("state", "u") else name


def _arguments(lengths: list[int], size: Size) -> str:
    """Write the arguments of a Function whose inputs have these lengths."""
    joints = size.joints
    if lengths[:2] == [joints, joints]:
        return f"state[:{joints}], state[{joints}:], {_effort(lengths[-1], size)}"
    texts = ["state" if length == 2 * joints else _effort(length, size) for length in lengths]
    return ", ".join(texts)


def _effort(length: int, size: Size) -> str:
    return "u" if length == size.joints else call_text.motor_efforts(size)[0]
