"""All that the derivation is told: where each mass is, and what each effort pushes on.

A point is (x, z) with z up. A symbol's name is its name in generated Python.
"""

from dataclasses import dataclass, field
from typing import Any

import sympy as sp

Expr = Any


@dataclass(frozen=True)
class RigidBody:
    """A rigid body: its centre of mass, its angle, and its inertia about that centre."""

    name: str
    mass: Expr
    x: Expr
    z: Expr
    angle: Expr = 0
    inertia: Expr = 0


@dataclass(frozen=True, kw_only=True)
class Heading:
    """What a derivation is of, and the symbols of its state and its efforts."""

    title: str
    about: tuple[str, ...]
    q: tuple[Expr, ...]
    efforts: tuple[Expr, ...]
    # symbol -> field of the model class. With none, generated Python holds its own constants.
    fields: dict[Expr, str] = field(default_factory=dict)

    @property
    def q_dot(self) -> tuple[Expr, ...]:
        return tuple(sp.Symbol(f"{q}_dot") for q in self.q)

    @property
    def q_ddot(self) -> tuple[Expr, ...]:
        return tuple(sp.Symbol(f"{q}_ddot") for q in self.q)


@dataclass(frozen=True, kw_only=True)
class SymbolicModel(Heading):
    """A rig of two joints in a plane, in one choice of coordinates. The first joints are driven."""

    upright: tuple[Expr, Expr]
    bodies: tuple[RigidBody, ...]
    joints: tuple[Expr, Expr]  # how far each joint has moved; efforts and friction act on these
    friction: tuple[Expr, Expr]
    coulomb: tuple[Expr, ...] = ()  # the size of each joint's, if there is any
    # Names for the groups of parameters in T and in U. Each replaces the parameter given with it.
    inertias: dict[Expr, tuple[Expr, Expr]] = field(default_factory=dict)
    weights: dict[Expr, tuple[Expr, Expr]] = field(default_factory=dict)


g = sp.Symbol("g")
sign = sp.Function("sign")  # left undefined, since SymPy's own is for complex numbers
