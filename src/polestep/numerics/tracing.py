"""Turn arithmetic that is spread over loops and calls into one flat Python function.

The function is run once on `Traced` numbers, which record each operation instead of doing it. The
record is then written out as source code and compiled. For example,

    def squares(xs):                            def flat(x0):
        total = xs[0] + xs[1]          →            [x0_0, x0_1] = x0
        return [total * x for x in xs]              v0 = (x0_0 + x0_1)
                                                    return ((v0 * x0_0), (v0 * x0_1), )

The flat function does the same operations on the same operands, so it gives the same floats. It
spends no time on calls, loops, tuples and repeated operations.
"""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

_LONGEST_LINE = 400  # characters, so that Python's parser meets no deep nesting

# A sine or a cosine: that of `math` for floats, of numpy for arrays, or of this module.
Function = Callable[[Any], Any]
# Takes and returns numbers, or sequences of them. They may be floats, arrays or traced.
Calculation = Callable[..., Any]


def _operation(pattern: str) -> Callable[..., "Traced"]:
    """Return a function that records one operation on its operands."""
    return lambda *operands: Traced(pattern, *operands)


class Traced:
    """A number that is not known yet.

    Attributes:
        pattern: The source code that gives the number, with braces for the operands.
        operands: Other traced numbers, or constants.
        results: For the call of a `FunctionArgument`, how many numbers it returns. Otherwise 0.
    """

    def __init__(self, pattern: str, *operands: "Traced | float", results: int = 0) -> None:
        for operand in operands:
            if not isinstance(operand, (Traced, float, numbers.Real)):
                raise TypeError("only plain numbers can be traced")
        self.pattern = pattern
        self.operands = operands
        self.results = results

    __add__ = _operation("({0} + {1})")
    __radd__ = _operation("({1} + {0})")
    __sub__ = _operation("({0} - {1})")
    __rsub__ = _operation("({1} - {0})")
    __mul__ = _operation("({0} * {1})")
    __rmul__ = _operation("({1} * {0})")
    __truediv__ = _operation("({0} / {1})")
    __rtruediv__ = _operation("({1} / {0})")
    __pow__ = _operation("({0} ** {1})")
    __neg__ = _operation("(-{0})")
    __abs__ = _operation("abs({0})")

    def __bool__(self) -> bool:
        raise TypeError("a branch cannot be traced")

    def __eq__(self, _: object) -> bool:
        raise TypeError("a comparison cannot be traced")


sin = _operation("sin({0})")
cos = _operation("cos({0})")


class FunctionArgument(NamedTuple):
    """An argument that is itself a function. It is not traced: the flat function calls it."""

    results: int  # how many numbers it returns


# What an argument is: a sequence of this length, a function, or None for a single number.
Size = int | FunctionArgument | None


class Program:
    """The arithmetic of a function, as compiled source code."""

    def __init__(self, function: Calculation, sizes: Sequence[Size]) -> None:
        """Trace a function. If it does anything but arithmetic, this raises an exception.

        Args:
            function: Returns a sequence of numbers. It must use this module's `sin` and `cos`.
            sizes: What each of its arguments is.
        """
        names = [f"x{index}" for index in range(len(sizes))]
        lines = [f"def flat({', '.join(names)}):"]
        arguments: list[object] = []
        for name, size in zip(names, sizes, strict=True):
            if size is None:
                arguments.append(Traced(name))
            elif isinstance(size, FunctionArgument):
                arguments.append(partial(_traced_call, name, size.results))
            else:
                lines.append(_unpacking(name, size, source=name))
                arguments.append([Traced(f"{name}_{index}") for index in range(size)])
        results = function(*arguments)
        as_tuple = Traced("(" + "{}, " * len(results) + ")", *results)
        lines += _statements(as_tuple)
        self._code = compile("\n    ".join(lines), "<traced>", "exec")

    def with_functions(self, sin: Function = math.sin, cos: Function = math.cos) -> Calculation:
        """Return the flat function. With numpy's `sin` and `cos` it takes arrays."""
        names: dict[str, Any] = {"sin": sin, "cos": cos, "inf": math.inf, "nan": math.nan}
        exec(self._code, names)
        flat: Calculation = names["flat"]
        return flat


