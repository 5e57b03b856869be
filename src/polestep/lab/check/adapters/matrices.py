"""Write adapters for a file that has M, C and G of M q̈ + C q̇ + G = u, or their sum."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polestep.lab.check.adapters import call_text
from polestep.lab.check.adapters.call_text import JOINTS_HEADER, function_text
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import needed_names
from polestep.lab.check.reading.candidates import has_usual_name
from polestep.lab.check.reading.probing import PROBES
from polestep.lab.check.reading.signature import Candidate
from polestep.lab.check.running.user_file import renew_time_limit
from polestep.numerics.arrays import Array

_VARIABLES = ("q", "dq", "ddq", "u")
_NAME_OF_GRAVITY = r"(.*_)?g(_.*|q|vec.*|mat.*)?|.*(grav|weight).*"  # the names that people give G
_MOST_RESULTS = 4  # of a function that returns several things


class Piece(NamedTuple):
    """What one of the file's functions returns, or one of the things that it returns."""

    name: str  # of the function
    text: str  # Python in q, dq, ddq and u, which gives it as a flat array or a matrix
    value: Array
    depends_on: set[str]  # which of those four
    shared_call: str  # the call that returns it, if that returns other things too

    @property
    def is_matrix(self) -> bool:
        """Whether it has a number for each pair of joints, and not for each joint."""
        return self.value.ndim == 2


def matrix_adapters(
    functions: Sequence[Candidate], names: dict[str, object], size: Size
) -> Iterator[str]:
    """Yield the text of each adapter that solves for the accelerations, the likeliest first."""
    numpy, import_statement = call_text.imported("numpy", "np", names)
    pieces = []
    for candidate in functions:
        with candidate.side_effects_undone():
            for call in _calls(candidate, names, size):
                pieces += _pieces(candidate.name, call, {numpy: np, **names}, numpy, size)

    masses = [each for each in pieces if each.is_matrix and each.depends_on == {"q"}]
    masses.sort(key=lambda each: not np.allclose(each.value, each.value.T))  # Jacobians last
    for mass, forces in itertools.product(masses, _right_sides(pieces)):
        if mass.shared_call:
            first_line = f"parts = {mass.shared_call}"
            arguments = f"{mass.text}, {forces}".replace(mass.shared_call, "parts")
        else:
            first_line = f"forces = {forces}"
            arguments = f"{mass.text}, forces"
        last_line = f"return {numpy}.linalg.solve({arguments})"
        yield function_text(JOINTS_HEADER, import_statement + first_line, last_line)

    # Inverse dynamics gives M q̈ + bias. So q̈ = 0 gives the bias, and each unit q̈ a column of M.
    for piece in pieces:
        if not piece.is_matrix and piece.depends_on >= {"q", "dq", "ddq"}:
            trials = f"[{piece.text} for ddq in [0 * q, *{numpy}.eye({size.joints})]]"
            first_line = f"tau = {numpy}.array({trials})"
            last_line = f"return {numpy}.linalg.solve((tau[1:] - tau[0]).T, u - tau[0])"
            yield function_text(JOINTS_HEADER, import_statement + first_line, last_line)


def _right_sides(pieces: list[Piece]) -> Iterator[str]:
    """Yield each way to write u − C q̇ − G. A piece may be C, C q̇, C q̇ + G or the whole of it."""
    gravity_terms = _gravity_terms(pieces)
    moving = [each for each in pieces if "dq" in each.depends_on and "ddq" not in each.depends_on]
    moving.sort(key=lambda each: ("u" in each.depends_on, "q" not in each.depends_on))
    for piece in moving:
        if "u" in piece.depends_on:
            yield piece.text
            continue
        velocity_terms = f"{piece.text} @ dq" if piece.is_matrix else piece.text
        for gravity in gravity_terms:
            yield f"u - {velocity_terms}{gravity}"


def _gravity_terms(pieces: list[Piece]) -> list[str]:
    """Return each way to subtract G. The last is "", unless one of the pieces is surely G.

    An adapter that left such a piece out would hide its faults.
    """
    at_rest = [each for each in pieces if not each.is_matrix and each.depends_on == {"q"}]
    sure = [each for each in at_rest if re.fullmatch(_NAME_OF_GRAVITY, each.name.lower())]
    if not sure:
        sure = [each for each in at_rest if each.shared_call]
    if sure:
        return [f" - {each.text}" for each in sure]
    return [f" - {each.text}" for each in at_rest] + [""]


def _calls(candidate: Candidate, names: dict[str, object], size: Size) -> list[str]:
    """Return calls with vectors, with columns, with plain numbers, and with the whole state."""
    needed = needed_names(candidate.function)
    numbers = [call_text.number_named(each) for each in call_text.variables_among(needed, names)]
    variables_and_effort = [
        (["q", "dq", "ddq"], "u"),
        (["q[:, None]", "dq[:, None]", "ddq[:, None]"], "u[:, None]"),
        (numbers, "u[0]"),
        (["[*q, *dq]", "ddq"], "u"),
        (["[q[0], dq[0], q[1], dq[1]]", "ddq"], "u"),
    ]
    if not has_usual_name(candidate.name):  # inverse dynamics may call its accelerations u
        variables_and_effort.append((["q", "dq"], "ddq"))
    calls = []
    for variables, effort in variables_and_effort:
        arguments = call_text.argument_texts(needed, names, variables, effort)
        calls.append(f"{candidate.expression}({arguments})")
    return list(dict.fromkeys(calls))


def _pieces(name: str, call: str, names: dict[str, object], numpy: str, size: Size) -> list[Piece]:
    """Return a call's result if that is one vector or matrix, or else each such thing in it."""

    def as_piece(expression: str, shared_call: str) -> Piece | None:
        result = _evaluate(expression, names, size)
        is_plain = type(result) is np.ndarray and result.dtype == float and 1 not in result.shape
        text = expression if is_plain else f"{numpy}.array({expression}, float).squeeze()"
        value = _evaluate(text, names, size)
        if not isinstance(value, np.ndarray):
            return None
        if value.shape not in ((size.joints,), (size.joints, size.joints)):
            return None
        depends_on = set()
        for variable in _VARIABLES:
            other_value = _evaluate(text, names, size, changed=variable)
            if not np.array_equal(np.array(other_value), value):
                depends_on.add(variable)
        return Piece(name.rpartition(".")[2], text, value, depends_on, shared_call)

    whole = as_piece(call, shared_call="")
    if whole is not None:
        return [whole]
    items = [as_piece(f"{call}[{place}]", shared_call=call) for place in range(_MOST_RESULTS)]
    return [item for item in items if item is not None]


def _evaluate(text: str, names: dict[str, object], size: Size, changed: str = "") -> object:
    """Return an expression's value at a probe, or None if it fails.

    The variable `changed` gets other numbers than it usually does.
    """
    renew_time_limit()
    variables = {}
    for start, variable in enumerate(_VARIABLES):
        probe = PROBES[1] if variable == changed else PROBES[0]
        variables[variable] = np.array(probe[start : start + size.joints])
    try:
        return eval(text, names, variables)
    except (Exception, SystemExit):
        return None
