"""Other ways to describe the same plant: other zeros, signs, angles, bodies and state orders.

Whatever the conventions, the plant's own positions follow from the author's by

    our q = axes @ their q + zero
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from polestep.numerics.arrays import Array, Scalar, Vector
from polestep.numerics.runge_kutta import Equations
from polestep.simulation.linear import linear_equations
from polestep.simulation.plant import Plant, joint_slopes


@dataclass(frozen=True, eq=False, kw_only=True)
class Convention:
    """One way in which an author's description may differ from ours."""

    name: str
    text: str = ""  # for the report
    slip: str = ""  # a mistake that gives exactly the same equations
    axes: ArrayLike | None = None  # (joints, joints)
    zero: Vector | None = None  # our positions when theirs are all 0, in rad or m
    zero_name: str = ""  # as `--zero` names that pose
    # Given the model that they read, returns the model of ours that moves as theirs does.
    body: Callable[[Plant], Plant] | None = None
    # Given a plant and a state, returns the equations linearised about that state.
    linearise: Callable[[Plant, Vector], Equations] | None = None
    state_order: tuple[int, ...] | None = None  # what their state holds, as indices into (q, v)
    belt_hint: str = ""  # for equations in which the second motor pushes against the base


def _linearise_with_no_effort(plant: Plant, state: Vector) -> Equations:
    """Return q̈ = f(z₀) + J (z − z₀), where z is the state and the efforts, which are 0 in z₀."""
    no_efforts = [0.0] * len(plant.joints)
    centre = np.array([*state, *no_efforts])
    at_centre = np.array(plant.equations(math.sin, math.cos)(*centre))
    slopes = joint_slopes(plant, state, no_efforts)

    def equations(*z: Scalar) -> tuple[Scalar, ...]:
        return tuple(at_centre[:, None] + slopes @ (np.array(z) - centre[:, None]))

    return equations


INTERLEAVED = Convention(
    name="interleaved",
    text="the state is in Gymnasium's CartPole order, with each velocity after its position",
    state_order=(0, 2, 1, 3),
)
LINEAR = Convention(
    name="linear",
    text="the equations are linearised about the state 0, and hold only near it",
    linearise=_linearise_with_no_effort,
)


def linear_about(equilibrium: Vector) -> Convention:
    """Return the convention of a linear model about a pose (rad or m) that the motors hold."""
    return Convention(name="linear", zero=equilibrium, linearise=linear_equations)


class Interpretation:
    """A mix of conventions, under which someone's equations are read."""

    def __init__(self, joints: int, conventions: Sequence[Convention] = ()) -> None:
        self.conventions = tuple(conventions)
        self.axes: Array = np.eye(joints)
        self.zero: Array = np.zeros(joints)
        self.state_order = tuple(range(2 * joints))
        self._body: Callable[[Plant], Plant] | None = None
        self._linearise: Callable[[Plant, Vector], Equations] | None = None
        for convention in conventions:
            if convention.axes is not None:
                self.axes = self.axes @ np.array(convention.axes, dtype=float)
            if convention.zero is not None:
                self.zero = self.zero + convention.zero
            if convention.state_order is not None:
                self.state_order = convention.state_order
            if convention.body is not None:
                self._body = convention.body
            if convention.linearise is not None:
                self._linearise = convention.linearise

    @property
    def is_linear(self) -> bool:
        """Whether the equations are linearised about their zero."""
        return self._linearise is not None

    @functools.cached_property
    def inverse_axes(self) -> Array:
        """The matrix that turns our velocities or accelerations into theirs."""
        return np.asarray(np.linalg.inv(self.axes))

    def our_positions(self, q: Array) -> Array:
        """Turn their positions, as (joints, poses), into ours."""
        return self.axes @ q + self.zero[:, None]

    def plant(self, model: Plant) -> Plant:
        """Return the plant of ours that moves as theirs does when they read this model."""
        if self._body is None:
            return model
        return self._body(model)

    def equations(self, plant: Plant) -> Equations:
        """Return the plant's equations in our coordinates. Each argument may be an array.

        As in the equations that people write, a joint at rest does not stick.
        """
        if self._linearise is None:
            return plant.equations(np.sin, np.cos)
        at_rest = [*self.zero, *np.zeros_like(self.zero)]
        return self._linearise(plant, at_rest)
