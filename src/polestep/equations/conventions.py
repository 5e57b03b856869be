"""Other ways to describe the same rig, and the right equations under each mix of them."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.numerics.plant import Array, Pair, Plant, Vector


@dataclass(frozen=True)
class Convention:
    """One departure from our own description."""

    name: str
    text: str
    unless: str = ""  # the slip that gives exactly the same equations
    body: Callable[[Any], Plant] | None = None  # the model of ours that moves as theirs does
    axes: tuple[Pair, Pair] = ((1, 0), (0, 1))  # our q = axes @ their q + zero
    zero: Pair = (0, 0)
    order: tuple[int, ...] | None = None  # what their state holds, as indices into ours


def _pole(centre: float, spread: float) -> Callable[[CartPole], CartPole]:
    """A pole with its centre at centre × l, and an inertia of spread × m l² about that centre."""

    def as_rod(model: CartPole) -> CartPole:
        # The motion depends only on the total mass and the pole's two moments about the pivot.
        length = 1.5 * (centre**2 + spread) / centre * model.pole_length
        mass = 2 * model.pole_mass * centre * model.pole_length / length
        cart = model.cart_mass + model.pole_mass - mass
        return dataclasses.replace(model, cart_mass=cart, pole_mass=mass, pole_length=length)

    return as_rod


def _links(**fields: Callable[[Any, Any, Any, Any], Any]) -> Callable[[Arm], Arm]:
    """An arm whose `lg` and `i` are functions of each link's m, l, lg and i."""

    def as_ours(model: Arm) -> Arm:
        changes = {
            f"{name}{link}": rule(*(getattr(model, f"{f}{link}") for f in ("m", "l", "lg", "i")))
            for name, rule in fields.items()
            for link in (1, 2)
        }
        return dataclasses.replace(model, **changes)

    return as_ours


INTERLEAVED = Convention(
    "interleaved",
    "the state is in Gymnasium's CartPole order, with each velocity after its position",
    order=(0, 2, 1, 3),
)
POLES = (
    Convention(
        "half length",
        "l is the half length of the pole",
        "the pole is twice as long as pole_length says",
        _pole(1, 1 / 3),
    ),
    Convention("point mass", "the pole is a point mass at distance l", body=_pole(1, 0)),
    Convention(
        "point mass at the middle",
        "the pole is a point mass at distance l/2",
        "the rod's own inertia, m l²/12, is missing",
        _pole(1 / 2, 0),
    ),
)
POLE_ANGLES = (
    Convention(
        "other sign",
        "θ has the other sign: positive when the pole leans to −x",
        "the terms that couple cart and pole have the wrong sign",
        axes=((1, 0), (0, -1)),
    ),
    Convention(
        "hanging",
        "θ is measured from hanging, positive when the pole swings to +x",
        "gravity has the wrong sign",
        axes=((1, 0), (0, -1)),
        zero=(0, math.pi),
    ),
    Convention(
        "hanging, other sign",
        "θ is measured from hanging, with the other sign: positive when the pole swings to −x",
        "every sin θ and cos θ has the wrong sign",
        zero=(0, math.pi),
    ),
)
LINKS = (
    Convention(
        "point masses",
        "each link is a point mass at its far end",
        body=_links(lg=lambda m, l, lg, i: l, i=lambda *_: 0.0),
    ),
    Convention(
        "point masses at the centres",
        "each link is a point mass at lg",
        "the links' own inertias, i1 and i2, are missing",
        _links(i=lambda *_: 0.0),
    ),
    Convention(
        "uniform rods",
        "each link is a uniform rod, whatever its lg and i",
        body=_links(lg=lambda *_: None, i=lambda *_: None),
    ),
    Convention(
        "inertia about the joints",
        "i1 and i2 are taken about the joints, not the centres of mass",
        "m1 lg1² and m2 lg2² are missing from the inertia",
        _links(i=lambda m, l, lg, i: i - m * lg**2),
    ),
)
ARM_ZEROS = tuple(
    Convention(
        name,
        f"angles are measured from {name}, not from the horizontal",
        f"gravity has {sine} where it needs cos",
        zero=(zero, 0),
    )
    for name, sine, zero in (("hanging", "sin", -math.pi / 2), ("upright", "−sin", math.pi / 2))
)
ABSOLUTE = Convention(
    "absolute",
    "the angles are absolute: the second is not measured from the upper link",
    axes=((1, 0), (-1, 1)),
)


class Reading:
    """The right equations under some conventions.

    States are in the user's coordinates, but always with the positions first.
    """

    def __init__(self, conventions: tuple[Convention, ...]) -> None:
        self.conventions = conventions
        self.order = next((c.order for c in conventions if c.order), (0, 1, 2, 3))
        body = next((c.body for c in conventions if c.body), lambda model: model)
        self.plant: Callable[[Plant], Plant] = functools.lru_cache(maxsize=8)(body)
        axes = functools.reduce(np.matmul, (c.axes for c in conventions), np.eye(2))
        self._to_ours, self._to_theirs = np.kron(np.eye(2), axes), np.linalg.inv(axes)
        self._zero = sum((np.array([*c.zero, 0, 0]) for c in conventions), np.zeros(4))

    def ours(self, state: Vector) -> Array:
        """Return the same state in our coordinates."""
        return np.asarray(self._to_ours @ state + self._zero)

    def accel(self, state: Vector, effort: Vector, model: Plant) -> Array:
        """Return the right accelerations of the user's coordinates."""
        return self._to_theirs @ self.plant(model).accel(self.ours(state).tolist(), effort)

    def energy(self, state: Vector, model: Plant) -> float:
        """Return T + U in joules."""
        return self.plant(model).energy(self.ours(state))

    def mass_matrix(self, state: Vector, model: Plant) -> Array:
        """Return M, read off T = q̇ᵀ M q̇ / 2."""
        first, second, both = (
            self.plant(model).kinetic_energy(self.ours([*state[:2], *velocity]))
            for velocity in ((1, 0), (0, 1), (1, 1))
        )
        coupling = both - first - second
        return np.array([[2 * first, coupling], [coupling, 2 * second]])
