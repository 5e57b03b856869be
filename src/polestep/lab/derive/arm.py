"""What `polestep derive` is told of the arm: where its masses are, and what drives them."""

import sympy as sp

from polestep.lab.derive.symbolic import RigidBody, SymbolicModel, g


def symbolic_model(*, absolute: bool = False, full: bool = False) -> SymbolicModel:
    """Describe the arm, in joint angles or with both angles taken from the horizontal.

    In `full` it has a payload and Coulomb friction.
    """
    m1, m2, l1, lg1, lg2, I1, I2, k1, k2 = sp.symbols("m1 m2 l1 lg1 lg2 I1 I2 k1 k2")
    a, b, d, g1, g2 = sp.symbols("a b d g1 g2")
    l2, mp, f1, f2 = sp.symbols("l2 mp f1 f2")
    payload = mp if full else 0
    q = sp.symbols("theta1 theta2" if absolute else "q1 q2")
    upper, fore = q if absolute else (q[0], q[0] + q[1])
    elbow = l1 * sp.cos(upper), l1 * sp.sin(upper)
    centre = elbow[0] + lg2 * sp.cos(fore), elbow[1] + lg2 * sp.sin(fore)
    tip = elbow[0] + l2 * sp.cos(fore), elbow[1] + l2 * sp.sin(fore)
    at_elbow, moment = m2 + payload, m2 * lg2 + payload * l2
    return SymbolicModel(
        title=f"2-link arm in {'absolute' if absolute else 'joint'} angles",
        about=(
            "The links have masses m1 and m2, centres of mass lg1 and lg2 from their joints, and "
            "inertias I1 and I2 about those centres.",
            "The upper link has length l1. There is a motor in the shoulder and one in the elbow.",
            *["The forearm has length l2, and a point mass mp at its tip."] * full,
            "Both angles are taken from the horizontal."
            if absolute
            else "The first angle is taken from the horizontal, the second from the upper link.",
        ),
        q=q,
        upright=(sp.pi / 2, sp.pi / 2 if absolute else 0),
        bodies=(
            RigidBody("upper", m1, lg1 * sp.cos(upper), lg1 * sp.sin(upper), upper, I1),
            RigidBody("fore", m2, *centre, fore, I2),
            *[RigidBody("payload", mp, *tip)] * full,
        ),
        joints=(upper, fore - upper),
        efforts=sp.symbols("tau1 tau2"),
        friction=(k1, k2),
        coulomb=(f1, f2) if full else (),
        fields={symbol: symbol.name.lower() for symbol in (m1, m2, l1, lg1, lg2, I1, I2)}
        | {g: "gravity", k1: "friction1", k2: "friction2"}
        | {l2: "l2", mp: "payload", f1: "coulomb1", f2: "coulomb2"},
        inertias={
            a: (I1 + m1 * lg1**2 + at_elbow * l1**2, I1),
            b: (moment * l1, lg2),
            d: (I2 + m2 * lg2**2 + payload * l2**2, I2),
        },
        weights={g1: (g * (m1 * lg1 + at_elbow * l1), m1), g2: (g * moment, lg2)},
    )
