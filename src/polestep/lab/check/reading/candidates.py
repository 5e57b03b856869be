"""List the functions, methods and matrices of someone's file that may be equations of motion."""

import contextlib
import dis
import inspect
import re
from inspect import Parameter
from pathlib import Path

import numpy as np

from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    EFFORT,
    STATE,
    Argument,
    Function,
    Values,
    constant_for,
)
from polestep.lab.check.reading.signature import Candidate
from polestep.lab.check.running.user_file import ADAPTER

LINEAR_MODEL = "A and B"  # the name of a candidate that is made from those two matrices
_USUAL_NAME = r"f|fun|func|.*(rhs|deriv|dyn|eom|eqs?\b|equation|acc|dd|ode|d.?dt|dot|rate|motion).*"
_ADAPTER_ARGUMENTS = (["state", "u"], ["q", "dq", "u"])
# A function that uses one of these runs or shows a simulation, so it is never called on a guess.
_HAS_EFFECTS = {
    *("solve_ivp", "odeint", "plot", "show", "savefig", "subplots", "figure", "FuncAnimation"),
    *("open", "input", "sleep", "exit", "save", "savetxt", "to_csv", "system", "remove", "unlink"),
}


def candidates(path: Path, values: Values, wanted: str, size: Size) -> list[Candidate]:
    """Return the file's functions and methods, and its linear model.

    A function that was imported from a library is left out, unless its name is `wanted`.
    """
    found = []
    for name, value in values.items():
        if isinstance(value, type):
            found += _methods_of_class(name, value, path, values)
        elif _is_an_environment(value) and not _has_its_class(values, value):
            found += _methods(name, getattr(value, "unwrapped", value), f"{name}.unwrapped", path)
        elif callable(value) and (name == wanted or _is_written_by_the_user(value, path)):
            found.append(Candidate(name, value, expression=name))
    linear = _linear_model(values, 2 * size.joints)
    if linear is not None:
        found.append(Candidate(LINEAR_MODEL, linear))
    return found


def may_be_tried(candidate: Candidate) -> bool:
    """Return whether it is safe to call a function that the user has not named.

    One with a loop may be a long simulation, so it is tried only if its name is a usual one.
    """
    code = getattr(inspect.unwrap(candidate.function), "__code__", None)
    if code is None or _HAS_EFFECTS.intersection(code.co_names):
        return False
    jumps = [each for each in dis.get_instructions(code) if "JUMP" in each.opname]
    has_a_loop = any(jump.argval <= jump.offset for jump in jumps)
    return not has_a_loop or has_usual_name(candidate.name) or candidate.name.endswith(".step")


def has_usual_name(name: str) -> bool:
    """Return whether people give their equations of motion such a name."""
    plain = name.rpartition(".")[2].lower()
    is_inverse_dynamics = "inv" in plain.replace("inverted", "")
    return bool(re.fullmatch(_USUAL_NAME, plain)) and not is_inverse_dynamics


def is_an_adapter(function: object, wanted: str = "") -> bool:
    """Return whether a function has an adapter's arguments, and calls `wanted` if it is named."""
    if not inspect.isfunction(function):
        return False
    has_its_arguments = list(inspect.signature(function).parameters) in _ADAPTER_ARGUMENTS
    calls_it = wanted.rpartition(".")[2] in ("", ADAPTER, *function.__code__.co_names)
    return has_its_arguments and calls_it


def as_adapter(function: Function, size: Size) -> Candidate:
    """Return an adapter as a candidate with known arguments. Its u has a number for each joint."""
    *state_names, effort_name = inspect.signature(function).parameters
    length = 2 * size.joints // len(state_names)
    arguments = [Argument(name, STATE, (length,)) for name in state_names]
    arguments.append(Argument(effort_name, EFFORT, (size.joints,)))
    return Candidate(ADAPTER, function, arguments=tuple(arguments))


def _is_written_by_the_user(function: object, path: Path) -> bool:
    """Return whether a function is from the file, from one beside it, or from SymPy's lambdify."""
    if not callable(function):
        return False
    code = getattr(inspect.unwrap(function), "__code__", None)
    file = getattr(code, "co_filename", "")
    return Path(file).parent == path.parent or file.startswith("<lambdify")


def _is_an_environment(value: object) -> bool:
    """Return whether an object, or a class, is one of Gymnasium's or is built on one."""
    cls = value if isinstance(value, type) else type(value)
    return hasattr(cls, "unwrapped") and hasattr(cls, "step")


def _has_its_class(values: Values, instance: object) -> bool:
    return any(value is type(instance) for value in values.values())


def _methods_of_class(name: str, cls: type, path: Path, values: Values) -> list[Candidate]:
    """Return the methods of the file's own object of a class, or else those of a new object."""
    members = vars(cls).values()
    is_own = any(_is_written_by_the_user(_plain_function(member), path) for member in members)
    if not is_own and not _is_an_environment(cls):
        return []
    for variable, value in values.items():
        if type(value) is cls:
            return _methods(name, value, variable, path)

    try:
        parameters = inspect.signature(cls).parameters.values()
        constants = tuple(
            constant_for(each.name, values) for each in parameters if _is_needed(each)
        )
        owner = cls(**{constant.name: constant.value for constant in constants})
    except Exception:  # the user's constructor may raise anything
        return []
    given = ", ".join(f"{each.name}={each.as_python(values)}" for each in constants)
    methods = _methods(name, owner, f"{name}({given})", path)
    return [method._replace(constants=constants) for method in methods]


def _is_needed(parameter: Parameter) -> bool:
    is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return parameter.default is Parameter.empty and not is_variadic


def _methods(name: str, owner: object, expression: str, path: Path) -> list[Candidate]:
    """Return the methods that the user wrote, and an environment's step.

    `expression` is the Python that gives the object `owner` in the user's file.
    """
    members: dict[str, object] = {}
    for cls in reversed(type(owner).__mro__):
        members.update(vars(cls))
    found = []
    for method, member in members.items():
        if method.startswith("__") and method != "__call__":
            continue
        is_step = method == "step" and _is_an_environment(owner)
        if is_step or _is_written_by_the_user(_plain_function(member), path):
            function = getattr(owner, method)
            found.append(Candidate(f"{name}.{method}", function, f"{expression}.{method}"))
    return found


def _plain_function(member: object) -> object:
    """Return the function inside a static method or a class method, or else the member itself."""
    return getattr(member, "__func__", member)


def _linear_model(values: Values, state_size: int) -> Function | None:
    """Return A x + B u, from the matrices A and B or from a state-space object that has them."""
    pairs = [(values.get("A"), values.get("B"))]
    for value in values.values():
        pairs.append((getattr(value, "A", None), getattr(value, "B", None)))
    for given_A, given_B in pairs:
        with contextlib.suppress(TypeError, ValueError):
            A = np.array(given_A, float).reshape(state_size, state_size)
            B = np.array(given_B, float).reshape(state_size, -1)
            return lambda state, effort: A @ state + B @ effort
    return None
