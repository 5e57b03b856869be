"""Find the ways in which someone's function can be called as equations of motion.

Names give hints, and trial calls decide. The result's rows that repeat an input show which numbers
of the state are velocities. The fit to a machine settles what is still open.
"""

import inspect
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from polestep.lab.check.errors import CannotRun
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    APPENDED,
    EFFORT,
    GLOBAL,
    STATE,
    STEP,
    TIME,
    UNKNOWN,
    Argument,
    Function,
    Values,
    constant_for,
    is_number,
    kind_of,
    needed_names,
)
from polestep.lab.check.reading.signature import Candidate, Layout, Signature
from polestep.lab.check.userfile import COUNTS, located
from polestep.numerics.arrays import Array

PROBES = (  # of which a state takes the first few numbers
    (0.31, -0.47, 0.73, 0.19, -0.61, 0.43, 0.89, -0.13),
    (-0.23, 0.59, -0.37, 0.83, 0.29, -0.71, 0.17, 0.53),
)
PROBE_EFFORTS = (0.11, -0.07, 0.05, 0.13)
USUAL_STEP = 0.01  # s, for a function that is given its step
SHORT_STEP = 1e-8  # s, over which any integrator's step is an Euler step
_MOST_SHAPED = 4  # arguments; a function with more takes plain numbers
_OPEN = (STATE, EFFORT, UNKNOWN)  # the roles that are still to be given a shape


class NoState(CannotRun):
    """The function's arguments cannot hold a state."""


class MisplacedRows(CannotRun):
    """The result repeats the velocities, but is not the rate of the state in the state's order."""


def signatures(candidate: Candidate, path: Path, values: Values, size: Size) -> list[Signature]:
    """Return the calls that work, the likeliest first, or raise the likeliest one's CannotRun."""
    if candidate.arguments:
        return [_probed(Signature(candidate, path, size.joints, candidate.arguments))]
    found, errors = [], []
    for arguments in _possible_arguments(candidate.function, values, size):
        try:
            found.append(_probed(Signature(candidate, path, size.joints, arguments)))
        except CannotRun as error:
            errors.append(error)
    if found:
        most = max(signature.count(STATE) for signature in found)
        return [signature for signature in found if signature.count(STATE) == most]
    if errors:
        raise errors[0]
    state = f"{COUNTS[size.joints]} positions and {COUNTS[size.joints]} velocities"
    if size.joints == 1:
        state = "a position and a velocity"
    raise NoState(f"{path.name}: {candidate.name} takes no state of {state}")


def _possible_arguments(
    function: Function, values: Values, size: Size
) -> Iterator[tuple[Argument, ...]]:
    """Yield each way to take the arguments as a state, efforts and constants."""
    names = needed_names(function)
    for constants in _possible_constants(names, values):
        arguments = []
        for name in names:
            if name in constants:
                arguments.append(constant_for(name, values))
            elif kind_of(name) == STEP:
                arguments.append(Argument(name, STEP, value=USUAL_STEP))
            else:
                arguments.append(Argument(name, kind_of(name)))
        for shaped in _shapes(arguments, size):
            with_roles = _with_roles(shaped, size.joints)
            if with_roles:
                yield from _with_efforts(function, with_roles, size)


def _possible_constants(names: list[str], values: Values) -> list[tuple[str, ...]]:
    """Return each choice of the unknown names that are constants. The first is seldom one."""
    first = next((name for name in names if kind_of(name) != TIME), "")
    unknown = [name for name in names if kind_of(name) == UNKNOWN]
    defined = [name for name in unknown if not constant_for(name, values).is_assumed]
    choices = [
        tuple(name for name in defined if name != first),
        tuple(name for name in unknown if name != first),
        tuple(defined),
        (),
    ]
    if any(kind_of(name) == EFFORT for name in names):  # so no unknown name need be the effort
        choices.insert(0, choices[1])
    return list(dict.fromkeys(choices))


def _shapes(arguments: list[Argument], size: Size) -> Iterator[list[Argument]]:
    """Yield each choice of shapes. Vectors are flat at first, and then columns."""
    open_ones = [argument for argument in arguments if argument.role in _OPEN]
    if len(open_ones) > _MOST_SHAPED:
        yield arguments
        return
    # A length of 0 stands for a plain number.
    usual_effort = size.motors if size.motors > 1 else 0
    of_effort = dict.fromkeys((usual_effort, 0, 1, size.joints, 2 * size.joints))
    of_state = dict.fromkeys((2 * size.joints, size.joints, 0, 1))
    choices = [of_effort if argument.role == EFFORT else of_state for argument in open_ones]
    for is_column in (False, True):
        for lengths in itertools.product(*choices):
            shapes = {}
            for argument, length in zip(open_ones, lengths, strict=True):
                if length:
                    shapes[argument.name] = (length, 1) if is_column else (length,)
            if shapes or not is_column:
                yield [each._replace(shape=shapes.get(each.name, ())) for each in arguments]


