"""A mechanism whose equations are derived from its URDF.

The state is each joint's position and then each joint's velocity, with the URDF's zeros and signs.
The root link is fixed, and gravity acts along its −z.
"""

import functools
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

from polestep.mechanism.bodies import JointedBody, read_bodies, read_motors
from polestep.mechanism.equilibria import equilibria, poses_on_stops, sample_poses
from polestep.mechanism.polynomials import evaluate, minus, solve, times, variables
from polestep.numerics import tracing
from polestep.numerics.arrays import Array, State, Vector
from polestep.numerics.runge_kutta import Equations, rk4
from polestep.settings.errors import UserError, listing, one_line, suggest
from polestep.settings.fields import setting
from polestep.simulation.friction import DryFriction
from polestep.simulation.plant import Effort, Function, Plant, dry_friction
from polestep.simulation.urdf.files import File, find_urdf, read_urdf
from polestep.simulation.urdf.ignored_values import ignored_values
from polestep.simulation.urdf.tree import KinematicTree

if TYPE_CHECKING:
    from polestep.mechanism.lagrange import Dynamics

_MOST_NAMED = 4  # of the values that are left out
_SINGULAR = 1e-10  # the least eigenvalue of M, once its diagonal is scaled to about 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Mechanism(Plant):
    """The free equations of a URDF, in SI units. Make one with `from_urdf`."""

    name: str
    _bodies: tuple[JointedBody, ...]
    _motors: tuple[str, ...]
    gravity: float = setting(9.81, "Acceleration of gravity", "m/s²", low=0, high=100)

    @classmethod
    def from_urdf(
        cls,
        urdf: File,
        motors: Sequence[str] | None = None,
        *,
        gravity: float = 9.81,
        xacro_args: Mapping[str, object] | None = None,
    ) -> "Mechanism":
        """Derive the equations of a URDF or a xacro, given by its path or by a shipped name.

        `motors` names the driven joints, in place of those that the URDF drives. A file that
        cannot be used raises ValueError, which names the link or the joint.
        """
        path = find_urdf(urdf)
        text = read_urdf(path, xacro_args)
        chosen = (motors,) if isinstance(motors, str) else None if motors is None else tuple(motors)
        try:
            return _from_text(text, chosen, gravity)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None

    @cached_property
    def joints(self) -> tuple[str, ...]:  # type: ignore[override]
        """The moving joints' names, from the root outwards."""
        return tuple(body.joint for body in self._bodies)

    @cached_property
    def motors(self) -> tuple[str, ...]:  # type: ignore[override]
        """The driven joints, in the same order."""
        return tuple(joint for joint in self.joints if joint in self._motors)

    @cached_property
    def sliding_joints(self) -> tuple[str, ...]:  # type: ignore[override]
        """The prismatic joints."""
        return tuple(body.joint for body in self._bodies if body.slides)

    @property
    def viscous_friction(self) -> tuple[float, ...]:
        """The `damping` of each joint."""
        return tuple(body.damping for body in self._bodies)

    @cached_property
    def upright(self) -> State:
        """The state at rest in the equilibrium of highest potential energy."""
        return self._extreme_state(self._equilibria, sign=1)

    @cached_property
    def hanging(self) -> State:
        """The state at rest of lowest potential energy, in which joints may lie on their stops."""
        on_stops = poses_on_stops(self._bodies, self.gravity_torque)
        return self._extreme_state(np.vstack([self._equilibria, on_stops]), sign=-1)

    def equations(self, sin: Function, cos: Function) -> Equations:
        """Return the solution of M q̈ = τ − b q̇ − c sign q̇ − C q̇ − G as a function."""
        return self._program.with_functions(sin, cos)

    def step(self, state: Vector, effort: Effort, dt: float) -> State:
        """Return the state `dt` seconds later, by one RK4 step under a constant effort."""
        if self._sticks:
            return super().step(state, effort, dt)
        try:
            if type(effort) is float:
                return self._step(state, (effort,), dt)
            return self._step(state, effort if type(effort) is tuple else _floats(effort), dt)
        except (TypeError, ValueError):
            self._check_arguments(state, effort)
            raise

    def kinetic_energy(self, state: Vector) -> float:
        """Return T in joules."""
        return float(self._energies(*state)[0])

    def potential_energy(self, state: Vector) -> float:
        """Return U in joules, zero for a mass at the height of the root link."""
        return float(self._energies(*state)[1])

    def mass_matrix(self, q: Vector) -> Array:
        """Return M of M q̈ + C q̇ + G = τ. Rows of poses give a matrix for each."""
        entries, joints = self._at_poses(self._mass_entries, q), len(self.joints)
        return entries.reshape(*entries.shape[:-1], joints, joints)

    def gravity_torque(self, q: Vector) -> Array:
        """Return G, the effort on each joint that holds a pose. Rows of poses give rows."""
        return self._at_poses(self._gravity_entries, q)

    def __repr__(self) -> str:
        return f"Mechanism({self.name!r}, joints={self.joints}, motors={self.motors})"

    @property
    def _dynamics(self) -> "Dynamics":
        return _derived(self._smooth_bodies, self.gravity)

    @cached_property
    def _smooth_bodies(self) -> tuple[JointedBody, ...]:
        """The bodies with no dry friction."""
        return tuple(replace(body, friction=0.0, stiction=0.0) for body in self._bodies)

    @cached_property
    def _dry_friction(self) -> tuple[DryFriction, ...]:
        if self._bodies == self._smooth_bodies:
            return ()
        inverses = np.linalg.inv(self.mass_matrix(sample_poses(self._bodies)))
        least_inertias = 1 / inverses.diagonal(axis1=1, axis2=2).max(axis=0)
        return tuple(
            DryFriction.of_joint(body.friction, body.stiction, inertia)
            for body, inertia in zip(self._bodies, least_inertias.tolist(), strict=True)
        )

    @cached_property
    def _without_dry_friction(self) -> "Mechanism":
        return replace(self, _bodies=self._smooth_bodies)

    @cached_property
    def _program(self) -> tracing.Program:
        return tracing.Program(self._accelerations, [None] * (3 * len(self.joints)))

    def _accelerations(self, *arguments: Any) -> list[Any]:
        """The equations themselves, for traced numbers."""
        joints, dynamics, dry = len(self.joints), self._dynamics, dry_friction(self)
        q, v, efforts = (arguments[k * joints :][:joints] for k in range(3))
        values, forces = variables(q, v), []
        for joint, body in enumerate(self._bodies):
            force = minus(efforts[joint], times(body.damping, v[joint]))
            if body.friction:
                force -= dry[joint].force(v[joint])
            bias = dynamics.velocity_terms[joint] + dynamics.G[joint]
            forces.append(minus(force, evaluate(bias, values)))
        return solve([[evaluate(entry, values) for entry in row] for row in dynamics.M], forces)

    @cached_property
    def _step(self) -> Callable[..., State]:
        """RK4 with the equations written into it, for an effort on each motor."""
        equations = self.equations(tracing.sin, tracing.cos)

        def step(state: Any, efforts: Any, dt: Any) -> State:
            by_motor = dict(zip(self.motors, efforts, strict=True))
            return rk4(equations, state, [by_motor.get(joint, 0.0) for joint in self.joints], dt)

        return tracing.flattened(step, 2 * len(self.joints), len(self.motors), None)

    @cached_property
    def _energies(self) -> Callable[..., Any]:
        return self._compiled([self._dynamics.T, self._dynamics.U]).with_functions()

    @cached_property
    def _mass_entries(self) -> Callable[..., Any]:
        entries = [entry for row in self._dynamics.M for entry in row]
        return self._compiled(entries).with_functions(np.sin, np.cos)

    @cached_property
    def _gravity_entries(self) -> Callable[..., Any]:
        return self._compiled(self._dynamics.G).with_functions(np.sin, np.cos)

    def _compiled(self, polynomials: Sequence[Any]) -> tracing.Program:
        joints = len(self.joints)

        def of_state(*state: Any) -> list[Any]:
            values = variables(state[:joints], state[joints:])
            return [evaluate(polynomial, values) for polynomial in polynomials]

        return tracing.Program(of_state, [None] * (2 * joints))

    def _at_poses(self, function: Callable[..., Any], q: Vector) -> Array:
        poses = np.asarray(q, dtype=float)[..., : len(self.joints)].T
        return np.stack(np.broadcast_arrays(poses[0], *function(*poses, *poses))[1:], axis=-1)

    @cached_property
    def _equilibria(self) -> Array:
        driven = [joint in self.motors for joint in self.joints]
        return equilibria(self._bodies, self.gravity_torque, driven)

    def _extreme_state(self, poses: Array, sign: int) -> State:
        states = np.hstack([poses, 0 * poses]) + 0.0  # which has no −0
        heights = sign * np.array([self.potential_energy(state) for state in states.tolist()])
        is_extreme = heights >= heights.max() - 1e-9 * np.abs(heights).max()
        return tuple(states[is_extreme.argmax()].tolist())


