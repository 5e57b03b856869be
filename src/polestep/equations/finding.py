"""Find the equations of motion among the functions, methods and matrices of someone's file."""

import contextlib
import dis
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polestep.equations.arguments import EFFORT
from polestep.equations.signature import NoState, Signature, Size, signatures
from polestep.equations.trials import CannotRun
from polestep.equations.userfile import located
from polestep.errors import suggest
from polestep.usercode.loading import MODULE_PREFIX

Function = Callable[..., Any]

_USUAL_NAME = r"f|fun|func|.*(rhs|deriv|dyn|eom|eqs?\b|equation|acc|dd|ode|d.?dt|dot|rate|motion).*"
# A function that uses one of these runs or shows a simulation, so it is never called on a guess.
_HAS_EFFECTS = {
    *("solve_ivp", "odeint", "plot", "show", "savefig", "subplots", "figure", "FuncAnimation"),
    *("open", "input", "sleep", "exit", "save", "savetxt", "to_csv", "system", "remove", "unlink"),
}


def find_equations(
    path: Path, values: Mapping[str, Any], wanted: str, size: Size
) -> list[list[Signature]]:
    """Return the ways to call each function that may be the equations, the likeliest first.

    `wanted` names one, or is empty. Raises CannotRun if there is none.
    """
    functions = dict(_functions(path, values, wanted))
    if linear := _linear_model(values, 2 * size.joints):
        functions["A and B"] = linear
    if wanted:
        named = [name for name in functions if wanted in (name, name.partition(".")[2])]
        if not named:
            raise located(
                path, None, f"there is no function {wanted}; {suggest(wanted, functions)}"
            )
        return [signatures(named[0], functions[named[0]], path, values, size)]
    found, errors = [], []
    for name in sorted(functions, key=lambda name: not has_usual_name(name)):
        if _may_be_tried(name, functions[name]):
            try:
                found.append(signatures(name, functions[name], path, values, size))
            except CannotRun as error:
                if has_usual_name(name) or not isinstance(error, NoState):
                    errors.append((name, error))
    found.sort(key=lambda ways: _doubts(ways[0]))
    # A helper that happens to give two numbers must not hide a fault in the equations themselves.
    if (
        errors
        and not (found and is_likely(found[0][0]))
        and (has_usual_name(errors[0][0]) or not found)
    ):
        raise errors[0][1]
    if not found:
        problem = "there is no function of a state that gives its rate or the accelerations"
        raise located(path, None, f"{problem}. Name one as {path.name}:FUNCTION, or see --template")
    return found


def has_usual_name(name: str) -> bool:
    """Say whether people give their equations of motion such a name."""
    return bool(re.fullmatch(_USUAL_NAME, name.rpartition(".")[2].lower()))


def is_likely(signature: Signature) -> bool:
    """Say whether a function is the equations by more than the count of its results."""
    return signature.returns_rate or has_usual_name(signature.name)


def _doubts(signature: Signature) -> tuple[bool, ...]:
    """Prefer the equations themselves to a step, a closed loop or a linearisation of them."""
    is_linear = bool(re.search(r"(?<!non)(?<!non_)lin|A and B", signature.name))
    is_step, has_effort = bool(signature.euler_step), bool(signature.count(EFFORT))
    return not is_likely(signature), is_linear, is_step, not has_effort


def _functions(
    path: Path, values: Mapping[str, Any], wanted: str
) -> Iterator[tuple[str, Function]]:
    for name, value in values.items():
        if isinstance(value, type) and value.__module__.startswith(MODULE_PREFIX):
            yield from _methods(name, value, values)
        elif callable(value) and (name == wanted or _is_written_near(value, path)):
            yield name, value


def _is_written_near(function: Any, path: Path) -> bool:
    """Take the functions of the file and of its neighbours, and those that SymPy wrote for it."""
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
    return Path(file).parent == path.parent or file.startswith("<lambdify")


def _methods(name: str, cls: type, values: Mapping[str, Any]) -> Iterator[tuple[str, Function]]:
    """Use the file's own object of the class, or else make one with the defaults."""
    with contextlib.suppress(Exception):
        instance = next((value for value in values.values() if type(value) is cls), None)
        instance = cls() if instance is None else instance
        for method, member in vars(cls).items():
            is_method = inspect.isfunction(member) or isinstance(member, staticmethod | classmethod)
            if is_method and (method == "__call__" or not method.startswith("__")):
                yield f"{name}.{method}", getattr(instance, method)


def _linear_model(values: Mapping[str, Any], states: int) -> Function | None:
    """Take the matrices A and B, or a state-space object of python-control or SciPy."""
    pairs = [(values.get("A"), values.get("B"))]
    pairs += [(getattr(v, "A", None), getattr(v, "B", None)) for v in values.values()]
    for given_A, given_B in pairs:
        with contextlib.suppress(TypeError, ValueError):
            A = np.array(given_A, float).reshape(states, states)
            B = np.array(given_B, float).reshape(states, -1)
            return lambda state, effort: A @ state + B @ effort
    return None


def _may_be_tried(name: str, function: Function) -> bool:
    """A function with a loop may be a long simulation, so it needs a name that speaks for it."""
    if not (code := getattr(inspect.unwrap(function), "__code__", None)):
        return False
    jumps = (op for op in dis.get_instructions(code) if "JUMP" in op.opname)
    has_loop = any(jump.argval <= jump.offset for jump in jumps)
    return not _HAS_EFFECTS & set(code.co_names) and (has_usual_name(name) or not has_loop)
