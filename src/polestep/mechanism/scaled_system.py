"""A mechanism with its limits and its control rate, and the natural units that follow from them.

Every weight, duration and threshold of the controller is a pure number in these units. That is why
one set serves a system of any size.
"""

import functools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polestep.mechanism.equilibria import sample_poses
from polestep.mechanism.model import Mechanism, bodies
from polestep.numerics.arrays import Array, Efforts, Mask, State, Vector, wrap
from polestep.numerics.runge_kutta import Step, stable_substeps
from polestep.simulation.compensation import FrictionCompensation
from polestep.simulation.plant import fast_step, without_dry_friction

_WITHOUT_GRAVITY = 3.0  # rad/s, for ω
_WIDEST_SPREAD = 5  # between the fastest rate and ω
_STRONG_ENOUGH = 3.0  # times the effort that gives a joint the acceleration of a fall
_MOST_SUBSTEPS = 10
_WHOLE_TURN = math.tau - 0.02  # rad, so that limits of ±3.14 count as one


@dataclass(frozen=True)
class ScaledSystem:
    """All that the controller's designs depend on. `scaled_system` keeps one for each."""

    model: Mechanism
    effort_limits: Efforts
    rate: float

    @cached_property
    def omega(self) -> float:
        """The slowest rate at which it falls from upright, in 1/s."""
        joints = len(self.model.joints)
        squares = np.abs(np.linalg.eigvals(self.model.linearize()[0][joints:, :joints]))
        moving = squares[squares > max(1e-6 * squares.max(), 1e-4)]
        if not len(moving):
            return _WITHOUT_GRAVITY
        return max(math.sqrt(moving.min()), math.sqrt(moving.max()) / _WIDEST_SPREAD)

    @cached_property
    def state_units(self) -> Array:
        """1 rad, or for a slider the length g / ω² if it has that room; and ω times those."""
        low, high = self.travel.T
        length = np.minimum((self.model.gravity or 9.81) / self.omega**2, (high - low) / 2)
        positions = np.where(self.turns, 1.0, length)
        return np.concatenate([positions, self.omega * positions])

    @cached_property
    def effort_units(self) -> Array:
        """Each motor's limit, unless that is far more than the motion needs."""
        poses = sample_poses(bodies(self.model))
        inertia = self.model.mass_matrix(poses).diagonal(axis1=1, axis2=2).max(axis=0)
        falling = inertia * self.omega**2 * self.state_units[: len(inertia)]
        needed = np.maximum(_STRONG_ENOUGH * falling, np.ptp(self.model.gravity_torque(poses), 0))
        return np.asarray(np.minimum(self.effort_limits, needed[self.driven]))

    @cached_property
    def travel(self) -> Array:
        """A row for each joint, with its lowest and its highest position."""
        return np.array([body.travel for body in bodies(self.model)])

    @cached_property
    def turns(self) -> Mask:
        """Which joints turn."""
        return np.isin(self.model.joints, self.model.sliding_joints, invert=True)

    @cached_property
    def driven(self) -> Mask:
        """Which joints have a motor."""
        return np.array([joint in self.model.motors for joint in self.model.joints])

    @cached_property
    def loaded(self) -> Mask:
        """Which joints gravity acts on. A cart on a level rail is not one."""
        largest = np.abs(self.model.gravity_torque(sample_poses(bodies(self.model)) + 0.3)).max(0)
        return np.asarray(largest > 1e-9 * largest.max())

    @cached_property
    def _wraps(self) -> list[int]:
        """The joints in which a whole turn is no error. Short of a limit, as of a cable, it is."""
        span = np.ptp(self.travel, axis=1)
        goes_round = np.isinf(span) | (self.loaded & (span > _WHOLE_TURN))
        return np.flatnonzero(self.turns & goes_round).tolist()

    @cached_property
    def _substeps(self) -> int:
        equations = without_dry_friction(self.model).equations(math.sin, math.cos)
        return stable_substeps(equations, len(self.model.joints), 1 / self.rate)

    def error(self, state: Vector, wanted: Vector) -> Array:
        """Return state − wanted, with no whole turns in a joint that can make them."""
        error = np.subtract(state, wanted)
        for joint in self._wraps:
            error[joint] = wrap(error[joint])
        return error

    def distance(self, state: Vector, wanted: Vector) -> float:
        """Return the largest error of a position or a velocity, in natural units."""
        return float(np.abs(self.error(state, wanted) / self.state_units).max())

    def substeps(self, dt: float) -> int:
        """Return how many RK4 steps a long step needs to be stable under the viscous friction."""
        return min(1 + math.floor(dt * self._friction_rate), _MOST_SUBSTEPS)

    @cached_property
    def _friction_rate(self) -> float:
        """The trace of M⁻¹ B."""
        inverses = np.linalg.inv(self.model.mass_matrix(sample_poses(bodies(self.model))))
        return float((inverses.diagonal(axis1=1, axis2=2) @ self.model.viscous_friction).max())

    def nearest_turn(self, pose: Vector, state: Vector) -> Array:
        """Return the same pose, with whole turns that bring it near a state within the limits."""
        low, high = self.travel.T
        offset = np.subtract(state[: len(low)], pose)
        nearest = pose + math.tau * np.round((offset - self.error(offset, 0 * offset)) / math.tau)
        return np.where((low <= nearest) & (nearest <= high), nearest, pose)

    def against_friction(self, state: Vector, efforts: Array) -> Efforts:
        """Add each motor's own dry friction to its effort."""
        return self._compensation.added_to(tuple(efforts.tolist()), state)

    @cached_property
    def _compensation(self) -> FrictionCompensation:
        return FrictionCompensation(self.model, self.rate)

    def advance(self, state: State, efforts: Array, gain: float = 1.0) -> State:
        """Return the state one period later, with the efforts cut to their limits."""
        pairs = zip(self.against_friction(state, efforts), self.effort_limits, strict=True)
        on_joints = self.model.joint_efforts(tuple(gain * max(-b, min(u, b)) for u, b in pairs))
        for _ in range(self._substeps):
            state = self._step(state, on_joints, 1 / (self.rate * self._substeps))
        return state

    def is_within_travel(self, states: Array) -> bool:
        """Say whether rows of states keep off the end stops."""
        low, high = self.travel.T
        positions, slack = states[:, : len(low)], 0.02 * self.turns
        return bool(((low - slack <= positions) & (positions <= high + slack)).all())

    @cached_property
    def _step(self) -> Step:
        return fast_step(self.model)

    def __getstate__(self) -> dict[str, object]:
        return {"model": self.model, "effort_limits": self.effort_limits, "rate": self.rate}


scaled_system = functools.lru_cache(maxsize=16)(ScaledSystem)
