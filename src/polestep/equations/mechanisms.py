"""All that the derivation is told: where each mass is, and what each effort pushes on.

A point is (x, z) with z up. A symbol's name is its name in generated Python.
"""

from dataclasses import dataclass, field
from typing import Any

import sympy as sp

Expr = Any


@dataclass(frozen=True)
class Body:
    """A rigid body: its centre of mass, its angle, and its inertia about that centre."""

    name: str
    mass: Expr
    x: Expr
    z: Expr
    angle: Expr = 0
    inertia: Expr = 0


@dataclass(frozen=True, kw_only=True)
class Mechanism:
    """A rig in one choice of coordinates."""

    title: str
    about: tuple[str, ...]
    q: tuple[Expr, Expr]
    upright: tuple[Expr, Expr]
    bodies: tuple[Body, ...]
    joints: tuple[Expr, Expr]  # how far each joint has moved; efforts and friction act on these
    efforts: tuple[Expr, ...]  # of the first joints
    friction: tuple[Expr, Expr]
    fields: dict[Expr, str]  # symbol -> field of the model class
    # Names for the groups of parameters in T and in U. Each replaces the parameter given with it.
    inertias: dict[Expr, tuple[Expr, Expr]] = field(default_factory=dict)
    weights: dict[Expr, tuple[Expr, Expr]] = field(default_factory=dict)

    @property
    def q_dot(self) -> tuple[Expr, ...]:
        return tuple(sp.Symbol(f"{q}_dot") for q in self.q)

    @property
    def q_ddot(self) -> tuple[Expr, ...]:
        return tuple(sp.Symbol(f"{q}_ddot") for q in self.q)


g = sp.Symbol("g")


def cartpole() -> Mechanism:
    """Describe the cart-pole."""
    x, theta, F, M, m, l, k1, k2 = sp.symbols("x theta F M m l k1 k2")
    centre = x + l / 2 * sp.sin(theta), l / 2 * sp.cos(theta)
    return Mechanism(
        title="Cart-pole",
        about=(
            "A force F pushes a cart of mass M, which carries a uniform rod of mass m and full "
            "length l.",
            "The rod's angle is 0 upright, and positive when it leans to +x.",
        ),
        q=(x, theta),
        upright=(0, 0),
        bodies=(Body("cart", M, x, 0), Body("pole", m, *centre, theta, m * l**2 / 12)),
        joints=(x, theta),
        efforts=(F,),
        friction=(k1, k2),
        fields={M: "cart_mass", m: "pole_mass", l: "pole_length", g: "gravity"}
        | {k1: "cart_friction", k2: "pole_friction"},
    )


def arm(*, absolute: bool = False) -> Mechanism:
    """Describe the arm, in joint angles or with both angles taken from the horizontal."""
    m1, m2, l1, lg1, lg2, I1, I2, k1, k2 = sp.symbols("m1 m2 l1 lg1 lg2 I1 I2 k1 k2")
    a, b, d, g1, g2 = sp.symbols("a b d g1 g2")
    q = sp.symbols("theta1 theta2" if absolute else "q1 q2")
    upper, fore = q if absolute else (q[0], q[0] + q[1])
    elbow = l1 * sp.cos(upper), l1 * sp.sin(upper)
    centre = elbow[0] + lg2 * sp.cos(fore), elbow[1] + lg2 * sp.sin(fore)
    return Mechanism(
        title=f"2-link arm in {'absolute' if absolute else 'joint'} angles",
        about=(
            "The links have masses m1 and m2, centres of mass lg1 and lg2 from their joints, and "
            "inertias I1 and I2 about those centres.",
            "The upper link has length l1. There is a motor in the shoulder and one in the elbow.",
            "Both angles are taken from the horizontal."
            if absolute
            else "The first angle is taken from the horizontal, the second from the upper link.",
        ),
        q=q,
        upright=(sp.pi / 2, sp.pi / 2 if absolute else 0),
        bodies=(
            Body("upper", m1, lg1 * sp.cos(upper), lg1 * sp.sin(upper), upper, I1),
            Body("fore", m2, *centre, fore, I2),
        ),
        joints=(upper, fore - upper),
        efforts=sp.symbols("tau1 tau2"),
        friction=(k1, k2),
        fields={symbol: symbol.name.lower() for symbol in (m1, m2, l1, lg1, lg2, I1, I2)}
        | {g: "gravity", k1: "friction1", k2: "friction2"},
        inertias={
            a: (I1 + m1 * lg1**2 + m2 * l1**2, I1),
            b: (m2 * l1 * lg2, l1),
            d: (I2 + m2 * lg2**2, I2),
        },
        weights={g1: (g * (m1 * lg1 + m2 * l1), m1), g2: (g * m2 * lg2, lg2)},
    )
