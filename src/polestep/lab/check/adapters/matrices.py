"""Write adapters for a file that has M, C and G of M q̈ + C q̇ + G = u, or their sum."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polestep.lab.check.adapters import call_text
from polestep.lab.check.adapters.call_text import OF_JOINTS, function_text
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import needed_names
from polestep.lab.check.reading.find_equations import has_usual_name
from polestep.lab.check.reading.probing import PROBES
from polestep.lab.check.reading.signature import Candidate
from polestep.lab.check.userfile import renew_time_limit
from polestep.numerics.arrays import Array

_VARIABLES = ("q", "dq", "ddq", "u")
_OF_GRAVITY = r"(.*_)?g(_.*|q|vec.*|mat.*)?|.*(grav|weight).*"


class Piece(NamedTuple):
    """What one of the file's functions returns, or one of the things that it returns."""

    name: str  # of the function
    text: str  # Python in q, dq, ddq and u, which gives it as a flat array or a matrix
    value: Array
    depends_on: set[str]  # which of those four
    shared_call: str  # the call that returns it, if that returns other things too


def drafts(functions: Sequence[Candidate], names: dict[str, object], size: Size) -> Iterator[str]:
    """Yield the adapters that solve for the accelerations, the likeliest first."""
    numpy, importing = call_text.imported("numpy", "np", names)
    pieces = []
    for candidate in functions:
        with candidate.tried():
            for call in _calls(candidate, names, size):
                pieces += _pieces(candidate.name, call, {numpy: np, **names}, numpy, size)

    masses = [each for each in pieces if each.value.ndim == 2 and each.depends_on == {"q"}]
    masses.sort(key=lambda each: not np.allclose(each.value, each.value.T))  # Jacobians last
    for mass, forces in itertools.product(masses, _right_sides(pieces)):
        if mass.shared_call:
            first = f"parts = {mass.shared_call}"
            arguments = f"{mass.text}, {forces}".replace(mass.shared_call, "parts")
        else:
            first, arguments = f"forces = {forces}", f"{mass.text}, forces"
        solving = f"return {numpy}.linalg.solve({arguments})"
        yield function_text(OF_JOINTS, importing + first, solving)

    # Inverse dynamics gives M q̈ + bias. So q̈ = 0 gives the bias, and each unit q̈ a column of M.
    for piece in pieces:
        if piece.value.ndim == 1 and piece.depends_on >= {"q", "dq", "ddq"}:
            trials = f"[{piece.text} for ddq in [0 * q, *{numpy}.eye({size.joints})]]"
            solving = f"return {numpy}.linalg.solve((tau[1:] - tau[0]).T, u - tau[0])"
            yield function_text(OF_JOINTS, f"{importing}tau = {numpy}.array({trials})", solving)


def _right_sides(pieces: list[Piece]) -> Iterator[str]:
    """Yield each way to write u − C q̇ − G. The file may have C, or C q̇, or more of it as one."""
    at_rest = [each for each in pieces if each.value.ndim == 1 and each.depends_on == {"q"}]
    # Where one is surely G, an adapter without it would hide its faults.
    sure = [each for each in at_rest if re.fullmatch(_OF_GRAVITY, each.name.lower())]
    sure = sure or [each for each in at_rest if each.shared_call]
    weights = [f" - {each.text}" for each in sure or at_rest]
    if not sure:
        weights.append("")

    moving = [each for each in pieces if "dq" in each.depends_on and "ddq" not in each.depends_on]
    for piece in sorted(
        moving, key=lambda each: ("u" in each.depends_on, "q" not in each.depends_on)
    ):
        if "u" in piece.depends_on:
            yield piece.text
            continue
        velocity_terms = f"{piece.text} @ dq" if piece.value.ndim == 2 else piece.text
        for weight in weights:
            yield f"u - {velocity_terms}{weight}"


def _calls(candidate: Candidate, names: dict[str, object], size: Size) -> list[str]:
    """Return calls with vectors, with columns, with plain numbers, and with the whole state."""
    needed = needed_names(candidate.function)
    numbers = [call_text.number_named(each) for each in call_text.variables_among(needed, names)]
    ways = [
        (["q", "dq", "ddq"], "u"),
        (["q[:, None]", "dq[:, None]", "ddq[:, None]"], "u[:, None]"),
        (numbers, "u[0]"),
        (["[*q, *dq]", "ddq"], "u"),
        (["[q[0], dq[0], q[1], dq[1]]", "ddq"], "u"),
    ]
    if not has_usual_name(candidate.name):
        ways.append((["q", "dq"], "ddq"))  # inverse dynamics may call its accelerations u
    arguments = (call_text.argument_texts(needed, names, *way) for way in ways)
    return [f"{candidate.expression}({each})" for each in dict.fromkeys(arguments)]


def _pieces(name: str, call: str, names: dict[str, object], numpy: str, size: Size) -> list[Piece]:
    """Return what a call gives that has a number for each joint, or for each pair of joints."""
    found = []
    for part in (call, *(f"{call}[{place}]" for place in range(4))):
        result = _evaluate(part, names, size)
        is_plain = type(result) is np.ndarray and result.dtype == float and 1 not in result.shape
        text = part if is_plain else f"{numpy}.array({part}, float).squeeze()"
        value = _evaluate(text, names, size)
        if not isinstance(value, np.ndarray):
            continue
        if value.shape not in ((size.joints,), (size.joints, size.joints)):
            continue
        changes = {variable: _evaluate(text, names, size, variable) for variable in _VARIABLES}
        depends_on = {x for x in _VARIABLES if not np.array_equal(np.array(changes[x]), value)}
        shared_call = "" if part == call else call
        found.append(Piece(name.rpartition(".")[2], text, value, depends_on, shared_call))
        if part == call:  # so it is one thing, and its rows are no pieces
            break
    return found


def _evaluate(text: str, names: dict[str, object], size: Size, changed: str = "") -> object:
    """Return what Python gives for some numbers, with others for one variable; None if it fails."""
    renew_time_limit()
    variables = {}
    for start, variable in enumerate(_VARIABLES):
        probe = PROBES[1] if variable == changed else PROBES[0]
        variables[variable] = np.array(probe[start : start + size.joints])
    try:
        return eval(text, names, variables)
    except (Exception, SystemExit):
        return None
