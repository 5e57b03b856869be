"""Lay a derivation out as text, as a LaTeX document or as a Python module."""

import re
import textwrap
from collections.abc import Iterator

from polestep.lab.check.reporting.report import text_width
from polestep.lab.derive.lagrange import Step
from polestep.lab.derive.notation import LATEX, PYTHON, TEXT, Notation
from polestep.lab.derive.symbolic import Expr, Heading, sign

WIDTH = 96
_WIDEST_ROW = 110  # of a matrix as text; a wider matrix is written entry by entry
_BRACKET_ROOM = 40  # characters more, so that a short bracket stays whole
_VECTORS = ("Q", "G(q)")
_LATEX_WIDTH = 170  # characters of source that fill a line


def as_text(rig: Heading, steps: list[Step]) -> str:
    """Return the steps for reading in a terminal."""
    lines = [rig.title, "", *textwrap.wrap(" ".join(rig.about), WIDTH)]
    q = ", ".join(map(TEXT, rig.q))
    lines += [f"With q = ({q}) and state = (q, q̇), the form is M(q) q̈ + C(q, q̇) q̇ + G(q) = Q."]
    for step in steps:
        lines += ["", *textwrap.wrap(step.title, WIDTH + 10)]
        for left, right in _narrow(step):
            start = f"    {_left(left, TEXT).replace('C(q)', 'C(q, q̇)')} = "
            rows = _text_rows(right) if right.is_Matrix else _broken(TEXT(right), WIDTH)
            if left in step.notes:
                rows[0] = f"{rows[0]:{15 - len(start) + 4}}  {step.notes[left]}"
            lines += [start + rows[0], *(" " * text_width(start) + row for row in rows[1:])]
    return "\n".join(lines)


def as_latex(rig: Heading, steps: list[Step]) -> str:
    """Return a whole document, ready for pdflatex."""
    lines = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}"]
    lines += [r"\usepackage{amsmath}", r"\allowdisplaybreaks", r"\begin{document}", ""]
    lines += [rf"\section*{{{_escaped(rig.title)}}}", *map(_escaped, rig.about)]
    lines += [
        f"With $q = ({', '.join(map(LATEX, rig.q))})$ and the state $(q, \\dot{{q}})$, the form is",
        r"$M(q) \ddot{q} + C(q, \dot{q}) \dot{q} + G(q) = Q$.",
    ]
    for step in steps:
        equations = [
            _left(left, LATEX).replace("C(q)", r"C(q, \dot{q})")
            + f" &= {_latex(right)}"
            + (rf" && \text{{{_escaped(step.notes[left])}}}" if left in step.notes else "")
            for left, right in _narrow(step)
        ]
        lines += ["", rf"\paragraph{{{step.title}}}"]
        if equations:
            lines += [r"\begin{align*}", " \\\\\n".join(equations), r"\end{align*}"]
    return "\n".join([*lines, "", r"\end{document}"])


def as_python(rig: Heading, steps: list[Step]) -> str:
    """Return a module with a function for each step. `polestep check` takes it as it is."""
    about = textwrap.fill(" ".join(rig.about), WIDTH)
    lines = [f'"""{rig.title}, by Lagrange\'s method.', "", about, '"""', ""]
    has_sign = any(right.has(sign) for step in steps for _, right in step.equations)
    lines += ["import numpy as np", f"from numpy import cos, {'sign, ' * has_sign}sin"]
    constants = [equation for step in steps if not step.function for equation in step.equations]
    if not rig.fields:  # there is no model to read, so they stand at the top
        notes = {left: f"  # {note}" for step in steps for left, note in step.notes.items()}
        lines += [
            "",
            *(f"{left} = {PYTHON(right)}{notes.get(left, '')}" for left, right in constants),
        ]
        constants = []
    for step in steps:
        if step.function:
            lines += ["", "", *_function(rig, step, constants)]
    return "\n".join(lines)


