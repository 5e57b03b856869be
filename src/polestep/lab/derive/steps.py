"""A derivation as data: a heading, and the steps under it. `render.py` prints these."""

from dataclasses import dataclass, field
from typing import Any

import sympy as sp

Expr = Any  # an expression or a matrix of SymPy, which has no type hints
Equation = tuple[Expr, Expr]  # its two sides; the left one may be a plain name, such as "M(q)"

g = sp.Symbol("g")
sign = sp.Function("sign")  # left undefined, since SymPy's own is for complex numbers


@dataclass(frozen=True, kw_only=True)
class Heading:
    """Which machine is derived, and the symbols of its state and its efforts.

    A symbol's name is also its name in generated Python.
    """

    title: str
    about: tuple[str, ...]  # sentences
    q: tuple[Expr, ...]
    efforts: tuple[Expr, ...]
    # The field of the model class for each symbol. With none, generated Python holds the numbers.
    fields: dict[Expr, str] = field(default_factory=dict)

    @property
    def q_dot(self) -> tuple[Expr, ...]:
        """The symbols of the velocities."""
        return tuple(sp.Symbol(f"{q}_dot") for q in self.q)

    @property
    def q_ddot(self) -> tuple[Expr, ...]:
        """The symbols of the accelerations."""
        return tuple(sp.Symbol(f"{q}_ddot") for q in self.q)


@dataclass(frozen=True)
class DerivationStep:
    """Equations under a title."""

    title: str
    equations: list[Equation]
    function: str = ""  # the name of the function that this step becomes in Python, if any
    returns: int = 1  # that function returns the left sides of this many of the last equations
    notes: dict[Expr, str] = field(default_factory=dict)  # to print beside them, by left side
    source: str = ""  # the function's body, if it is not made from the equations
