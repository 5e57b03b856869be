"""Find the equations of motion among the functions, methods and matrices of someone's file."""

import contextlib
import dis
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polestep.lab.check.errors import CannotRun
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    EFFORT,
    STATE,
    Argument,
    Function,
    Values,
    constant_for,
)
from polestep.lab.check.reading.feedback import without_its_controller
from polestep.lab.check.reading.probing import NoState, signatures
from polestep.lab.check.reading.sampled_function import effort_ranges, samplers
from polestep.lab.check.reading.signature import Candidate, Signature
from polestep.lab.check.reading.stepped_objects import is_a_step, steps_as_functions
from polestep.lab.check.userfile import ADAPTER, located, renew_time_limit
from polestep.settings.errors import suggest

Ways = list[Signature]  # in which one function can be called, the likeliest first

_LINEAR_MODEL = "A and B"
_USUAL_NAME = r"f|fun|func|.*(rhs|deriv|dyn|eom|eqs?\b|equation|acc|dd|ode|d.?dt|dot|rate|motion).*"
# A function that uses one of these runs or shows a simulation, so it is never called on a guess.
_HAS_EFFECTS = {
    *("solve_ivp", "odeint", "plot", "show", "savefig", "subplots", "figure", "FuncAnimation"),
    *("open", "input", "sleep", "exit", "save", "savetxt", "to_csv", "system", "remove", "unlink"),
}


def find_equations(path: Path, values: Values, wanted: str, size: Size) -> list[Ways]:
    """Return each function that may be the equations, the likeliest first.

    `wanted` names one, or is empty. Raises CannotRun if there is none.
    """
    adapter = values.get(ADAPTER)
    if is_an_adapter(adapter, wanted):
        assert callable(adapter)
        return [signatures(as_adapter(adapter, size), path, values, size)]
    functions = candidates(path, values, wanted, size)
    if wanted:
        found = [_ways_to_call(_named(wanted, functions, path), path, values, size)]
    else:
        found = _working(list(filter(may_be_tried, functions)), path, values, size)

    likeliest = found[0][0]
    sampler = samplers(likeliest)[0]
    if not sampler.efforts or sampler.has_position_feedback:
        open_loop = _ways_without_feedback(likeliest.candidate, path, values, size)
        if open_loop:
            found.insert(1, open_loop)
    return found


def is_an_adapter(function: object, wanted: str = "") -> bool:
    """Say whether a function has an adapter's arguments, and uses the function `wanted`, if any."""
    if not inspect.isfunction(function):
        return False
    has_its_form = list(inspect.signature(function).parameters) in (
        ["state", "u"],
        ["q", "dq", "u"],
    )
    uses_it = wanted.rpartition(".")[2] in ("", ADAPTER, *function.__code__.co_names)
    return has_its_form and uses_it


