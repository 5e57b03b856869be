"""Other ways to describe the same rig, and the right equations under each mix of them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.numerics.arrays import Array, Pair, Vector
from polestep.simulation.plant import Plant


@dataclass(frozen=True)
class Convention:
    """One departure from our own description."""

    name: str
    text: str
    unless: str = ""  # the slip that gives exactly the same equations
    body: Callable[[Any], Plant] | None = None  # the model of ours that moves as theirs does
    axes: tuple[Pair, Pair] = ((1, 0), (0, 1))  # our q = axes @ their q + zero
    zero: Pair = (0, 0)
    zero_name: str = ""  # as `--zero` names it
    belt_hint: str = ""  # for equations in which the second motor pushes against the base
    order: tuple[int, ...] | None = None  # what their state holds, as indices into ours


INTERLEAVED = Convention(
    "interleaved",
    "the state is in Gymnasium's CartPole order, with each velocity after its position",
    order=(0, 2, 1, 3),
)
LINEAR = Convention(
    "linear", "the equations are linearised about the state 0, and hold only near it"
)


class Interpretation:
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
        self._tangent = functools.lru_cache(maxsize=8)(self._linearisation)

    def ours(self, state: Vector) -> Array:
        """Return the same state in our coordinates."""
        return np.asarray(self._to_ours @ state + self._zero)

    def accel(self, state: Vector, effort: Vector, model: Plant) -> Array:
        """Return the right accelerations of the user's coordinates."""
        if LINEAR in self.conventions:
            at_zero, A, B = self._tangent(model)
            return self._to_theirs @ (at_zero + A @ self._to_ours @ state + B @ effort)
        # These are the equations as people write them, in which a joint at rest does not stick.
        plant = self.plant(model)
        equations = plant.equations(math.sin, math.cos)
        accelerations = equations(*self.ours(state).tolist(), *plant.joint_efforts(effort))
        return np.asarray(self._to_theirs @ accelerations)

    def _linearisation(self, model: Plant) -> tuple[Array, Array, Array]:
        plant = self.plant(model)
        A, B = plant.linearize(self._zero)
        at_zero = plant.equations(math.sin, math.cos)(*self._zero, 0.0, 0.0)
        return np.array(at_zero), A[2:], B[2:]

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
