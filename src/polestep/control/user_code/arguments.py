"""Work out what a user's function or class wants to be given, from the names of its arguments."""

import inspect
from collections.abc import Callable, Collection, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

from polestep.settings.errors import UserError, suggest


class Arguments(NamedTuple):
    """The names of the values to pass."""

    in_order: list[str]
    by_name: list[str]


def wanted_arguments(
    function: Callable[..., Any], usual: Sequence[str], extras: Collection[str]
) -> Arguments:
    """Match a signature, or raise UserError.

    An argument that has the name of a `usual` or an extra value gets that value. Those with other
    names get the remaining usual values in turn, as `def control(x, time)` does.
    """
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # compiled, with no signature to read
        return Arguments(list(usual), [])
    known, names = [*usual, *extras], [parameter.name for parameter in parameters]
    remaining = [name for name in usual if name not in names]
    arguments, has_skipped = Arguments([], []), False
    for parameter in parameters:
        by_name = has_skipped or parameter.kind is Parameter.KEYWORD_ONLY
        if parameter.kind is Parameter.VAR_POSITIONAL:
            arguments.in_order.extend([] if has_skipped else remaining)
        elif parameter.name in known:
            (arguments.by_name if by_name else arguments.in_order).append(parameter.name)
        elif parameter.default is not Parameter.empty or parameter.kind is Parameter.VAR_KEYWORD:
            has_skipped = True
        elif remaining and not by_name:
            arguments.in_order.append(remaining.pop(0))
        else:
            advice = suggest(parameter.name, known)
            raise UserError(f"nothing is given to the argument {parameter.name}; {advice}")
    return arguments
