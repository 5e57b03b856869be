"""Turn arithmetic that is spread over loops and calls into one flat Python function.

The function is run once on `Traced` numbers, which note each operation and do none. The notes are
then written out as source and compiled. The result does the same operations in the same order, so
it gives the same floats, but it spends no time on calls, loops and tuples.
"""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

_LONGEST_LINE = 400  # characters, so that Python's parser meets no deep nesting


def _operation(pattern: str) -> Callable[..., "Traced"]:
    return lambda *operands: Traced(pattern, *operands)


class Traced:
    """A number that is not known yet: a pattern of source, and the operands that fill it in."""

    def __init__(self, pattern: str, *operands: Any) -> None:
        if not all(isinstance(operand, Traced | numbers.Real) for operand in operands):
            raise TypeError("only plain numbers can be traced")
        self.pattern, self.operands = pattern, operands

    __add__, __radd__ = _operation("({0} + {1})"), _operation("({1} + {0})")
    __sub__, __rsub__ = _operation("({0} - {1})"), _operation("({1} - {0})")
    __mul__, __rmul__ = _operation("({0} * {1})"), _operation("({1} * {0})")
    __truediv__, __rtruediv__ = _operation("({0} / {1})"), _operation("({1} / {0})")
    __neg__, __abs__ = _operation("(-{0})"), _operation("abs({0})")
    __pow__ = _operation("({0} ** {1})")

    def __bool__(self) -> bool:
        raise TypeError("a branch cannot be traced")

    def __eq__(self, _: object) -> bool:
        raise TypeError("a comparison cannot be traced")


sin, cos = _operation("sin({0})"), _operation("cos({0})")


def flattened(function: Callable[..., Sequence[Any]], *sizes: int | None) -> Callable[..., Any]:
    """Return a function with the same results, for floats.

    `sizes` has the length of each argument, or None for a number. `function` must use this module's
    `sin` and `cos`. If it does anything but arithmetic, this raises what that raises.
    """
    lines, arguments = [], list[Any]()
    for index, size in enumerate(sizes):
        if size is None:
            arguments.append(Traced(f"x{index}"))
        else:
            arguments.append([Traced(f"x{index}_{k}") for k in range(size)])
            lines.append(f"[{', '.join(item.pattern for item in arguments[-1])}] = x{index}")
    results = function(*arguments)
    lines += _statements(Traced(f"({'{}, ' * len(results)})", *results))
    header = f"def flat({', '.join(f'x{index}' for index in range(len(sizes)))}):"
    names: dict[str, Any] = {"sin": math.sin, "cos": math.cos, "inf": math.inf, "nan": math.nan}
    exec("\n    ".join([header, *lines]), names)
    flat: Callable[..., Any] = names["flat"]
    return flat


def _statements(result: Traced) -> list[str]:
    """Return source that returns the result. A value that is used twice gets a variable."""
    in_order, uses = _operands_first(result)
    lines, source = list[str](), dict[int, str]()
    for value in in_order:
        operands = (source.get(id(x)) or f"({float(x)!r})" for x in value.operands)
        source[id(value)] = text = value.pattern.format(*operands)
        if value.operands and (uses[id(value)] > 1 or len(text) > _LONGEST_LINE):
            source[id(value)] = f"v{len(lines)}"
            lines.append(f"v{len(lines)} = {text}")
    return [*lines, f"return {source[id(result)]}"]


def _operands_first(result: Traced) -> tuple[list[Traced], Counter[int]]:
    """Return each value that the result needs, after its own operands, and its count of uses."""
    in_order, uses, stack = [], Counter[int](), [(result, iter(result.operands))]
    while stack:
        value, operands = stack[-1]
        for operand in operands:
            uses[id(operand)] += 1
            if isinstance(operand, Traced) and uses[id(operand)] == 1:
                stack.append((operand, iter(operand.operands)))
                break
        else:
            in_order.append(value)
            stack.pop()
    return in_order, uses