def flattened(function: Calculation, *sizes: Size) -> Calculation:
    """Return the flat form of a function, for floats. The arguments are those of `Program`."""
    return Program(function, sizes).with_functions()


def with_equations(
    function: Calculation,
    equations: Callable[[Function, Function], Calculation],
    *sizes: Size,
    functions: tuple[Function, Function] = (math.sin, math.cos),
) -> Calculation:
    """Return `function` with a plant's equations fixed as its first argument.

    Equations that are plain arithmetic are traced together with it, which is faster. Any others
    are called as they are.

    Args:
        function: Takes the equations and then numbers, as `rk4` does.
        equations: The plant's method `equations`, which takes a sine and a cosine.
        sizes: What each of the other arguments of `function` is.
        functions: The sine and the cosine that the result is to use.
    """
    try:
        program = Program(partial(function, equations(sin, cos)), sizes)
    except Exception:  # the equations branch, or call a library
        return partial(function, equations(*functions))
    return program.with_functions(*functions)


def _traced_call(name: str, results: int, *arguments: Traced | float) -> tuple[Traced, ...]:
    """Record a call of the function `name`, and return its results."""
    call = Traced(f"{name}({'{}, ' * len(arguments)})", *arguments, results=results)
    return tuple(Traced(f"{{0}}_{index}", call) for index in range(results))


def _unpacking(name: str, size: int, source: str) -> str:
    """Return a statement such as `[name_0, name_1] = source`."""
    items = ", ".join(f"{name}_{index}" for index in range(size))
    return f"[{items}] = {source}"


class _Operation(NamedTuple):
    """A `Traced` number in a form that can be compared, so that a repeat is computed once."""

    pattern: str
    operands: tuple[int | str, ...]  # the index of an earlier operation, or a constant's source
    results: int


def _statements(result: Traced) -> list[str]:
    """Return the lines of source that compute a result. A value that is used twice gets a name."""
    operations = _distinct_operations(result)
    uses = Counter(operand for operation in operations for operand in operation.operands)
    lines: list[str] = []
    sources: list[str] = []  # an expression for each operation so far
    for index, operation in enumerate(operations):
        operands = [sources[x] if isinstance(x, int) else x for x in operation.operands]
        source = operation.pattern.format(*operands)
        variable = f"v{len(lines)}"
        deserves_a_name = uses[index] > 1 or len(source) > _LONGEST_LINE
        if operation.results:
            lines.append(_unpacking(variable, operation.results, source))
            source = variable
        elif deserves_a_name and not source.isidentifier():
            lines.append(f"{variable} = {source}")
            source = variable
        sources.append(source)
    lines.append(f"return {sources[-1]}")
    return lines


def _distinct_operations(result: Traced) -> list[_Operation]:
    """Return each operation that a result needs, once, and after its own operands.

    This walks the record with a stack, since a long sum is too deep for recursion.
    """
    operations: dict[_Operation, int] = {}  # the index of each
    index_by_id: dict[int, int] = {}  # of each traced number that is done
    stack = [result]
    while stack:
        value = stack[-1]
        to_do = [x for x in value.operands if isinstance(x, Traced) and id(x) not in index_by_id]
        if to_do:
            stack.extend(reversed(to_do))
            continue
        stack.pop()
        operands: list[int | str] = []
        for operand in value.operands:
            if isinstance(operand, Traced):
                operands.append(index_by_id[id(operand)])
            else:
                operands.append(f"({float(operand)!r})")
        operation = _Operation(value.pattern, tuple(operands), value.results)
        index_by_id[id(value)] = operations.setdefault(operation, len(operations))
    return list(operations)