def bodies(model: Mechanism) -> tuple[JointedBody, ...]:
    """Return a mechanism's bodies, with their limits."""
    return model._bodies


@functools.lru_cache(maxsize=16)
def _from_text(urdf: str, motors: tuple[str, ...] | None, gravity: float) -> Mechanism:
    tree = KinematicTree.from_text(urdf)
    robot = tree.robot
    found = read_bodies(tree)
    joints = [body.joint for body in found]
    for motor in motors or ():
        if motor not in joints:
            advice = suggest(str(motor), joints)
            raise UserError(f"motors has {str(motor)[:100]}, which is no moving joint; {advice}")
    driven = read_motors(tree, found) if motors is None else motors
    model = Mechanism(name=robot.get("name", ""), _bodies=found, _motors=driven, gravity=gravity)
    _refuse_singular(model)
    _warn_of_ignored_values(robot)
    return model


def _warn_of_ignored_values(robot: ElementTree.Element) -> None:
    unread = ignored_values(robot)
    if len(unread) > _MOST_NAMED:
        unread[_MOST_NAMED:] = [f"{len(unread) - _MOST_NAMED} more"]
    if unread:
        logging.getLogger("polestep").warning(
            one_line(
                f"The equations of {robot.get('name', 'the URDF')} leave out {listing(unread)}. "
                "Only a link's <inertial> is read, and a joint's <origin>, <axis>, <limit> and "
                "<dynamics damping friction stiction armature>."
            )
        )


