"""Evaluate the polynomials of `lagrange.py`, and solve for the accelerations, in few operations.

These functions run once, on traced numbers, and `numerics/tracing.py` writes down what they do. So
the generated source holds only numbers and our own names, and no text from the URDF. A value that
is a plain float here is a constant, and an operation with a constant 0 or 1 is left out.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import SupportsFloat

from polestep.numerics.arrays import Scalar
from polestep.simulation.plant import Function

Exponents = tuple[int, ...]  # of each variable in one term
Terms = Mapping[Exponents, SupportsFloat]  # a polynomial: the coefficient of each term

# A polynomial's variables start with these four for each joint. Any parameters follow.
POSITION, VELOCITY, SINE, COSINE = range(4)
PER_JOINT = 4


def variables(
    positions: Sequence[Scalar], velocities: Sequence[Scalar], sin: Function, cos: Function
) -> list[Scalar]:
    """Return the value of each variable: q, q̇, sin q and cos q of each joint in turn."""
    values: list[Scalar] = []
    for position, velocity in zip(positions, velocities, strict=True):
        values += [position, velocity, sin(position), cos(position)]
    return values


def evaluate(polynomial: Terms, values: Sequence[Scalar]) -> Scalar:
    """Return a polynomial's value by Horner's rule, given the value of each variable."""
    if not polynomial:
        return 0.0
    terms = {exponents: float(coefficient) for exponents, coefficient in polynomial.items()}
    scale, value = _horner(terms, values)
    return times(scale, value)


def solve(matrix: Sequence[Sequence[Scalar]], right: Sequence[Scalar]) -> list[Scalar]:
    """Return x of A x = b by Gaussian elimination, for a symmetric, positive definite A (n × n).

    Any order of pivots is stable for such a matrix. Constant ones go first, as they cost least.
    """
    size = len(right)
    order = sorted(range(size), key=lambda i: not isinstance(matrix[i][i], float))
    A = [[matrix[i][j] for j in order] for i in order]
    b = [right[i] for i in order]
    for k in range(size):
        for i in range(k + 1, size):
            factor = _divide(A[k][i], A[k][k])
            b[i] = minus(b[i], times(factor, b[k]))
            for j in range(i, size):  # A is symmetric, so its upper triangle is enough
                A[i][j] = minus(A[i][j], times(factor, A[k][j]))
    for k in reversed(range(size)):
        for j in range(k + 1, size):
            b[k] = minus(b[k], times(A[k][j], b[j]))
        b[k] = _divide(b[k], A[k][k])
    return [b[order.index(i)] for i in range(size)]


def times(a: Scalar, b: Scalar) -> Scalar:
    """Return a × b, with no operation if one of them is 0 or 1."""
    if _is_constant(a, 0) or _is_constant(b, 0):
        return 0.0
    if _is_constant(a, 1):
        return b
    if _is_constant(b, 1):
        return a
    return a * b


def minus(a: Scalar, b: Scalar) -> Scalar:
    """Return a − b, with no operation if b is 0."""
    if _is_constant(b, 0):
        return a
    return a - b


def _divide(a: Scalar, b: Scalar) -> Scalar:
    if isinstance(b, float):
        return times(a, 1 / b)  # a multiplication is faster than a division
    if _is_constant(a, 0):
        return 0.0
    return a / b


def _is_constant(value: Scalar, number: int) -> bool:
    return isinstance(value, float) and value == number


def _horner(terms: dict[Exponents, float], values: Sequence[Scalar]) -> tuple[float, Scalar]:
    """Return a constant and a value whose product is the polynomial, which is split as x a + b.

    Keeping the constant apart makes a sum such as cos q₁ cos q₂ − sin q₁ sin q₂ come out the same
    wherever it occurs, so that it is computed only once.
    """
    x = _variable_to_factor_out(terms)
    if x is None:
        return sum(terms.values()), 1.0
    a_terms = {}
    b_terms = {}
    for exponents, coefficient in terms.items():
        if exponents[x] > 0:
            lowered = (*exponents[:x], exponents[x] - 1, *exponents[x + 1 :])
            a_terms[lowered] = coefficient
        else:
            b_terms[exponents] = coefficient

    a_scale, a = _horner(a_terms, values)
    product = times(values[x], a)
    if not b_terms:
        return a_scale, product
    b_scale, b = _horner(b_terms, values)
    ratio = float(f"{b_scale / a_scale:.15g}")  # rounded, so that equal ratios are equal floats
    if ratio == -1:
        return a_scale, product - b
    return a_scale, product + times(ratio, b)


def _variable_to_factor_out(terms: dict[Exponents, float]) -> int | None:
    """Return a variable's index, or None if the polynomial is a constant.

    Velocities go first, and then outer joints, since that leaves the fewest operations.
    """
    uses: Counter[int] = Counter()
    for exponents in terms:
        uses.update(index for index, exponent in enumerate(exponents) if exponent > 0)

    def priority(index: int) -> tuple[bool, int, int]:
        joint, kind = divmod(index, PER_JOINT)
        return kind == VELOCITY, joint, uses[index]

    return max(uses, key=priority, default=None)
