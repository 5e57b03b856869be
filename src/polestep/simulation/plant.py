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
from polestep.numerics.runge_kutta import Equations, Integrator, Step, fastest_rk4, rk4
from polestep.settings import Settings
from polestep.simulation.friction import DryFriction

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
        the given `sin` and `cos`, the same arithmetic serves floats and numpy arrays.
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
        """The Coulomb friction of each joint, where `equations` has any."""
        return ()

    @property
    def upright(self) -> State:
        """The state at rest that the plant is balanced in. The default is all zeros."""
        return (0.0,) * (2 * len(self.joints))

    def energy(self, state: Vector) -> float:
        """Return T + U in joules."""
        return self.kinetic_energy(state) + self.potential_energy(state)

    def accel(self, state: Vector, effort: Effort) -> tuple[float, ...]:
        """Return each joint's acceleration."""
        try:
            if len(state) != 2 * len(self.joints):
                raise ValueError
            return self._float_equations(*state, *self._spread(effort))
        except (TypeError, ValueError):
            raise self._bad_arguments(state, effort) from None

    def step(self, state: Vector, effort: Effort, dt: float) -> State:
        """Return the state `dt` seconds later, by one RK4 step under a constant effort."""
        try:
            return self._rk4(self._float_equations, state, self._spread(effort), dt)
        except (TypeError, ValueError):
            raise self._bad_arguments(state, effort) from None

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
        f = self.equations(np.sin, np.cos)
        state: Any = np.ascontiguousarray(start.T)
        result = np.empty((steps, size, n))
        for k, effort in enumerate(np.moveaxis(inputs, 0, -1)):
            on_joints = _on_joints(self.joints, self.motors, effort if tail else [effort])
            result[k] = state = self._rk4(f, state, on_joints, dt)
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
    def _rk4(self) -> Integrator:
        return fastest_rk4(len(self.joints))

    def _bad_arguments(self, state: Vector, effort: Effort) -> ValueError:
        return ValueError(
            f"{type(self).__name__} takes a state of {2 * len(self.joints)} finite numbers "
            f"(positions, then velocities) and an effort for {' and '.join(self.motors)}, "
            f"not {state!r} and {effort!r}"
        )

    def __getstate__(self) -> dict[str, float]:
        """Pickle the fields alone, since the cached equations are a closure."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def dry_friction(plant: Plant) -> tuple[DryFriction, ...]:
    """Return the Coulomb friction of each joint, or nothing if the plant has none."""
    return plant._dry_friction if any(joint.size for joint in plant._dry_friction) else ()


def joint_slopes(plant: Plant, state: Vector, efforts: Vector) -> Array:
    """Return ∂q̈/∂z, where z is the state and then an effort for each joint."""
    joints = len(plant.joints)

    def with_friction_held(z: Array) -> Vector:
        varied = z.copy()
        for joint, friction in enumerate(dry_friction(plant), start=joints):
            varied[joints + joint] += friction.force(z[joint]) - friction.force(state[joint])
        return plant._float_equations(*varied.tolist())

    return jacobian(with_friction_held, [*state, *efforts])


@lru_cache(maxsize=32)
def fast_step(plant: Plant) -> Step:
    """Return the RK4 step for floats, with an effort for each joint. Making it takes about 5 ms.

    Equations that are plain arithmetic are written into the step, which saves a third of its time.
    """
    joints = len(plant.joints)
    try:
        traced_step = partial(rk4, plant.equations(tracing.sin, tracing.cos))
        return tracing.flattened(traced_step, 2 * joints, joints, None)
    except Exception:  # they branch, or call a library
        return partial(fastest_rk4(joints), plant.equations(math.sin, math.cos))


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
