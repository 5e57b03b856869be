"""Guess which arguments of a function are its state, its efforts and its constants."""

import inspect
import itertools
from collections.abc import Iterator

from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    APPENDED,
    EFFORT,
    GLOBAL,
    STATE,
    STEP,
    TIME,
    UNKNOWN,
    USUAL_STEP,
    Argument,
    Function,
    Values,
    constant_for,
    is_number,
    kind_of,
    needed_names,
)

_MOST_SHAPED = 4  # arguments; a function with more takes plain numbers
_VARIABLE_ROLES = (STATE, EFFORT, UNKNOWN)  # those of an argument that has no fixed value
_PLAIN_NUMBER = 0  # in place of a vector's length


def possible_arguments(
    function: Function, values: Values, size: Size
) -> Iterator[tuple[Argument, ...]]:
    """Yield each way to take the arguments as a state, efforts and constants, likeliest first."""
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
        for shaped in _possible_shapes(arguments, size):
            with_roles = _with_roles(shaped, size.joints)
            if with_roles:
                yield from _possible_efforts(function, with_roles, size)


def _possible_constants(names: list[str], values: Values) -> list[tuple[str, ...]]:
    """Return each choice of the unknown names that may be constants.

    The first argument, apart from the time, is seldom a constant.
    """
    first = next((name for name in names if kind_of(name) != TIME), "")
    unknown = [name for name in names if kind_of(name) == UNKNOWN]
    defined = [name for name in unknown if not constant_for(name, values).is_assumed]
    later_unknown = tuple(name for name in unknown if name != first)
    later_defined = tuple(name for name in defined if name != first)
    choices = [later_defined, later_unknown, tuple(defined), ()]
    if any(kind_of(name) == EFFORT for name in names):  # so no unknown name need be the effort
        choices.insert(0, later_unknown)
    return list(dict.fromkeys(choices))


def _possible_shapes(arguments: list[Argument], size: Size) -> Iterator[list[Argument]]:
    """Yield the arguments with each choice of shapes. Vectors are flat at first, then columns."""
    variables = [argument for argument in arguments if argument.role in _VARIABLE_ROLES]
    if len(variables) > _MOST_SHAPED:
        yield arguments
        return
    usual_effort = size.motors if size.motors > 1 else _PLAIN_NUMBER
    effort_lengths = dict.fromkeys((usual_effort, _PLAIN_NUMBER, 1, size.joints, 2 * size.joints))
    state_lengths = dict.fromkeys((2 * size.joints, size.joints, _PLAIN_NUMBER, 1))
    choices = [effort_lengths if each.role == EFFORT else state_lengths for each in variables]
    for is_column in (False, True):
        for lengths in itertools.product(*choices):
            shapes = {}
            for argument, length in zip(variables, lengths, strict=True):
                if length != _PLAIN_NUMBER:
                    shapes[argument.name] = (length, 1) if is_column else (length,)
            if shapes or not is_column:
                yield [each._replace(shape=shapes.get(each.name, ())) for each in arguments]


def _with_roles(arguments: list[Argument], joints: int) -> tuple[Argument, ...]:
    """Fill the state, and let the rest be efforts. Return nothing if these shapes do not fit."""
    variables = [argument for argument in arguments if argument.role in _VARIABLE_ROLES]
    state_size = 2 * joints
    state: list[Argument] = []
    filled = 0
    for argument in sorted(variables, key=lambda argument: argument.role == EFFORT):
        # A lone `u` is the state, and so is the `u` of (a, b, u, v); the `u` of (θ, ω, u) is not.
        must_be_state = argument.size == state_size or len(variables) == state_size
        may_be_state = argument.role != EFFORT or must_be_state
        if may_be_state and filled + argument.size <= state_size:
            state.append(argument)
            filled += argument.size
    efforts = [argument for argument in variables if argument not in state]

    # A cart's x and ẋ appear in no equation, so a function of plain numbers may leave them out.
    are_numbers = not any(argument.shape for argument in variables)
    is_enough = filled == state_size or (are_numbers and joints == 2 and filled >= 2)
    has_equal_parts = len({each.size for each in state}) <= 1
    has_few_efforts = sum(each.size for each in efforts) <= joints
    is_state_left_over = any(each.role == STATE for each in efforts)
    if not (is_enough and has_equal_parts and has_few_efforts) or is_state_left_over:
        return ()
    roles = {each.name: STATE for each in state} | {each.name: EFFORT for each in efforts}
    return tuple(each._replace(role=roles.get(each.name, each.role)) for each in arguments)


def _possible_efforts(
    function: Function, arguments: tuple[Argument, ...], size: Size
) -> Iterator[tuple[Argument, ...]]:
    """A function with no argument for the effort may read a global, or the end of its state."""
    if any(argument.role == EFFORT for argument in arguments):
        yield arguments
        return

    global_efforts = []
    if inspect.isfunction(function):
        for name in sorted(function.__code__.co_names):
            if kind_of(name) == EFFORT and is_number(function.__globals__.get(name)):
                global_efforts.append(Argument(name, EFFORT, source=GLOBAL))
    yield (*arguments, *global_efforts[: size.joints])

    for argument in arguments:
        if argument.shape == (2 * size.joints,):
            for count in dict.fromkeys((max(size.motors, 1), 1)):
                yield (*arguments, Argument(argument.name, EFFORT, (count,), source=APPENDED))
