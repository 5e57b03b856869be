"""Write a mechanism's polynomials as a textbook would: with few sines, and with named constants."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import sympy as sp
from sympy.simplify.fu import TR8

from polestep.lab.derive.steps import Expr, g
from polestep.mechanism.lagrange import Polynomial

_LONGEST_COEFFICIENT = 2  # terms; one with more gets a name
_MOST_TERMS_TO_COMBINE = 160  # with more, turning products of sines into sums takes too long
_ROUNDING = 1e-13  # of the largest term in a sum


class ExpressionWriter:
    """Turns polynomials into expressions, and names the long coefficients a1, a2 and so on."""

    def __init__(
        self, q: Sequence[Expr], v: Sequence[Expr], parameters: Sequence[Expr], digits: int
    ) -> None:
        """Take the symbols of the positions, the velocities and the parameters."""
        self._variables = []  # in the order of the polynomials' generators
        for position, velocity in zip(q, v, strict=True):
            self._variables += [position, velocity, sp.sin(position), sp.cos(position)]
        self._parameters = parameters
        self._digits = digits
        self.constants: dict[Expr, Expr] = {}  # the names given so far, by their definitions

    def expression(self, polynomial: Polynomial) -> Expr:
        """Return a polynomial as a sum of coefficients times functions of the state."""
        count = len(self._variables)
        parts = defaultdict(list)
        for powers, number in polynomial.items():
            function = _product(self._variables, powers[:count])
            parts[function].append(self._exact(number) * _product(self._parameters, powers[count:]))
        coefficients = {function: sp.Add(*terms) for function, terms in parts.items()}
        if len(coefficients) <= _MOST_TERMS_TO_COMBINE:
            combined = _with_sums_of_angles(coefficients)
            if len(combined) < len(coefficients):
                coefficients = combined
        return sp.Add(*(self._term(value, function) for function, value in coefficients.items()))

    def matrix(self, rows: Sequence[Sequence[Polynomial]]) -> Expr:
        """Return a matrix of polynomials as one of expressions."""
        return sp.Matrix([[self.expression(entry) for entry in row] for row in rows])

    def number(self, value: float) -> Expr:
        """Return a value, rounded to the chosen digits."""
        rounded = float(f"{value:.{self._digits}g}")
        return sp.Integer(rounded) if rounded.is_integer() else sp.Float(rounded)

    def _exact(self, number: float) -> Expr:
        """Beside symbols, keep a number such as 1/2 as a fraction."""
        fraction = Fraction(float(number)).limit_denominator(8)
        if self._parameters and abs(fraction - float(number)) < 1e-12 * abs(number):
            return sp.Rational(fraction)
        return sp.Float(number)

    def _term(self, coefficient: Expr, function: Expr) -> Expr:
        """Return coefficient × function, with the coefficient factored or named."""
        coefficient = coefficient.xreplace({x: self.number(x) for x in coefficient.atoms(sp.Float)})
        if len(sp.Add.make_args(coefficient)) <= _LONGEST_COEFFICIENT:
            if function != 1 and not coefficient.has(sp.Float):
                coefficient = sp.factor_terms(coefficient)
            return sp.Mul(*sp.Mul.make_args(coefficient), function)

        # Keep g, a common number and the sign out of the name, so that other terms can share it.
        gravity = g if coefficient.has(g) else 1
        factor, definition = sp.expand(coefficient / gravity).as_content_primitive()
        if definition.could_extract_minus_sign():
            factor = -factor
            definition = -definition
        name = self.constants.setdefault(definition, sp.Symbol(f"a{len(self.constants) + 1}"))
        return factor * gravity * name * function


def _product(bases: Sequence[Expr], powers: Sequence[int]) -> Expr:
    return sp.Mul(*(base**power for base, power in zip(bases, powers, strict=False)))


def _with_sums_of_angles(coefficients: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """Turn products of sines into sums, so that cos q₁ cos q₂ − sin q₁ sin q₂ is cos(q₁ + q₂)."""
    parts: dict[Expr, list[Expr]] = defaultdict(list)
    for function, coefficient in coefficients.items():
        for wave, share in sp.expand(TR8(function)).as_coefficients_dict().items():
            parts[wave] += [share * term for term in sp.Add.make_args(coefficient)]
    totals = {wave: _sum_without_rounding(terms) for wave, terms in parts.items()}
    return {wave: total for wave, total in totals.items() if total}


def _sum_without_rounding(terms: list[Expr]) -> Expr:
    """Add terms up, and drop what rounding has left of those that cancel."""

    def size(term: Expr) -> Expr:
        return abs(term.as_coeff_Mul()[0])

    least = _ROUNDING * max(size(term) for term in terms)
    added = sp.Add.make_args(sp.Add(*terms))
    return sp.Add(*(term for term in added if size(term) > least))
