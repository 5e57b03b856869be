"""Turn arithmetic that is spread over loops and calls into one flat Python function.

The function is run once on `Traced` numbers, which note each operation and do none. The notes are
then written out as source and compiled. The result does the same operations in the same order, so
it gives the same floats, but it spends no time on calls, loops, tuples and repeated operations.
"""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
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


class Program:
    """The arithmetic of a function, as compiled source.

    `sizes` has the length of each argument, or None for a number. `function` must use this module's
    `sin` and `cos`. If it does anything but arithmetic, this raises what that raises.
    """

    def __init__(self, function: Callable[..., Sequence[Any]], sizes: Sequence[int | None]) -> None:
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
        self._code = compile("\n    ".join([header, *lines]), "<traced>", "exec")

    def with_functions(self, sin: Any = math.sin, cos: Any = math.cos) -> Callable[..., Any]:
        """Return a function with the same results. With numpy's sin and cos it takes arrays."""
        names: dict[str, Any] = {"sin": sin, "cos": cos, "inf": math.inf, "nan": math.nan}
        exec(self._code, names)
        flat: Callable[..., Any] = names["flat"]
        return flat


def flattened(function: Callable[..., Sequence[Any]], *sizes: int | None) -> Callable[..., Any]:
    """Return the `Program` of a function, for floats."""
    return Program(function, sizes).with_functions()


def with_equations(
    function: Callable[..., Sequence[Any]],
    equations: Callable[[Any, Any], Any],
    *sizes: int | None,
    functions: tuple[Any, Any] = (math.sin, math.cos),
) -> Callable[..., Any]:
    """Return `function` with `equations(*functions)` as its first argument.

    Equations that are plain arithmetic are written into it, which is faster.
    """
    try:
        return Program(partial(function, equations(sin, cos)), sizes).with_functions(*functions)
    except Exception:  # they branch, or call a library
        return partial(function, equations(*functions))


def _statements(result: Traced) -> list[str]:
    """Return source that returns the result. A value that is used twice gets a variable."""
    steps = _distinct_steps(result)
    uses = Counter(operand for _, *operands in steps for operand in operands)
    lines, source = list[str](), list[str]()
    for index, (pattern, *operands) in enumerate(steps):
        text = pattern.format(*(source[x] if isinstance(x, int) else x for x in operands))
        if operands and (uses[index] > 1 or len(text) > _LONGEST_LINE):
            lines.append(f"v{len(lines)} = {text}")
            text = f"v{len(lines) - 1}"
        source.append(text)
    return [*lines, f"return {source[-1]}"]


def _distinct_steps(result: Traced) -> list[tuple[Any, ...]]:
    """Return each operation that the result needs, once, and after its own operands.

    A step is a pattern and its operands: the index of an earlier step, or a number's source.
    """
    steps: dict[tuple[Any, ...], int] = {}
    index_of: dict[int, int] = {}  # by the id of a traced value
    stack = [result]
    while stack:
        value = stack[-1]
        if new := [x for x in value.operands if isinstance(x, Traced) and id(x) not in index_of]:
            stack += reversed(new)
            continue
        operands = (
            index_of[id(x)] if isinstance(x, Traced) else f"({float(x)!r})" for x in value.operands
        )
        index_of[id(stack.pop())] = steps.setdefault((value.pattern, *operands), len(steps))
    return list(steps)
