"""Find the ways in which someone's function can be called as equations of motion.

Names give hints, and trial calls decide. The result's rows that repeat an input show which numbers
of the state are velocities. `fitting.py` settles what is still open.
"""

import contextlib
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import Parameter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polestep.equations.arguments import (
    EFFORT,
    STATE,
    STEP,
    TIME,
    UNKNOWN,
    constant_for,
    is_number,
    kind_of,
)
from polestep.equations.trials import CannotRun
from polestep.equations.userfile import COUNTS, call_for_numbers
from polestep.numerics.arrays import Array, Vector

Layout = tuple[int, ...]  # where the state holds each position, and then each velocity

_PROBES = (  # of which a state takes the first few numbers
    (0.31, -0.47, 0.73, 0.19, -0.61, 0.43, 0.89, -0.13),
    (-0.23, 0.59, -0.37, 0.83, 0.29, -0.71, 0.17, 0.53),
)
_PROBE_EFFORTS = (0.11, -0.07, 0.05, 0.13)
_MOST_SHAPED = 4  # arguments; a function with more takes plain numbers
_ASSUMED_STEP = 0.01  # s


class Size(NamedTuple):
    """Of the machine whose equations are looked for."""

    joints: int
    motors: int


class Argument(NamedTuple):
    """One argument. A `shape` of () is a plain number."""

    name: str
    role: str  # STATE, EFFORT or TIME; anything else is a constant
    shape: tuple[int, ...] = ()
    value: Any = 0.0  # of a constant
    is_assumed: bool = False  # the file gives that constant no value
    is_global: bool = False  # an effort that the function reads from its module

    @property
    def size(self) -> int:
        """The count of its numbers."""
        return int(np.prod(self.shape))


class _Effort(float):
    """Serves a function that takes u, and one that takes u(t) or u(x)."""

    def __call__(self, *_: Any) -> float:
        return float(self)


class NoState(CannotRun):
    """The function's arguments cannot hold a state."""


class MisplacedRows(CannotRun):
    """The result repeats a velocity, but is not the rate of the state in the state's order."""


@dataclass(frozen=True)
class Signature:
    """One way to call a function. States and results are in the author's order."""

    name: str
    function: Callable[..., Any]
    path: Path
    joints: int
    arguments: tuple[Argument, ...]
    layouts: tuple[Layout, ...] = ()  # those that are still possible
    returns_rate: bool = False  # of the whole state, and not the accelerations alone
    euler_step: float = 0.0  # s, if it returns the next state

    def count(self, role: str) -> int:
        """Return how many numbers the state, or the effort, has."""
        return sum(argument.size for argument in self.arguments if argument.role == role)

    def values(self, state: Vector, effort: Vector) -> list[Any]:
        """Return the value of each argument."""
        sources = {STATE: iter(state), EFFORT: iter(effort)}
        values = []
        for argument in self.arguments:
            if argument.role not in sources:
                values.append(argument.value)
                continue
            numbers = [float(x) for x in itertools.islice(sources[argument.role], argument.size)]
            plain = _Effort if argument.role == EFFORT else float
            values.append(
                np.reshape(numbers, argument.shape) if argument.shape else plain(*numbers)
            )
        return values

    def result(self, state: Vector, effort: Vector) -> Array:
        """Return the function's numbers, or raise CannotRun."""

        def call() -> Any:
            in_order, by_name, in_module = [], {}, {}
            parameters = _parameters(self.function)
            for argument, value in zip(self.arguments, self.values(state, effort), strict=True):
                if argument.is_global:
                    in_module[argument.name] = value
                elif parameters[argument.name].kind is Parameter.POSITIONAL_ONLY:
                    in_order.append(value)
                else:
                    by_name[argument.name] = value
            with _globals_set(self.function, in_module):
                return self.function(*in_order, **by_name)

        return call_for_numbers(call, self.name, self.path, self.joints, or_rate=True)

    def accelerations(self, state: Vector, effort: Vector, layout: Layout) -> Array:
        """Return the accelerations."""
        result = self.result(state, effort)
        if self.euler_step:
            result = (result - state) / self.euler_step
        return result[list(layout[self.joints :])] if self.returns_rate else result


