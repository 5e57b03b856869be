"""Write the polynomials of `lagrange.py` as a textbook would: few sines, and named constants."""

from collections import defaultdict
from fractions import Fraction

import sympy as sp
from sympy.simplify.fu import TR8

from polestep.lab.derive.symbolic import Expr, g
from polestep.mechanism.lagrange import Polynomial
from polestep.mechanism.polynomials import PER_JOINT

_LONGEST_COEFFICIENT = 2  # terms; one with more gets a name
_MOST_TERMS_TO_COMBINE = 40


class Writer:
    """`constants` fills with the names that it gives, by their definitions."""

    def __init__(self, q: list[Expr], v: list[Expr], parameters: list[Expr], digits: int) -> None:
        pairs = zip(q, v, strict=True)
        self._variables = [x for q, v in pairs for x in (q, v, sp.sin(q), sp.cos(q))]
        self._parameters, self._digits = parameters, digits
        self.constants: dict[Expr, Expr] = {}

    def __call__(self, polynomial: Polynomial) -> Expr:
        """Return a sum of coefficients times functions of the state."""
        split, terms = len(self._variables), defaultdict(list)
        for powers, number in polynomial.items():
            product = sp.Mul(*map(pow, self._parameters, powers[split:]))
            terms[sp.Mul(*map(pow, self._variables, powers))].append(self._exact(number) * product)
        grouped = {function: sp.Add(*parts) for function, parts in terms.items()}
        if len(grouped) <= _MOST_TERMS_TO_COMBINE * PER_JOINT:
            grouped = min(grouped, _with_sums_of_angles(grouped), key=len)
        return sp.Add(*(self._term(value, function) for function, value in grouped.items()))

    def number(self, value: float) -> Expr:
        """Return a value to the chosen digits."""
        rounded = float(f"{value:.{self._digits}g}")
        return sp.Integer(rounded) if rounded.is_integer() else sp.Float(rounded)

    def _exact(self, number: float) -> Expr:
        """Keep 1/2 as a fraction."""
        simple = Fraction(float(number)).limit_denominator(8)
        is_simple = self._parameters and abs(simple - float(number)) < 1e-12 * abs(number)
        return sp.Rational(simple) if is_simple else sp.Float(number)

    def _term(self, coefficient: Expr, function: Expr) -> Expr:
        coefficient = coefficient.xreplace({x: self.number(x) for x in coefficient.atoms(sp.Float)})
        if len(sp.Add.make_args(coefficient)) <= _LONGEST_COEFFICIENT:
            has_floats = coefficient.has(sp.Float)
            compact = coefficient if has_floats or function == 1 else sp.factor_terms(coefficient)
            return sp.Mul(*sp.Mul.make_args(compact), function)
        weight = g if coefficient.has(g) else 1
        factor, value = sp.expand(coefficient / weight).as_content_primitive()
        if value.could_extract_minus_sign():
            factor, value = -factor, -value
        name = self.constants.setdefault(value, sp.Symbol(f"a{len(self.constants) + 1}"))
        return factor * weight * name * function


def _with_sums_of_angles(terms: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """Turn products of sines into sums, so that cos q₁ cos q₂ − sin q₁ sin q₂ is cos(q₁ + q₂)."""
    parts: dict[Expr, list[Expr]] = defaultdict(list)
    for function, coefficient in terms.items():
        for wave, share in sp.expand(TR8(function)).as_coefficients_dict().items():
            parts[wave] += [share * term for term in sp.Add.make_args(coefficient)]
    return {wave: total for wave, some in parts.items() if (total := _sum(some))}


def _sum(terms: list[Expr]) -> Expr:
    """Add them up, and drop what rounding has left of those that cancel."""
    least = 1e-13 * max(abs(term.as_coeff_Mul()[0]) for term in terms)
    return sp.Add(
        *(t for t in sp.Add.make_args(sp.Add(*terms)) if abs(t.as_coeff_Mul()[0]) > least)
    )
