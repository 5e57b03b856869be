"""What `polestep derive` is told of the cart-pole: where its masses are, and what drives them."""

import sympy as sp

from polestep.lab.derive.symbolic import RigidBody, SymbolicModel, g


def symbolic_model(*, full: bool = False) -> SymbolicModel:
    """Describe the cart-pole with a uniform rod, or `full` with any pole and Coulomb friction."""
    x, theta, F, M, m, l, lg, I, k1, k2, f1, f2 = sp.symbols("x theta F M m l lg I k1 k2 f1 f2")
    distance, inertia = (lg, I) if full else (l / 2, m * l**2 / 12)
    centre = x + distance * sp.sin(theta), distance * sp.cos(theta)
    if full:
        pole = "a pole of mass m, with its centre at lg and the inertia I about that centre."
    else:
        pole = "a uniform rod of mass m and full length l."
    return SymbolicModel(
        title="Cart-pole",
        about=(
            f"A force F pushes a cart of mass M, which carries {pole}",
            "The pole's angle is 0 upright, and positive when it leans to +x.",
        ),
        q=(x, theta),
        upright=(0, 0),
        bodies=(RigidBody("cart", M, x, 0), RigidBody("pole", m, *centre, theta, inertia)),
        joints=(x, theta),
        efforts=(F,),
        friction=(k1, k2),
        coulomb=(f1, f2) if full else (),
        fields={M: "cart_mass", m: "pole_mass", l: "pole_length", g: "gravity"}
        | {lg: "pole_centre", I: "pole_inertia", k1: "cart_friction", k2: "pole_friction"}
        | {f1: "cart_coulomb", f2: "pole_coulomb"},
    )
