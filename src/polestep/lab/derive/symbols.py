"""Put symbols for a mechanism's masses and lengths, and derive its equations in those."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from polestep.lab.derive.symbolic import Expr, g
from polestep.mechanism.bodies import BASE, JointedBody
from polestep.mechanism.lagrange import Dynamics, derive
from polestep.mechanism.polynomials import PER_JOINT

_MOST_TERMS, _MOST_SYMBOLIC_TERMS = 80, 160  # of T; with more, symbols would be unreadable
_AXES = "xyz"


class Parameter(NamedTuple):
    """A symbol, and what it stands for."""

    symbol: Expr
    value: float
    unit: str
    meaning: str


class _Candidate(NamedTuple):
    """One component of a quantity. If it is the only one that matters, its axes are left out."""

    letter: str
    axes: str
    number: int
    value: float
    unit: str
    meaning: str


def squared_up(body: JointedBody, tolerance: float) -> JointedBody:
    """Take a mounting that is nearly square, as by rpy="1.5708 0 0", for exactly so."""

    def snapped(values: Any) -> Any:
        near = np.abs(np.subtract(values, np.round(values))) <= tolerance
        return np.where(near, np.round(values), values).tolist()

    def cleaned(values: Any) -> Any:
        return np.where(np.abs(values) <= tolerance * np.abs(values).max(), 0, values).tolist()

    return replace(
        body,
        rotation=snapped(body.rotation),
        axis=snapped(body.axis),
        offset=(0, 0, 0) if body.parent == BASE else cleaned(body.offset),  # it only shifts U
        centre=cleaned(body.centre),
        inertia=cleaned(body.inertia),
    )


def derive_with_symbols(
    bodies: list[JointedBody], gravity: float
) -> tuple[Dynamics, list[Parameter]]:
    """Return the dynamics and their parameters. With too many terms, they have numbers instead."""
    numeric = derive(bodies, gravity)
    if len(numeric.T) > _MOST_TERMS:
        return numeric, []
    candidates: dict[Expr, _Candidate] = {}
    symbolic = [_with_symbols(bodies, index, candidates) for index in range(len(bodies))]
    dynamics = derive(symbolic, g, [*candidates, g])
    if len(dynamics.T) > _MOST_SYMBOLIC_TERMS:
        return numeric, []
    degrees = np.maximum(dynamics.T.degrees(), dynamics.U.degrees())[PER_JOINT * len(bodies) :]
    counts = Counter(
        (c.letter, c.number) for c, d in zip(candidates.values(), degrees, strict=False) if d > 0
    )
    parameters = []
    for (letter, axes, number, *about), degree in zip(candidates.values(), degrees, strict=False):
        name = f"{letter}{axes if counts[letter, number] > 1 or degree <= 0 else ''}{number}"
        parameters.append(Parameter(sp.Symbol(name), *about))  # type: ignore[arg-type]
    return dynamics, [*parameters, Parameter(g, gravity, "m/s²", "gravity")]


def _with_symbols(
    bodies: list[JointedBody], index: int, candidates: dict[Expr, _Candidate]
) -> JointedBody:
    body, number = bodies[index], index + 1

    def symbol(value: float, letter: str, axes: str, number: int, unit: str, meaning: str) -> Expr:
        if not value:
            return 0
        candidate = _Candidate(letter, axes, number, abs(value), unit, meaning)
        known = next((s for s, other in candidates.items() if other == candidate), sp.Dummy())
        candidates[known] = candidate
        return known if value > 0 else -known

    def lengths(values: Any, letter: str, number: int, meaning: str) -> Any:
        return [
            symbol(value, letter, axis, number, "m", f"{meaning}, along {'-' * (value < 0)}{axis}")
            for value, axis in zip(values, _AXES, strict=True)
        ]

    def moment(i: int, j: int) -> Expr:
        i, j = sorted((i, j))
        axes = _AXES[i] + _AXES[j]
        sign = "minus " * (body.inertia[i][j] < 0)
        meaning = f"{sign}i{axes} of {body.link}, about its centre of mass"
        return symbol(body.inertia[i][j], "I", axes, number, "kg·m²", meaning)

    mass = symbol(body.mass, "m", "", number, "kg", f"mass of {body.link}")
    # A link's length has that link's number, unless the link carries several joints.
    is_only_child = [other.parent for other in bodies].count(body.parent) == 1
    letter, owner = ("l", body.parent + 1) if is_only_child else ("d", number)
    offset = lengths(body.offset, letter, owner, f"{bodies[body.parent].joint} to {body.joint}")
    centre = lengths(body.centre, "lg", number, f"{body.joint} to the centre of {body.link}")
    inertia: Any = [[moment(i, j) for j in range(3)] for i in range(3)]
    unit = "kg" if body.slides else "kg·m²"
    armature = symbol(
        body.armature, "J", "", number, unit, f"rotor of {body.joint}, through its gear"
    )
    return replace(
        body, mass=mass, offset=offset, centre=centre, inertia=inertia, armature=armature
    )
