"""A plant: a mechanism's equations of motion and its energy, for any number of joints.

A state is the position of each joint and then the velocity of each, in SI units. An effort is a
force or a torque for each motor, and a plain number will do for one motor.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from polestep.numerics import tracing
from polestep.numerics.arrays import Array, Efforts, State, Vector
from polestep.numerics.derivatives import jacobian
from polestep.numerics.runge_kutta import Equations, Step, fastest_rk4
from polestep.settings.fields import Settings
from polestep.simulation.friction import DryFriction
from polestep.simulation.sticking import StickSlip, StickSlipOfArrays

Effort = float | Vector
Function = Callable[[Any], Any]

MAX_ROLLOUT_STATES = 50_000_000  # 1.6 GB of results with two joints


@dataclass(frozen=True, kw_only=True)
class Plant(Settings, ABC):
    """A mechanism's equations of motion, without end stops or effort limits.

    A subclass names its `joints` and `motors`, and gives `equations` and the two energies.
    """

    joints: ClassVar[tuple[str, ...]]
    motors: ClassVar[tuple[str, ...]]  # the joints that are driven
    sliding_joints: ClassVar[tuple[str, ...]] = ()  # the prismatic joints; the others turn

    @abstractmethod
    def equations(self, sin: Function, cos: Function) -> Equations:
        """Return f(*positions, *velocities, *efforts), which gives each joint's acceleration.

        It takes an effort for every joint, since a joint with no motor can still be pushed. With
        the given `sin` and `cos`, the same arithmetic serves floats and numpy arrays. Arithmetic
        cannot stick, so here any Coulomb friction is rounded off near zero speed.
        """

    @abstractmethod
    def kinetic_energy(self, state: Vector) -> float:
        """Return T in joules."""

    @abstractmethod
    def potential_energy(self, state: Vector) -> float:
        """Return U in joules."""

    @property
    def viscous_friction(self) -> tuple[float, ...]:
        """The b of each joint, where `equations` has the friction −b q̇. The default is none."""
        return (0.0,) * len(self.joints)

    @property
    def _dry_friction(self) -> tuple[DryFriction, ...]:
        """The dry friction of each joint, where `equations` has any."""
        return ()

    @property
    def _without_dry_friction(self) -> "Plant":
        """The same plant with none. A subclass that has `_dry_friction` gives this too."""
        return self

    @property
    def upright(self) -> State:
        """The state at rest that the plant is balanced in. The default is all zeros."""
        return (0.0,) * (2 * len(self.joints))

    def energy(self, state: Vector) -> float:
        """Return T + U in joules."""
        return self.kinetic_energy(state) + self.potential_energy(state)

    def accel(self, state: Vector, effort: Effort) -> tuple[float, ...]:
        """Return each joint's acceleration. That of a joint which friction holds still is 0."""
        try:
            if len(state) != 2 * len(self.joints):
                raise ValueError
            if self._sticks:
                return stick_slip(self).accel(state, self._spread(effort))
            return self._float_equations(*state, *self._spread(effort))
        except (TypeError, ValueError):
            self._check_arguments(state, effort)
            raise  # the arguments are good, so the error is that of the equations

    def step(self, state: Vector, effort: Effort, dt: float) -> State:
        """Return the state `dt` seconds later, by one RK4 step under a constant effort.

        The step is cut wherever a joint with dry friction stops or breaks away.
        """
        try:
            return self._float_step(state, self._spread(effort), dt)
        except (TypeError, ValueError):
            self._check_arguments(state, effort)
            raise

    def rollout(self, states: ArrayLike, efforts: ArrayLike, dt: float) -> Array:
        """Step n states at once, and return the state after each step, as (n, steps, state).

        `states` has a row for each. `efforts` is (n, steps) for one motor, or (n, steps, motors).
        """
        start, inputs = np.asarray(states, dtype=float), np.asarray(efforts, dtype=float)
        size, motors = 2 * len(self.joints), len(self.motors)
        tail = () if motors == 1 else (motors,)
        if inputs.ndim < 2 or inputs.shape[2:] != tail or start.shape != (len(inputs), size):
            raise ValueError(
                f"rollout takes states of shape (n, {size}) and efforts of shape "
                f"(n, steps{f', {motors}' if tail else ''}), not {start.shape} and {inputs.shape}"
            )
        n, steps = inputs.shape[:2]
        if n * steps > MAX_ROLLOUT_STATES:
            raise ValueError(
                f"{n:,} rollouts of {steps:,} steps are over the limit of "
                f"{MAX_ROLLOUT_STATES:,} states; split the batch"
            )
        step = array_step(self)
        state: Any = np.ascontiguousarray(start.T)
        result = np.empty((steps, size, n))
        for k, effort in enumerate(np.moveaxis(inputs, 0, -1)):
            on_joints = _on_joints(self.joints, self.motors, effort if tail else [effort])
            result[k] = state = step(state, on_joints, dt)
        return result.transpose(2, 0, 1)

    def linearize(
        self, state: Vector | None = None, effort: Effort | None = None
    ) -> tuple[Array, Array]:
        """Return A = ∂ẋ/∂x and B = ∂ẋ/∂u at a state and an effort, by default upright and 0.

        A is (2 joints × 2 joints), and B is (2 joints × motors). Coulomb friction counts as a
        constant effort, and as none in a joint that is at rest.
        """
        x = self.upright if state is None else state
        u = np.zeros(len(self.motors)) if effort is None else np.ravel(effort)
        self.accel(x, u)  # which refuses a wrong shape
        joints = len(self.joints)
        slopes = joint_slopes(self, x, self.joint_efforts(u))
        by_effort = slopes[:, [2 * joints + self.joints.index(motor) for motor in self.motors]]
        A = np.vstack([np.eye(joints, 2 * joints, k=joints), slopes[:, : 2 * joints]])
        return A, np.vstack([np.zeros_like(by_effort), by_effort])

    def joint_efforts(self, effort: Any) -> Efforts:
        """Return an effort for each joint from one for each motor, with 0 where there is none."""
        return self._spread(effort)

    @cached_property
    def _spread(self) -> Callable[[Any], Efforts]:
        return _effort_spreader(self.joints, self.motors)

    @cached_property
    def _float_equations(self) -> Equations:
        return self.equations(math.sin, math.cos)

    @cached_property
    def _sticks(self) -> bool:
        return any(joint.static for joint in self._dry_friction)

    @cached_property
    def _float_step(self) -> Callable[[Vector, Efforts, float], State]:
        if self._sticks:
            return stick_slip(self).step
        return partial(fastest_rk4(len(self.joints)), self._float_equations)

    def _check_arguments(self, state: Vector, effort: Effort) -> None:
        """Raise ValueError unless each part of the state, and each motor, has a finite number."""
        try:
            efforts = np.ravel(effort).tolist()
            has_sizes = len(state) == 2 * len(self.joints) and len(efforts) == len(self.motors)
            are_good = has_sizes and all(math.isfinite(value) for value in (*state, *efforts))
        except (TypeError, ValueError):
            are_good = False
        if not are_good:
            raise ValueError(
                f"{type(self).__name__} takes a state of {2 * len(self.joints)} finite numbers "
                f"(positions, then velocities) and an effort for {' and '.join(self.motors)}, "
                f"not {state!r} and {effort!r}"
            ) from None

    def __getstate__(self) -> dict[str, float]:
        """Pickle the fields alone, since the cached equations are a closure."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def dry_friction(plant: Plant) -> tuple[DryFriction, ...]:
    """Return the dry friction of each joint, or nothing if the plant has none."""
    return plant._dry_friction if plant._sticks else ()


def without_dry_friction(plant: Plant) -> Plant:
    """Return the same plant with no Coulomb friction and no stiction."""
    return plant._without_dry_friction if plant._sticks else plant


def sliding_efforts(plant: Plant, state: Vector, efforts: Vector) -> Array:
    """Return the effort on each joint, less the Coulomb friction c sign(v) of those that move."""
    sizes = [friction.size for friction in dry_friction(plant)] or 0.0
    return np.asarray(efforts - np.sign(state[len(plant.joints) :]) * sizes)


def joint_slopes(plant: Plant, state: Vector, efforts: Vector) -> Array:
    """Return ∂q̈/∂z, where z is the state and then an effort for each joint."""
    equations = without_dry_friction(plant)._float_equations
    centre = [*state, *sliding_efforts(plant, state, efforts)]
    return jacobian(lambda z: equations(*z.tolist()), centre)


@lru_cache(maxsize=32)
def fast_step(plant: Plant) -> Step:
    """Return the step for floats, with an effort for each joint. Making it takes about 5 ms.

    Equations that are plain arithmetic are written into the step, which saves a third of its time.
    """
    if plant._sticks:
        return stick_slip(plant).step
    joints = len(plant.joints)
    return tracing.with_equations(fastest_rk4(joints), plant.equations, 2 * joints, joints, None)


def array_step(plant: Plant) -> Step:
    """Return the step for many states at once: each number of its arguments may be an array."""
    if plant._sticks:
        return _stick_slip_of_arrays(plant).step_all
    return partial(fastest_rk4(len(plant.joints)), plant.equations(np.sin, np.cos))


@lru_cache(maxsize=32)
def stick_slip(plant: Plant) -> StickSlip:
    """Return the integrator of a plant that has dry friction."""
    return StickSlip(without_dry_friction(plant).equations, dry_friction(plant))


@lru_cache(maxsize=32)
def _stick_slip_of_arrays(plant: Plant) -> StickSlipOfArrays:
    return StickSlipOfArrays(without_dry_friction(plant).equations, dry_friction(plant))


def _on_joints(joints: Sequence[str], motors: Sequence[str], efforts: Any) -> Efforts:
    by_motor = dict(zip(motors, efforts, strict=True))
    return tuple(by_motor.get(joint, 0.0) for joint in joints)


def _effort_spreader(joints: Sequence[str], motors: Sequence[str]) -> Callable[[Any], Efforts]:
    """Return `joint_efforts` for one plant. It runs in each step, so speed matters."""
    if len(motors) != 1:
        return tuple if motors == joints else partial(_on_joints, joints, motors)
    zeros, motor = (0.0,) * len(joints), joints.index(motors[0])
    before, after = zeros[:motor], zeros[motor + 1 :]

    def spread(effort: Any) -> Efforts:
        if type(effort) is tuple and len(effort) == 1:
            (effort,) = effort
        if type(effort) is not float:  # such as the one-element array from -gain @ x
            effort = float(np.asarray(effort).item())
        return before + (effort,) + after  # noqa: RUF005

    return spread
