"""Evaluate the derived polynomials, and solve for the accelerations, in few operations.

These functions are run once, on traced numbers, and `numerics/tracing.py` writes down what they
do. So the generated source holds only numbers and our own names, and no text from the URDF.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from polestep.numerics import tracing

Terms = Mapping[tuple[int, ...], Any]  # from the variables' exponents to a coefficient

# A polynomial's variables start with these four for each joint. Any parameters follow.
POSITION, VELOCITY, SINE, COSINE = range(4)
PER_JOINT = 4


def variables(positions: Sequence[Any], velocities: Sequence[Any]) -> list[Any]:
    """Return the value of each variable."""
    pairs = zip(positions, velocities, strict=True)
    return [value for q, v in pairs for value in (q, v, tracing.sin(q), tracing.cos(q))]


def evaluate(polynomial: Terms, values: Sequence[Any]) -> Any:
    """Return a polynomial's value by Horner's rule."""
    if not polynomial:
        return 0.0
    return times(*_horner({powers: float(c) for powers, c in polynomial.items()}, values))


def solve(matrix: Sequence[Sequence[Any]], right: Sequence[Any]) -> list[Any]:
    """Return x of A x = b for a symmetric, positive definite A, by Gaussian elimination.

    Any order of pivots is stable for such a matrix. Constant ones go first, as they cost least.
    """
    order = sorted(range(len(right)), key=lambda i: not isinstance(matrix[i][i], float))
    A, b = [[matrix[i][j] for j in order] for i in order], [right[i] for i in order]
    size = len(b)
    for k in range(size):
        for i in range(k + 1, size):
            factor = _over(A[k][i], A[k][k])
            b[i] = minus(b[i], times(factor, b[k]))
            for j in range(i, size):  # the upper triangle will do
                A[i][j] = minus(A[i][j], times(factor, A[k][j]))
    for k in reversed(range(size)):
        for j in range(k + 1, size):
            b[k] = minus(b[k], times(A[k][j], b[j]))
        b[k] = _over(b[k], A[k][k])
    return [b[order.index(i)] for i in range(size)]


def times(a: Any, b: Any) -> Any:
    """Return a b, with no operation if one is 0 or 1."""
    if _is(a, 0) or _is(b, 0):
        return 0.0
    return b if _is(a, 1) else a if _is(b, 1) else a * b


def minus(a: Any, b: Any) -> Any:
    """Return a − b, with no operation if b is 0."""
    return a if _is(b, 0) else a - b


def _over(a: Any, b: Any) -> Any:
    """Return a / b. Python multiplies sooner than it divides."""
    if isinstance(b, float):
        return times(a, 1 / b)
    return 0.0 if _is(a, 0) else a / b


def _is(value: Any, number: int) -> bool:
    return isinstance(value, float) and value == number


def _horner(terms: dict[tuple[int, ...], float], values: Sequence[Any]) -> tuple[float, Any]:
    """Return a number and a value, whose product is the polynomial p = x a + b.

    x is a velocity if there is one, and of the outermost joint, as that leaves the fewest
    operations. Keeping the number apart makes sums such as cos q₁ cos q₂ − sin q₁ sin q₂ come out
    alike wherever they occur, so each is computed once.
    """
    uses = Counter(index for powers in terms for index, power in enumerate(powers) if power)
    if not uses:
        return sum(terms.values()), 1.0
    x = max(uses, key=lambda i: (i % PER_JOINT == VELOCITY, i // PER_JOINT, uses[i]))
    with_x = {(*p[:x], p[x] - 1, *p[x + 1 :]): c for p, c in terms.items() if p[x]}
    scale, a = _horner(with_x, values)
    product = times(values[x], a)
    if not (others := {powers: c for powers, c in terms.items() if not powers[x]}):
        return scale, product
    other_scale, b = _horner(others, values)
    ratio = float(f"{other_scale / scale:.15g}")
    return scale, product - b if ratio == -1 else product + times(ratio, b)