def _with_roles(arguments: list[Argument], joints: int) -> tuple[Argument, ...]:
    """Fill the state, and let the rest be efforts. Return nothing if these shapes do not fit."""
    open_ones = [argument for argument in arguments if argument.role in _OPEN]
    are_numbers = not any(argument.shape for argument in open_ones)
    whole = 2 * joints
    state: list[Argument] = []
    filled = 0
    for argument in sorted(open_ones, key=lambda argument: argument.role == EFFORT):
        # A lone `u` is the state, and so is the `u` of (a, b, u, v); the `u` of (θ, ω, u) is not.
        is_needed = argument.size == whole or len(open_ones) == whole
        if (argument.role != EFFORT or is_needed) and filled + argument.size <= whole:
            state.append(argument)
            filled += argument.size
    efforts = [argument for argument in open_ones if argument not in state]

    may_be_part = are_numbers and joints == 2 and filled >= 2  # as x and ẋ need not appear
    if (filled < whole and not may_be_part) or len({each.size for each in state}) > 1:
        return ()
    if sum(each.size for each in efforts) > joints or any(e.role == STATE for e in efforts):
        return ()
    roles = {each.name: STATE for each in state} | {each.name: EFFORT for each in efforts}
    return tuple(each._replace(role=roles.get(each.name, each.role)) for each in arguments)


def _with_efforts(
    function: Function, arguments: tuple[Argument, ...], size: Size
) -> Iterator[tuple[Argument, ...]]:
    """A function with no argument for the effort may read a global, or the end of its state."""
    if any(argument.role == EFFORT for argument in arguments):
        yield arguments
        return
    names = []
    if inspect.isfunction(function):
        for name in sorted(function.__code__.co_names):
            if kind_of(name) == EFFORT and is_number(function.__globals__.get(name)):
                names.append(name)
    yield (*arguments, *(Argument(name, EFFORT, source=GLOBAL) for name in names[: size.joints]))
    for argument in arguments:
        if argument.shape == (2 * size.joints,):
            for count in dict.fromkeys((size.motors or 1, 1)):
                yield (*arguments, Argument(argument.name, EFFORT, (count,), source=APPENDED))


def _probed(signature: Signature) -> Signature:
    """Call it, and see what kind of result it gives. Raises CannotRun."""
    joints = signature.joints
    states = np.array(PROBES)[:, : 2 * joints]
    results = np.array([signature.result(state, PROBE_EFFORTS) for state in states])
    if results.shape[1] == joints:
        return replace(signature, layouts=_possible_layouts(signature))
    layout = _layout(results, states)
    if layout:
        return replace(signature, layouts=(layout,), returns_rate=True)
    # Euler's step moves the positions by the old velocities, or else by the new ones.
    changes = results - states
    for velocities in (states, results):
        for change, velocity in itertools.product(changes[0], velocities[0]):
            step = change / velocity if velocity else 0.0
            layout = _layout(changes / step, velocities) if SHORT_STEP / 2 < step < 0.5 else None
            if layout:
                return replace(signature, layouts=(layout,), returns_rate=True, euler_step=step)

    problem = f"{signature.name} returns {2 * joints} numbers, but"
    repeats = _repeats(results, states)
    moved = [(row, place) for row, place in repeats if row != place]
    takes_one_vector = any(each.shape[:1] == (2 * joints,) for each in signature.arguments)
    if len(moved) == len(repeats) == joints and takes_one_vector:
        raise MisplacedRows(
            f"{signature.path.name}: {problem} a position's row does not hold that position's "
            "velocity"
        )
    raise located(signature.path, None, f"{problem} not the rate of the state or an Euler step")


def _repeats(rates: Array, states: Array) -> list[tuple[int, int]]:
    """Return each row of the rates that is a number of the state, with that number's place."""
    pairs = itertools.product(range(states.shape[1]), repeat=2)
    return [(i, j) for i, j in pairs if np.allclose(rates[:, i], states[:, j], rtol=1e-4, atol=0)]


def _layout(rates: Array, states: Array) -> Layout | None:
    """Return the layout under which each position's rate is its velocity, if there is one."""
    size = states.shape[1]
    for pairs in itertools.combinations(_repeats(rates, states), size // 2):
        positions, velocities = zip(*pairs, strict=True)
        if len({*positions, *velocities}) == size:
            return (*positions, *velocities)
    return None


def _possible_layouts(signature: Signature) -> tuple[Layout, ...]:
    """Return the layouts that a function may have if it returns only the accelerations."""
    joints = signature.joints
    places = range(2 * joints)
    positions_first = tuple(places)
    if signature.is_adapter and len(signature.arguments) == 3:  # (q, dq, u)
        return (positions_first,)
    layouts = [positions_first, (*places[::2], *places[1::2])]
    layouts += [(*layout[joints:], *layout[:joints]) for layout in layouts]  # velocities first
    takes_numbers = not any(each.shape for each in signature.arguments if each.role == STATE)
    if takes_numbers and joints == 2:
        layouts += [order for order in itertools.permutations(places) if order[0] < order[1]]
    return tuple(dict.fromkeys(layouts))
