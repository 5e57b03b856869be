"""Write an expression as text, LaTeX or Python, with its terms in the order of a textbook.

SymPy's printers sort by alphabet, which gives `g l m` and scatters the accelerations.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from polestep.lab.derive.symbolic import Expr

# The order of the factors in a product, by the start of a symbol's name. Sums and sines follow.
_FACTORS = (
    "I",
    "M",
    "m",
    "a",
    "d",
    "b",
    "g",
    "k",
    "f",
    "l",
    "F",
    "tau",
    "x",
    "q",
    "theta",
    "r",
    "D",
)


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How one language spells each kind of expression."""

    symbol: Callable[[str], str]
    power: Callable[[str, int], str]
    trig: Callable[[str, str, int], str]  # name, argument, power
    times: str = " "
    minus: str = "-"
    brackets: str = "({})"
    fraction: str = ""  # with none, a slash
    scientific: str = "{}e{}"

    def __call__(self, value: Expr) -> str:
        """Write a sum of products."""
        terms = sorted(map(_signed, sp.Add.make_args(value)), key=lambda term: _term_rank(term[1]))
        lead = next((term for term in terms if not term[0]), terms[0])
        terms.remove(lead)
        text = self.minus * lead[0] + self._product(lead[1])
        for negative, factors in terms:
            text += f" {self.minus if negative else '+'} {self._product(factors)}"
        return text

    def _product(self, factors: list[Expr]) -> str:
        top, bottom = [], []
        for factor in sorted(factors, key=_factor_rank):
            above, below = sp.fraction(factor) if not factor.is_Add else (factor, 1)
            top += [above] * (above != 1)
            bottom += [below] * (below != 1)
        over, under = (self.times.join(map(self._factor, side)) or "1" for side in (top, bottom))
        if not bottom:
            return over
        if self.fraction:
            alone = len(top) == 1 and top[0].is_Add
            return self.fraction.format(self(top[0]) if alone else over, under)
        return f"{over} / {self.brackets.format(under) if len(bottom) > 1 else under}"

    def _factor(self, value: Expr) -> str:
        base, exponent = value.as_base_exp()
        if base.is_Function:
            return self.trig(base.func.__name__, self(base.args[0]), int(exponent))
        if base.is_Add:
            text = self.brackets.format(self(base))
        else:
            text = self.symbol(base.name) if base.is_Symbol else self._number(base)
        return text if exponent == 1 else self.power(text, int(exponent))

    def _number(self, value: Expr) -> str:
        if not value.is_Float:
            return str(value)
        digits, _, exponent = repr(float(value)).partition("e")
        return self.scientific.format(digits, int(exponent)) if exponent else digits


def _signed(term: Expr) -> tuple[bool, list[Expr]]:
    """Split a term into its sign and its factors, none of which is a sum of negative terms."""
    number, factors = term.as_coeff_mul()
    flips = [f.is_Add and all(t.as_coeff_Mul()[0] < 0 for t in f.args) for f in factors]
    factors = [-f if flip else f for f, flip in zip(factors, flips, strict=True)]
    return bool(number * (-1) ** sum(flips) < 0), [abs(number), *factors]


def _symbol_rank(symbol: Expr) -> tuple[int, str]:
    return next(i for i, start in enumerate(_FACTORS) if symbol.name.startswith(start)), symbol.name


def _factor_rank(factor: Expr) -> tuple[object, ...]:
    base = factor.as_base_exp()[0]
    ranks = sorted(map(_symbol_rank, factor.free_symbols))
    return base.is_Function, base.func != sp.sin, ranks


def _term_rank(factors: list[Expr]) -> tuple[object, ...]:
    """Efforts come first, then accelerations, velocities and the rest."""
    symbols = set().union(*(factor.free_symbols for factor in factors))
    kinds = [
        [symbol for symbol in symbols if re.fullmatch(pattern, symbol.name)]
        for pattern in ("F|tau.|r.", ".*_ddot", ".*_dot")
    ]
    kind, moving = next(((k, found) for k, found in enumerate(kinds) if found), (3, []))
    sines = sum(len(factor.atoms(sp.sin, sp.cos)) for factor in factors)
    ranks = [sorted(map(_symbol_rank, group)) for group in (moving, symbols)]
    return kind, 0 if kind == 1 else sines, *ranks


def _parts(name: str) -> tuple[str, str, str]:
    """Split a name such as theta1_dot into its letter, its subscript and its accent."""
    match = re.fullmatch(r"(theta|tau|[A-Za-z])(.*?)(?:_(d?dot))?", name)
    assert match
    return match[1], match[2], match[3] or ""


def _text_symbol(name: str) -> str:
    letter, subscript, accent = _parts(name)
    letter = {"theta": "θ", "tau": "τ"}.get(letter, letter)
    letter += {"dot": "\u0307", "ddot": "\u0308", "": ""}[accent]
    return unicodedata.normalize("NFC", letter) + subscript


def _latex_symbol(name: str) -> str:
    letter, subscript, accent = _parts(name)
    letter = f"\\{letter}" if len(letter) > 1 else letter
    letter = f"\\{accent}{{{letter}}}" if accent else letter
    if subscript.startswith("_"):
        return f"{letter}_{{\\mathrm{{{subscript[1:]}}}}}"
    return f"{letter}_{{{subscript}}}" if subscript.strip("(q)") else letter + subscript


def _latex_function(name: str, argument: str, power: int) -> str:
    command = r"\operatorname{sign}" if name == "sign" else f"\\{name}"
    return f"{command}{f'^{power}' * (power > 1)}({argument})"


def _raised(text: str, exponent: int) -> str:
    return text + {1: "", 2: "²", 3: "³"}[exponent]


TEXT = Notation(
    symbol=_text_symbol,
    power=_raised,
    trig=lambda name, angle, n: f"{_raised(name, n)}({angle})",
    minus="−",
)
LATEX = Notation(
    symbol=_latex_symbol,
    power=lambda text, n: f"{text}^{n}",
    trig=_latex_function,
    fraction="\\frac{{{}}}{{{}}}",
    scientific="{} \\cdot 10^{{{}}}",
)
PYTHON = Notation(
    symbol=lambda name: name.replace("(q)", "_of_q"),
    power=lambda text, n: f"{text}**{n}",
    trig=lambda name, angle, n: f"{name}({angle}){f'**{n}' * (n > 1)}",
    times=" * ",
)
