"""A cart that carries a uniform rod on a free pivot.

The state is (x, θ, ẋ, θ̇). θ is 0 upright and positive when the rod leans to +x. The effort is the
force on the cart, along +x.
"""

import math
from dataclasses import dataclass
from typing import Any

from polestep.numerics.arrays import Pair, Vector
from polestep.numerics.runge_kutta import Equations
from polestep.settings import setting
from polestep.simulation.plant import Function, Plant


@dataclass(frozen=True, kw_only=True)
class CartPole(Plant):
    """The cart-pole's free equations, in SI units. `pole_length` is the rod's full length."""

    joints = ("cart", "pole")
    motors = ("cart",)
    sliding_joints = ("cart",)

    cart_mass: float = setting(1.0, "Mass of the cart", "kg", above=0, low=1e-9, high=200)
    pole_mass: float = setting(
        0.1, "Mass of the pole, a uniform rod", "kg", above=0, low=1e-9, high=50
    )
    pole_length: float = setting(1.0, "Full length of the pole", "m", above=0, low=1e-6, high=20)
    gravity: float = setting(9.81, "Acceleration of gravity", "m/s²", low=0, high=100)
    cart_friction: float = setting(0.0, "Viscous friction of the rail", "N·s/m", low=0, high=1e3)
    pole_friction: float = setting(0.0, "Viscous friction of the pivot", "N·m·s", low=0, high=1e3)

    @property
    def viscous_friction(self) -> Pair:
        """The coefficient of viscous friction in each joint."""
        return self.cart_friction, self.pole_friction

    def equations(self, sin: Function, cos: Function) -> Equations:
        """Return the accelerations as a function, with M the cart's mass and m and l the rod's.

        (M + m) ẍ + (m l / 2) cos θ θ̈ = F + (m l / 2) sin θ θ̇² − b₁ ẋ
        (m l / 2) cos θ ẍ + (m l² / 3) θ̈ = τ + (m g l / 2) sin θ − b₂ θ̇
        """
        total = self.cart_mass + self.pole_mass
        moment = self.pole_mass * self.pole_length / 2
        inertia = self.pole_mass * self.pole_length**2 / 3
        weight, product = moment * self.gravity, total * inertia
        b1, b2 = self.viscous_friction
        has_friction = bool(b1 or b2)

        def accel(x: Any, theta: Any, v: Any, w: Any, force: Any, torque: Any) -> tuple[Any, Any]:
            if has_friction:
                force, torque = force - b1 * v, torque - b2 * w
            # Solve [[total, coupling], [coupling, inertia]] (ẍ, θ̈) = (on_cart, on_pole).
            s, coupling = sin(theta), moment * cos(theta)
            on_cart = force + moment * s * w * w
            on_pole = torque + weight * s
            det = product - coupling * coupling
            x_ddot = (inertia * on_cart - coupling * on_pole) / det
            return x_ddot, (total * on_pole - coupling * on_cart) / det

        return accel

    def kinetic_energy(self, state: Vector) -> float:
        """Return T in joules."""
        _, theta, v, w = state
        m, l = self.pole_mass, self.pole_length
        pole = m * (v * v + l * math.cos(theta) * v * w + l * l * w * w / 3) / 2
        return self.cart_mass * v * v / 2 + pole

    def potential_energy(self, state: Vector) -> float:
        """Return U in joules, zero with the pole level."""
        return self.pole_mass * self.gravity * self.pole_length * math.cos(state[1]) / 2


def swing_frequency(model: CartPole) -> float:
    """Return ω = √(3g / 2l), in rad/s, at which the pole swings under a cart that is held."""
    return math.sqrt(1.5 * model.gravity / model.pole_length)


def centre_of_mass(model: CartPole, state: Vector) -> Pair:
    """Return the position and the velocity of the whole machine's centre, along the rail."""
    x, theta, v, w = state
    offset = model.pole_mass * model.pole_length / (2 * (model.cart_mass + model.pole_mass))
    return x + offset * math.sin(theta), v + offset * math.cos(theta) * w