def signatures(
    name: str, function: Callable[..., Any], path: Path, values: Mapping[str, Any], size: Size
) -> list[Signature]:
    """Return the calls that work, the likeliest first, or raise the likeliest one's CannotRun."""
    found: list[Signature] = []
    errors: list[CannotRun] = []
    for arguments in _possible_arguments(function, values, size):
        try:
            found.append(_tried(Signature(name, function, path, size.joints, arguments)))
        except CannotRun as error:
            errors.append(error)
    if found:
        most = max(signature.count(STATE) for signature in found)
        return [signature for signature in found if signature.count(STATE) == most]
    problem = f"{name} takes no state of {_state_in_words(size.joints)}; see --template"
    no_state = NoState(f"{path.name}: {problem}")
    raise next((e for e in errors if isinstance(e, MisplacedRows)), [*errors, no_state][0])


@contextlib.contextmanager
def _globals_set(function: Any, values: Mapping[str, Any]) -> Iterator[None]:
    """Put the file's values back afterwards, since a guessed effort may be a constant after all."""
    names = function.__globals__ if values else {}
    before = {name: names[name] for name in values}
    names.update(values)
    try:
        yield
    finally:
        names.update(before)


def _state_in_words(joints: int) -> str:
    if joints == 1:
        return "a position and a velocity"
    return f"{COUNTS[joints]} positions and {COUNTS[joints]} velocities"


@functools.cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, Parameter]:
    return inspect.signature(function).parameters


def _possible_arguments(
    function: Callable[..., Any], values: Mapping[str, Any], size: Size
) -> Iterator[tuple[Argument, ...]]:
    """Take an unknown name for a constant first, and then for a part of the state or an effort."""
    variadic = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    needed = [
        Argument(parameter.name, kind_of(parameter.name))
        for parameter in _parameters(function).values()
        if parameter.kind not in variadic
        and (parameter.default is Parameter.empty or kind_of(parameter.name) == EFFORT)
    ]
    first = next((argument.name for argument in needed if argument.role != TIME), "")
    unknown = [argument.name for argument in needed if argument.role == UNKNOWN]
    defined = [name for name in unknown if constant_for(name, values)[1]]
    choices = [[name for name in names if name != first] for names in (defined, unknown)]
    for constants in dict.fromkeys(map(tuple, (*choices, defined, []))):
        arguments = [_with_value(argument, constants, values) for argument in needed]
        for shaped in _shapes(arguments, size):
            if with_roles := _with_roles(shaped, size.joints):
                yield with_roles + _global_efforts(function, with_roles)[: size.joints]


def _with_value(
    argument: Argument, constants: Sequence[str], values: Mapping[str, Any]
) -> Argument:
    if argument.role == STEP:
        return argument._replace(value=_ASSUMED_STEP)
    if argument.name not in constants:
        return argument
    value, is_given = constant_for(argument.name, values)
    return argument._replace(role="constant", value=value, is_assumed=not is_given)


def _shapes(arguments: list[Argument], machine: Size) -> Iterator[list[Argument]]:
    """Yield each choice of shapes. Vectors are flat at first, and then columns."""
    open_ones = [argument for argument in arguments if argument.role in (STATE, EFFORT, UNKNOWN)]
    joints, motors = machine
    of_state = tuple(dict.fromkeys((2 * joints, joints, 0, 1)))
    of_effort = tuple(dict.fromkeys((motors if motors > 1 else 0, 0, 1, joints, 2 * joints)))
    sizes = [of_effort if argument.role == EFFORT else of_state for argument in open_ones]
    if len(open_ones) > _MOST_SHAPED:
        sizes = [(0,)] * len(open_ones)
    for tail in ((), (1,)):
        for chosen in itertools.product(*sizes):
            if any(chosen) or not tail:
                size_of = {a.name: size for a, size in zip(open_ones, chosen, strict=True) if size}
                yield [
                    a._replace(shape=(size_of[a.name], *tail)) if a.name in size_of else a
                    for a in arguments
                ]