@functools.lru_cache(maxsize=16)
def _derived(found: tuple[JointedBody, ...], gravity: float) -> "Dynamics":
    from polestep.mechanism.lagrange import derive  # here, since SymPy is slow to import

    return derive(found, gravity)


def _refuse_singular(model: Mechanism) -> None:
    """Some motion of a singular M has no kinetic energy, and so no defined acceleration."""
    poses = sample_poses(bodies(model))
    matrices = model.mass_matrix(poses)
    largest = matrices.diagonal(axis1=1, axis2=2).max(axis=0)
    scale = np.sqrt(np.where(largest > 1e-15 * largest.max(), largest, math.inf))
    values, vectors = np.linalg.eigh(matrices / np.outer(scale, scale))
    if not (is_singular := values[:, 0] < _SINGULAR).any():
        return
    worst = int(is_singular.argmax())
    moving = [b for b, x in zip(bodies(model), vectors[worst, :, 0], strict=True) if abs(x) > 1e-3]
    pose = ", ".join(f"{position:.4g}" for position in poses[worst])
    raise UserError(
        f"the mass matrix is singular{'' if is_singular.all() else f' at the pose ({pose})'}: "
        f"{' and '.join(f'link {body.link}' for body in moving)} can move and leave every mass "
        f"still; give link {moving[0].link} a mass, and an inertia about each axis"
    )


def _floats(effort: Any) -> list[float]:
    return list(map(float, np.ravel(effort).tolist()))