def _function(rig: Heading, step: Step, constants: list[tuple[Expr, Expr]]) -> Iterator[str]:
    used = set().union(*(right.free_symbols for _, right in step.equations))
    equations = [(name, value) for name, value in constants if name in used] + step.equations
    used = used.union(*(right.free_symbols for _, right in equations))
    state = [*rig.q, *rig.q_dot]
    inputs = {"state": state, "effort": rig.efforts}
    if step.function not in ("generalised_forces", "accel"):  # these keep one signature
        inputs = {} if step.function == "linearize" else {"state": state}
    yield f"def {step.function}({', '.join([*inputs, *['model'] * bool(rig.fields)])}):"
    yield f'    """{step.title}."""'
    if step.source:
        yield step.source
        return
    for name, symbols in inputs.items():
        is_one_of_a_list = len(symbols) == 1 and not rig.fields
        if symbols:
            yield f"    {', '.join(map(PYTHON, symbols))}{',' * is_one_of_a_list} = {name}"
    for symbol, field in rig.fields.items():
        if symbol in used:
            yield f"    {symbol} = model.{field}"
    for left, right in equations:
        yield f"    {_left(left, PYTHON)} = {_python(right, left in _VECTORS)}"
    yield f"    return {', '.join(_left(left, PYTHON) for left, _ in equations[-step.returns :])}"


def _narrow(step: Step) -> Iterator[tuple[Expr, Expr]]:
    """Yield the equations, with a wide matrix entry by entry. Of M, one triangle will do."""
    for left, right in step.equations:
        if not right.is_Matrix or text_width(_text_rows(right)[0]) <= _WIDEST_ROW:
            yield left, right
            continue
        for i, row in enumerate(right.tolist(), start=1):
            for j, entry in enumerate(row, start=1):
                if left != "M(q)" or i <= j:
                    yield f"{left[0]}{i}{j if len(row) > 1 else ''}", entry


def _broken(sum_of_terms: str, width: int) -> list[str]:
    """Break a long sum before a sign, but not inside LaTeX's braces or a function's argument."""
    lines = [""]
    for piece in re.split(r"(?= [-+−] )", sum_of_terms):
        line = lines[-1]
        is_inside = line.count("{") > line.count("}") or re.search(r"(sin|cos)[^()]*\([^)]*$", line)
        room = width + _BRACKET_ROOM * (line.count("(") > line.count(")"))
        if line and not is_inside and text_width(line + piece) > room:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


def _escaped(text: str) -> str:
    """Write text for pdflatex, which stops at a letter beyond Latin-1. That becomes its code."""
    escaped = text.replace("_", r"\_").replace("·", r"$\cdot$").replace("²", "$^2$")
    return re.sub(r"[^\x00-\xff]", lambda letter: f"U+{ord(letter[0]):04X}", escaped)


def _left(side: Expr, notation: Notation) -> str:
    return notation.symbol(side) if isinstance(side, str) else notation(side)


def _cells(matrix: Expr, notation: Notation) -> list[list[str]]:
    return [[notation(entry) for entry in row] for row in matrix.tolist()]


def _text_rows(matrix: Expr) -> list[str]:
    cells = _cells(matrix, TEXT)
    widths = [max(map(text_width, column)) for column in zip(*cells, strict=True)]
    padded = [
        [cell + " " * (width - text_width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    ]
    return [f"[ {'    '.join(row)} ]" for row in padded]


def _latex(value: Expr) -> str:
    if not value.is_Matrix:
        return " \\\\\n&\\quad ".join(_broken(LATEX(value), _LATEX_WIDTH))
    rows = r" \\[2pt] ".join(" & ".join(row) for row in _cells(value, LATEX))
    return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"


def _python(value: Expr, is_vector: bool) -> str:
    if not value.is_Matrix:
        return PYTHON(value)
    if is_vector:
        return f"np.array([{', '.join(map(PYTHON, value))}])"
    rows = "".join(f"        [{', '.join(row)}],\n" for row in _cells(value, PYTHON))
    return f"np.array([\n{rows}    ])"