def _with_roles(arguments: list[Argument], joints: int) -> tuple[Argument, ...]:
    """Fill the state, and let the rest be efforts. Return nothing if these shapes do not fit."""
    open_ones = [argument for argument in arguments if argument.role in (STATE, EFFORT, UNKNOWN)]
    plain_numbers = all(not argument.shape for argument in open_ones)
    whole = 2 * joints
    room = min(whole, len(open_ones)) if plain_numbers else whole
    state: list[Argument] = []
    for argument in sorted(open_ones, key=lambda argument: argument.role == EFFORT):
        # A lone `u` is the state, and so is the `u` of (a, b, u, v); the `u` of (θ, ω, u) is not.
        is_needed = argument.size == whole or len(open_ones) == room == whole
        may_be_state = argument.role != EFFORT or is_needed
        if may_be_state and argument.size <= room - sum(taken.size for taken in state):
            state.append(argument)
    efforts = [argument for argument in open_ones if argument not in state]
    may_be_part = plain_numbers and joints == 2 and len(state) >= 2  # as x and ẋ need not appear
    is_whole = sum(taken.size for taken in state) == whole or may_be_part
    if not is_whole or len({taken.size for taken in state}) > 1:
        return ()
    if sum(effort.size for effort in efforts) > joints or any(e.role == STATE for e in efforts):
        return ()
    roles = {a.name: STATE for a in state} | {a.name: EFFORT for a in efforts}
    return tuple(a._replace(role=roles.get(a.name, a.role)) for a in arguments)


def _global_efforts(function: Any, arguments: Sequence[Argument]) -> tuple[Argument, ...]:
    """A script often sets `F = 0` beside its masses, and reads that in the function."""
    if any(argument.role == EFFORT for argument in arguments) or not inspect.isfunction(function):
        return ()
    names = [
        name
        for name in function.__code__.co_names
        if kind_of(name) == EFFORT and is_number(function.__globals__.get(name))
    ]
    return tuple(Argument(name, EFFORT, is_global=True) for name in sorted(names))


def _tried(signature: Signature) -> Signature:
    """Call it, and see what kind of result it gives. Raises CannotRun."""
    joints, states = signature.joints, np.array(_PROBES)[:, : 2 * signature.joints]
    results = np.array([signature.result(state, _PROBE_EFFORTS) for state in states])
    if results.shape[1] == joints:
        return replace(signature, layouts=_possible_layouts(joints, signature.count(STATE)))
    if layout := _layout(results, states):
        return replace(signature, layouts=(layout,), returns_rate=True)
    for velocities in (states, results):  # Euler's step takes the old ones, or else the new ones
        moving = velocities[0][velocities[0] != 0]
        for step in ((results - states)[0, :, None] / moving).flat:
            if 1e-5 < step < 0.5 and (layout := _layout((results - states) / step, velocities)):
                return replace(signature, layouts=(layout,), returns_rate=True, euler_step=step)
    problem = f"{signature.path.name}: {signature.name} returns {2 * joints} numbers, but"
    if _repeats(results, states):
        raise MisplacedRows(f"{problem} a position's row does not hold that position's velocity")
    raise CannotRun(f"{problem} none of them repeats a velocity, as the rate of a state does")


def _repeats(rates: Array, states: Array) -> list[tuple[int, int]]:
    """Return each row of the rates that is a number of the state, with that number's place."""
    pairs = itertools.product(range(states.shape[1]), repeat=2)
    return [(i, j) for i, j in pairs if np.allclose(rates[:, i], states[:, j], rtol=1e-4, atol=0)]


def _layout(rates: Array, states: Array) -> Layout | None:
    size = states.shape[1]
    for pairs in itertools.combinations(_repeats(rates, states), size // 2):
        positions, velocities = zip(*pairs, strict=True)
        if len({*positions, *velocities}) == size:
            return (*positions, *velocities)
    return None


def _possible_layouts(joints: int, numbers_taken: int) -> tuple[Layout, ...]:
    """Return the usual ones first. A function that takes only a part of the state may have any."""
    places = range(2 * joints)
    halves = [(places[:joints], places[joints:]), (places[::2], places[1::2])]
    usual = [(*q, *v) for q, v in halves] + [(*q, *v) for v, q in halves]
    is_part = numbers_taken < len(places)
    others = (
        [order for order in itertools.permutations(places) if order[0] < order[1]]
        if is_part
        else []
    )
    return tuple(dict.fromkeys([*usual, *others]))
