"""What the cart-pole and the arm share: two joints, and an RK4 step over their equations.

A state is (q1, q2, v1, v2). Each model writes its equations once, in arithmetic that serves plain
floats and numpy arrays alike; floats are several times faster for a single state.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polestep.settings import Settings

Array = NDArray[np.float64]
Pair = tuple[float, float]
State = tuple[float, float, float, float]
Vector = Sequence[float] | Array
Effort = float | Vector
Function = Callable[[Any], Any]
# (q1, q2, v1, v2, u1, u2) -> (a1, a2), where u is the force or torque on each joint.
Equations = Callable[[Any, Any, Any, Any, Any, Any], tuple[Any, Any]]

MAX_ROLLOUT_STATES = 50_000_000  # 1.6 GB of results


def rk4(f: Equations, state: Any, u1: Any, u2: Any, dt: float) -> State:
    """Take one classical Runge-Kutta step under constant efforts, unrolled for speed."""
    q1, q2, v1, v2 = state
    half = 0.5 * dt
    a1, a2 = f(q1, q2, v1, v2, u1, u2)
    w1, w2 = v1 + half * a1, v2 + half * a2
    b1, b2 = f(q1 + half * v1, q2 + half * v2, w1, w2, u1, u2)
    x1, x2 = v1 + half * b1, v2 + half * b2
    c1, c2 = f(q1 + half * w1, q2 + half * w2, x1, x2, u1, u2)
    y1, y2 = v1 + dt * c1, v2 + dt * c2
    d1, d2 = f(q1 + dt * x1, q2 + dt * x2, y1, y2, u1, u2)
    sixth = dt / 6.0
    return (
        q1 + sixth * (v1 + 2.0 * (w1 + x1) + y1),
        q2 + sixth * (v2 + 2.0 * (w2 + x2) + y2),
        v1 + sixth * (a1 + 2.0 * (b1 + c1) + d1),
        v2 + sixth * (a2 + 2.0 * (b2 + c2) + d2),
    )


def wrap(angle: Any) -> Any:
    """Return the same direction in [-π, π), for a float or an array."""
    return (angle + math.pi) % math.tau - math.pi


def clip(value: float, low: float, high: float) -> float:
    """numpy's clip for a plain float, at a fraction of the cost. NaN stays NaN."""
    return low if value < low else high if value > high else value


@dataclass(frozen=True, kw_only=True)
class Plant(Settings, ABC):
    """A mechanism with two joints. These are its free equations: no stops and no effort limit."""

    joints: ClassVar[tuple[str, str]]
    _motors: ClassVar[int]  # how many joints are driven, counted from the first
    _slides: ClassVar[bool] = False  # whether the first joint is prismatic

    @property
    @abstractmethod
    def _friction(self) -> Pair: ...

    @abstractmethod
    def _equations(self, sin: Function, cos: Function) -> Equations: ...

    @abstractmethod
    def kinetic_energy(self, state: Vector) -> float:
        """Return T in joules."""

    @abstractmethod
    def potential_energy(self, state: Vector) -> float:
        """Return U in joules, zero at the height of the first pivot."""

    def energy(self, state: Vector) -> float:
        """Return T + U in joules."""
        return self.kinetic_energy(state) + self.potential_energy(state)

    def accel(self, state: Vector, effort: Effort) -> Pair:
        """Return the two joint accelerations."""
        try:
            q1, q2, v1, v2 = state
            return self._scalar(q1, q2, v1, v2, *self._joint_efforts(effort))
        except (TypeError, ValueError):
            raise self._bad_arguments(state, effort) from None

    def step(self, state: Vector, effort: Effort, dt: float) -> State:
        """Return the state `dt` seconds later, by one RK4 step under a constant effort."""
        try:
            u1, u2 = self._joint_efforts(effort)
            return rk4(self._scalar, state, u1, u2, dt)
        except (TypeError, ValueError):
            raise self._bad_arguments(state, effort) from None

    def rollout(self, states: ArrayLike, efforts: ArrayLike, dt: float) -> Array:
        """Step many states at once, and return the state after each step, as (n, steps, 4).

        `states` is (n, 4). `efforts` is (n, steps) for a force and (n, steps, 2) for two torques.
        """
        start, inputs = np.asarray(states, dtype=float), np.asarray(efforts, dtype=float)
        tail = (2,) if self._motors == 2 else ()
        if inputs.ndim < 2 or inputs.shape[2:] != tail or start.shape != (len(inputs), 4):
            raise ValueError(
                f"rollout takes states of shape (n, 4) and efforts of shape "
                f"(n, steps{', 2' if tail else ''}), not {start.shape} and {inputs.shape}"
            )
        n, steps = inputs.shape[:2]
        if n * steps > MAX_ROLLOUT_STATES:
            raise ValueError(
                f"{n:,} rollouts of {steps:,} steps are over the limit of "
                f"{MAX_ROLLOUT_STATES:,} states; split the batch"
            )
        f = self._equations(np.sin, np.cos)
        state: Any = np.ascontiguousarray(start.T)
        result = np.empty((steps, 4, n))
        for k, effort in enumerate(np.moveaxis(inputs, 0, -1)):
            u1, u2 = effort if tail else (effort, 0.0)
            result[k] = state = rk4(f, state, u1, u2, dt)
        return result.transpose(2, 0, 1)

    @cached_property
    def _scalar(self) -> Equations:
        return self._equations(math.sin, math.cos)

    def _joint_efforts(self, effort: Any) -> Pair:
        if self._motors == 2:
            u1, u2 = effort
            return u1, u2
        if type(effort) is not float:  # such as the one-element array from -gain @ x
            effort = float(np.asarray(effort).item())
        return effort, 0.0

    def _bad_arguments(self, state: Vector, effort: Effort) -> ValueError:
        wanted = "two torques" if self._motors == 2 else "one force"
        return ValueError(
            f"{type(self).__name__} takes a state of four finite numbers (positions, then "
            f"velocities) and {wanted}, not {state!r} and {effort!r}"
        )

    def __getstate__(self) -> dict[str, float]:
        """Pickle the fields alone, since the cached equations are a closure."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
