"""Lay a derivation out as text, as a LaTeX document or as a Python module."""

import textwrap
import unicodedata
from collections.abc import Iterator

from polestep.equations.lagrange import Step
from polestep.equations.notation import LATEX, PYTHON, TEXT, Notation
from polestep.equations.symbolic import Expr, SymbolicModel

WIDTH = 96


def as_text(rig: SymbolicModel, steps: list[Step]) -> str:
    """Return the steps for reading in a terminal."""
    lines = [rig.title, "", *textwrap.wrap(" ".join(rig.about), WIDTH)]
    q = ", ".join(map(TEXT, rig.q))
    lines += [f"With q = ({q}) and state = (q, q̇), the form is M(q) q̈ + C(q, q̇) q̇ + G(q) = Q."]
    for step in steps:
        lines += ["", step.title]
        for left, right in step.equations:
            start = f"    {_left(left, TEXT).replace('C(q)', 'C(q, q̇)')} = "
            rows = _text_rows(right) if right.is_Matrix else [TEXT(right)]
            lines += [start + rows[0], *(" " * _width(start) + row for row in rows[1:])]
    return "\n".join(lines)


def as_latex(rig: SymbolicModel, steps: list[Step]) -> str:
    """Return a whole document, ready for pdflatex."""
    lines = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}"]
    lines += [r"\usepackage{amsmath}", r"\begin{document}", ""]
    lines += [rf"\section*{{{rig.title}}}", *rig.about]
    lines += [
        f"With $q = ({', '.join(map(LATEX, rig.q))})$ and the state $(q, \\dot{{q}})$, the form is",
        r"$M(q) \ddot{q} + C(q, \dot{q}) \dot{q} + G(q) = Q$.",
    ]
    for step in steps:
        equations = [
            _left(left, LATEX).replace("C(q)", r"C(q, \dot{q})") + f" &= {_latex(right)}"
            for left, right in step.equations
        ]
        lines += ["", rf"\paragraph{{{step.title}}}", r"\begin{align*}"]
        lines += [" \\\\\n".join(equations), r"\end{align*}"]
    return "\n".join([*lines, "", r"\end{document}"])


def as_python(rig: SymbolicModel, steps: list[Step]) -> str:
    """Return a module with a function for each step. `polestep check` takes it as it is."""
    about = textwrap.fill(" ".join(rig.about), WIDTH)
    lines = [f'"""{rig.title}, by Lagrange\'s method.', "", about, '"""', ""]
    lines += ["import numpy as np", f"from numpy import cos, {'sign, ' * bool(rig.coulomb)}sin"]
    constants = [equation for step in steps if not step.function for equation in step.equations]
    for step in steps:
        if step.function:
            lines += ["", "", *_function(rig, step, constants)]
    return "\n".join(lines)


def _function(rig: SymbolicModel, step: Step, constants: list[tuple[Expr, Expr]]) -> Iterator[str]:
    used = set().union(*(right.free_symbols for _, right in step.equations))
    equations = [(name, value) for name, value in constants if name in used] + step.equations
    used = used.union(*(right.free_symbols for _, right in equations))
    state = [*rig.q, *rig.q_dot]
    inputs = {"state": state, "effort": rig.efforts}
    if step.function != "generalised_forces":  # which keeps one signature, with friction or none
        inputs = {name: symbols for name, symbols in inputs.items() if used & set(symbols)}
    yield f"def {step.function}({', '.join([*inputs, 'model'])}):"
    yield f'    """{step.title}."""'
    for name, symbols in inputs.items():
        yield f"    {', '.join(map(PYTHON, symbols))} = {name}"
    for symbol, field in rig.fields.items():
        if symbol in used:
            yield f"    {symbol} = model.{field}"
    for left, right in equations:
        yield f"    {_left(left, PYTHON)} = {_python(right)}"
    yield f"    return {', '.join(_left(left, PYTHON) for left, _ in equations[-step.returns :])}"


def _left(side: Expr, notation: Notation) -> str:
    return notation.symbol(side) if isinstance(side, str) else notation(side)


def _cells(matrix: Expr, notation: Notation) -> list[list[str]]:
    return [[notation(entry) for entry in row] for row in matrix.tolist()]


def _width(text: str) -> int:
    return sum(not unicodedata.combining(character) for character in text)


def _text_rows(matrix: Expr) -> list[str]:
    cells = _cells(matrix, TEXT)
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    padded = [
        [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    ]
    return [f"[ {'    '.join(row)} ]" for row in padded]


def _latex(value: Expr) -> str:
    if not value.is_Matrix:
        return LATEX(value)
    rows = r" \\[2pt] ".join(" & ".join(row) for row in _cells(value, LATEX))
    return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"


def _python(value: Expr) -> str:
    if not value.is_Matrix:
        return PYTHON(value)
    if value.shape == (2, 1):
        return f"np.array([{', '.join(map(PYTHON, value))}])"
    rows = "".join(f"        [{', '.join(row)}],\n" for row in _cells(value, PYTHON))
    return f"np.array([\n{rows}    ])"
