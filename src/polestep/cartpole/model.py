"""A cart that carries a pole on a free pivot.

The state is (x, θ, ẋ, θ̇). θ is 0 upright and positive when the pole leans to +x. The effort is
the force on the cart, along +x.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from polestep.numerics.arrays import Pair, Vector
from polestep.numerics.runge_kutta import Equations
from polestep.settings.fields import WithDerived, setting
from polestep.simulation.friction import DryFriction, check_stiction
from polestep.simulation.plant import Function, Plant, dry_friction


@dataclass(frozen=True, kw_only=True)
class CartPole(WithDerived, Plant):
    """The cart-pole's free equations, in SI units. `pole_length` is the pole's full length.

    A pole with no `pole_centre` or `pole_inertia` is a uniform rod.
    """

    joints = ("cart", "pole")
    motors = ("cart",)
    sliding_joints = ("cart",)

    cart_mass: float = setting(1.0, "Mass of the cart", "kg", above=0, low=1e-9, high=200)
    pole_mass: float = setting(0.1, "Mass of the pole", "kg", above=0, low=1e-9, high=50)
    pole_length: float = setting(1.0, "Full length of the pole", "m", above=0, low=1e-6, high=20)
    gravity: float = setting(9.81, "Acceleration of gravity", "m/s²", low=0, high=100)
    cart_friction: float = setting(0.0, "Viscous friction of the rail", "N·s/m", low=0, high=1e3)
    pole_friction: float = setting(0.0, "Viscous friction of the pivot", "N·m·s", low=0, high=1e3)
    pole_centre: float = setting(
        None, "Pivot to the pole's centre of mass", "m", above=0, low=1e-9, high=20
    )
    pole_inertia: float = setting(
        None, "Inertia of the pole about its centre", "kg·m²", low=0, high=1e9
    )
    cart_coulomb: float = setting(0.0, "Coulomb friction of the rail", "N", low=0, high=1e4)
    pole_coulomb: float = setting(0.0, "Coulomb friction of the pivot", "N·m", low=0, high=1e4)
    cart_stiction: float = setting(
        0.0, "Static friction of the rail; 0 is the same as cart_coulomb", "N", low=0, high=1e4
    )
    pole_stiction: float = setting(
        0.0, "Static friction of the pivot; 0 is the same as pole_coulomb", "N·m", low=0, high=1e4
    )

    def _check(self) -> None:
        check_stiction("cart_stiction", self.cart_stiction, self.cart_coulomb)
        check_stiction("pole_stiction", self.pole_stiction, self.pole_coulomb)

    def _derived_values(self) -> dict[str, float]:
        """A uniform rod has its centre at l / 2, and the inertia m l² / 12 about it."""
        m, l = self.pole_mass, self.pole_length
        return {"pole_centre": l / 2, "pole_inertia": m * l * l / 12}

    @cached_property
    def _masses(self) -> "Masses":
        m, centre = self.pole_mass, self.pole_centre
        return Masses(self.cart_mass + m, m * centre, self.pole_inertia + m * centre**2)

    @property
    def viscous_friction(self) -> Pair:
        """The coefficient of viscous friction in each joint."""
        return self.cart_friction, self.pole_friction

    @cached_property
    def _dry_friction(self) -> tuple[DryFriction, DryFriction]:
        total, moment, inertia = self._masses
        return (
            DryFriction.of_joint(
                self.cart_coulomb, self.cart_stiction, total - moment**2 / inertia
            ),
            DryFriction.of_joint(
                self.pole_coulomb, self.pole_stiction, inertia - moment**2 / total
            ),
        )

    @cached_property
    def _without_dry_friction(self) -> "CartPole":
        return replace(self, cart_coulomb=0, pole_coulomb=0, cart_stiction=0, pole_stiction=0)

    def equations(self, sin: Function, cos: Function) -> Equations:
        """Return the accelerations as a function.

        M is the cart's mass. The pole has the mass m, its centre at lg, and the inertia I about it.

        (M + m) ẍ + m lg cos θ θ̈ = F + m lg sin θ θ̇² − b₁ ẋ − c₁ sign ẋ
        m lg cos θ ẍ + (I + m lg²) θ̈ = τ + m g lg sin θ − b₂ θ̇ − c₂ sign θ̇
        """
        total, moment, inertia = self._masses
        weight, product = moment * self.gravity, total * inertia
        b1, b2 = self.viscous_friction
        has_friction, dry = bool(b1 or b2), dry_friction(self)

        def accel(x: Any, theta: Any, v: Any, w: Any, force: Any, torque: Any) -> tuple[Any, Any]:
            if has_friction:
                force, torque = force - b1 * v, torque - b2 * w
            if dry:
                force, torque = force - dry[0].force(v), torque - dry[1].force(w)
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
        total, moment, inertia = self._masses
        return total * v * v / 2 + moment * math.cos(theta) * v * w + inertia * w * w / 2

    def potential_energy(self, state: Vector) -> float:
        """Return U in joules, zero with the pole level."""
        return self._masses.moment * self.gravity * math.cos(state[1])


class Masses(NamedTuple):
    """The motion depends on the masses and lengths through these three alone."""

    total: float  # M + m
    moment: float  # m lg, of the pole about its pivot
    inertia: float  # I + m lg², likewise


def masses(model: CartPole) -> Masses:
    """Return a model's three."""
    return model._masses


def rod_length(model: CartPole) -> float:
    """Return the length of the uniform rod that swings as the pole does."""
    return 1.5 * masses(model).inertia / masses(model).moment


def swing_frequency(model: CartPole) -> float:
    """Return ω = √(m g lg / (I + m lg²)), in rad/s, at which the pole swings under a held cart."""
    return math.sqrt(1.5 * model.gravity / rod_length(model))


def centre_of_mass(model: CartPole, state: Vector) -> Pair:
    """Return the position and the velocity of the whole machine's centre, along the rail."""
    x, theta, v, w = state
    offset = masses(model).moment / masses(model).total
    return x + offset * math.sin(theta), v + offset * math.cos(theta) * w