def as_adapter(function: Function, size: Size) -> Candidate:
    """Return an adapter with its arguments. Its u has a number for each joint."""
    *states, effort = inspect.signature(function).parameters
    arguments = [Argument(name, STATE, (2 * size.joints // len(states),)) for name in states]
    arguments.append(Argument(effort, EFFORT, (size.joints,)))
    return Candidate(ADAPTER, function, arguments=tuple(arguments))


def candidates(path: Path, values: Values, wanted: str, size: Size) -> list[Candidate]:
    """Return the file's functions and methods, and its linear model."""
    found = []
    for name, value in values.items():
        if isinstance(value, type):
            found += _methods_of_class(name, value, path, values)
        elif _is_an_environment(value) and not any(each is type(value) for each in values.values()):
            found += _methods(name, getattr(value, "unwrapped", value), f"{name}.unwrapped", path)
        elif callable(value) and (name == wanted or _is_written_near(value, path)):
            found.append(Candidate(name, value, expression=name))
    linear = _linear_model(values, 2 * size.joints)
    if linear:
        found.append(Candidate(_LINEAR_MODEL, linear))
    return found


def may_be_tried(candidate: Candidate) -> bool:
    """A function with a loop may be a long simulation, so it needs a name that speaks for it."""
    code = getattr(inspect.unwrap(candidate.function), "__code__", None)
    if code is None or _HAS_EFFECTS.intersection(code.co_names):
        return False
    jumps = (op for op in dis.get_instructions(code) if "JUMP" in op.opname)
    has_loop = any(jump.argval <= jump.offset for jump in jumps)
    return not has_loop or has_usual_name(candidate.name) or candidate.name.endswith(".step")


def has_usual_name(name: str) -> bool:
    """Say whether people give their equations of motion such a name."""
    plain = name.rpartition(".")[2].lower()
    return bool(re.fullmatch(_USUAL_NAME, plain)) and "inv" not in plain.replace("inverted", "")


def is_likely(signature: Signature) -> bool:
    """Say whether a function is the equations by more than the count of its results."""
    return signature.returns_rate or signature.is_adapter or has_usual_name(signature.name)


def _named(wanted: str, functions: list[Candidate], path: Path) -> Candidate:
    for candidate in functions:
        if candidate.is_named(wanted):
            return candidate
    advice = suggest(wanted, [candidate.name for candidate in functions])
    raise located(path, None, f"there is no function {wanted}; {advice}")


def _working(functions: list[Candidate], path: Path, values: Values, size: Size) -> list[Ways]:
    """Return those that take a state and give a result of the right size, the likeliest first."""
    found, errors = [], []
    for candidate in sorted(functions, key=lambda each: not has_usual_name(each.name)):
        try:
            found.append(_ways_to_call(candidate, path, values, size))
        except CannotRun as error:
            if has_usual_name(candidate.name) or not isinstance(error, NoState):
                errors.append((candidate.name, error))
    found.sort(key=lambda ways: _rank(ways[0]))
    if found and is_likely(found[0][0]):
        return found
    # A helper that happens to give two numbers must not hide a fault in the equations themselves.
    if errors and (has_usual_name(errors[0][0]) or not found):
        raise errors[0][1]
    if not found:
        problem = "there is no function of a state that gives its rate or the accelerations"
        raise located(path, None, problem)
    return found


def _ways_to_call(candidate: Candidate, path: Path, values: Values, size: Size) -> Ways:
    """Call it with a state. Failing that, it may step an object, or its controller may fail."""
    try:
        with candidate.tried():
            return signatures(candidate, path, values, size)
    except CannotRun:
        ways = _ways_to_step(candidate, path, values, size)
        ways = ways or _ways_without_feedback(candidate, path, values, size)
        if not ways:
            raise
        return ways


def _ways_without_feedback(candidate: Candidate, path: Path, values: Values, size: Size) -> Ways:
    """Return the ways to call a copy of the function that has no controller in it."""
    copy = without_its_controller(candidate)
    if copy is None:
        return []
    try:
        with candidate.tried():
            return signatures(copy, path, values, size)
    except CannotRun:
        return []


def _ways_to_step(method: Candidate, path: Path, values: Values, size: Size) -> Ways:
    """Return the ways to call an object's step, and first those in which an effort acts."""
    if not is_a_step(method.name.rpartition(".")[2]):
        return []
    renew_time_limit()
    ways: Ways = []
    with method.tried():
        for step in steps_as_functions(method, size):
            with contextlib.suppress(CannotRun):
                ways += signatures(step, path, values, size)
        return sorted(ways, key=lambda way: not effort_ranges(way))


def _rank(signature: Signature) -> tuple[bool, ...]:
    """Prefer the equations themselves to a step, a closed loop or a linearisation of them."""
    is_linear = bool(re.search(rf"(?<!non)(?<!non_)lin|{_LINEAR_MODEL}", signature.name))
    is_step = bool(signature.euler_step)
    has_effort = bool(signature.count(EFFORT))
    return not is_likely(signature), is_linear, is_step, not has_effort


def _is_written_near(function: object, path: Path) -> bool:
    """Take the functions of the file and of its neighbours, and those that SymPy wrote for it."""
    if not callable(function):
        return False
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
    return Path(file).parent == path.parent or file.startswith("<lambdify")


def _is_an_environment(value: object) -> bool:
    """Say whether an object, or a class, is one of Gymnasium's or is built on one."""
    cls = value if isinstance(value, type) else type(value)
    return hasattr(cls, "unwrapped") and hasattr(cls, "step")


def _methods_of_class(name: str, cls: type, path: Path, values: Values) -> list[Candidate]:
    """Use the file's own object of the class, or else make one."""
    is_own = any(_is_written_near(_plain(member), path) for member in vars(cls).values())
    if not is_own and not _is_an_environment(cls):
        return []
    for variable, value in values.items():
        if type(value) is cls:
            return list(_methods(name, value, variable, path))
    try:
        parameters = inspect.signature(cls).parameters.values()
        needed = [p.name for p in parameters if p.default is p.empty and "*" not in str(p)]
        constants = tuple(constant_for(each, values) for each in needed)
        owner = cls(**{constant.name: constant.value for constant in constants})
    except Exception:
        return []
    given = ", ".join(f"{each.name}={each.as_python(values)}" for each in constants)
    methods = _methods(name, owner, f"{name}({given})", path)
    return [method._replace(constants=constants) for method in methods]


def _methods(name: str, owner: object, expression: str, path: Path) -> Iterator[Candidate]:
    """Yield the methods that the user wrote, and an environment's step."""
    members: dict[str, object] = {}
    for cls in reversed(type(owner).__mro__):
        members.update(vars(cls))
    for method, member in members.items():
        is_special = method.startswith("__") and method != "__call__"
        is_step = method == "step" and _is_an_environment(owner)
        if not is_special and (is_step or _is_written_near(_plain(member), path)):
            yield Candidate(f"{name}.{method}", getattr(owner, method), f"{expression}.{method}")


def _plain(member: object) -> object:
    """Return the function inside a static method or a class method."""
    return getattr(member, "__func__", member)


def _linear_model(values: Values, states: int) -> Function | None:
    """Take the matrices A and B, or a state-space object of python-control or SciPy."""
    pairs = [(values.get("A"), values.get("B"))]
    pairs += [(getattr(v, "A", None), getattr(v, "B", None)) for v in values.values()]
    for given_A, given_B in pairs:
        with contextlib.suppress(TypeError, ValueError):
            A = np.array(given_A, float).reshape(states, states)
            B = np.array(given_B, float).reshape(states, -1)
            return lambda state, effort: A @ state + B @ effort
    return None
