"""What `polestep derive` is told of the cart-pole: where its masses are, and what drives them."""

import sympy as sp

from polestep.equations.symbolic import RigidBody, SymbolicModel, g


def symbolic_model() -> SymbolicModel:
    """Describe the cart-pole."""
    x, theta, F, M, m, l, k1, k2 = sp.symbols("x theta F M m l k1 k2")
    centre = x + l / 2 * sp.sin(theta), l / 2 * sp.cos(theta)
    return SymbolicModel(
        title="Cart-pole",
        about=(
            "A force F pushes a cart of mass M, which carries a uniform rod of mass m and full "
            "length l.",
            "The rod's angle is 0 upright, and positive when it leans to +x.",
        ),
        q=(x, theta),
        upright=(0, 0),
        bodies=(RigidBody("cart", M, x, 0), RigidBody("pole", m, *centre, theta, m * l**2 / 12)),
        joints=(x, theta),
        efforts=(F,),
        friction=(k1, k2),
        fields={M: "cart_mass", m: "pole_mass", l: "pole_length", g: "gravity"}
        | {k1: "cart_friction", k2: "pole_friction"},
    )
