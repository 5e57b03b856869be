"""LQR about a pose that the motors can hold: u = u₀ − K (x − x₀), where u₀ = G(q₀)."""

import contextlib
import functools
import math
from typing import NamedTuple

import numpy as np

from polestep.mechanism.model import bodies
from polestep.mechanism.scaled_system import ScaledSystem
from polestep.numerics.arrays import Array, State, Vector
from polestep.numerics.riccati import Design, lqr
from polestep.settings.errors import UserError

LOST = 1.2  # rad from where a joint should be, past which a linear law does more harm than good
CALM = 0.04  # in natural units, of each position and velocity
CREEP = 0.1  # likewise, the speed over which a design takes Coulomb friction to set in
_EFFORT_COST = 3.0  # in natural units, where each position and velocity costs 1
_HORIZON = 20.0  # how far `can_catch` predicts, in units of 1 / ω
_FRICTION_SPEEDS = (0.1, 0.03, 0.01)  # v, in natural units
_TYPED = 0.01  # rad or m by which a typed pose may miss an equilibrium, as 3.14 misses π


class Weights(NamedTuple):
    """The diagonals of Q and R."""

    q: tuple[float, ...]
    r: tuple[float, ...]


class _Law(NamedTuple):
    design: Design
    against_friction: Array | None = None  # each motor's effort for the sign of each velocity


def natural_weights(system: ScaledSystem) -> Weights:
    """Return Bryson's weights: 1 over the square of each natural unit."""
    q, r = system.state_units**-2, _EFFORT_COST * system.effort_units**-2
    return Weights(*(tuple(float(f"{weight:.3g}") for weight in part) for part in (q, r)))


class Regulator:
    """Holds one pose. Making it raises UserError with the reason if that cannot be done."""

    def __init__(self, system: ScaledSystem, pose: Vector, weights: Weights | None = None) -> None:
        self._system, self.pose = system, _equilibrium_near(system, np.array(pose, dtype=float))
        self.state = np.concatenate([self.pose, np.zeros(len(self.pose))])
        self.holding = system.model.gravity_torque(self.pose)[system.driven]
        _check_strength(system, self.holding)
        A, B = system.model.linearize(self.state, self.holding)
        _check_controllable(system, A, B)
        laws = self._laws(A, B, weights or natural_weights(system))
        self._law = min(laws, key=self._wandering) if len(laws) > 1 else laws[0]
        self.design = self._law.design

    def efforts(self, state: Vector) -> Array:
        """Return each motor's effort, before its limit."""
        return self._efforts(self._law, state)

    def distance(self, state: Vector) -> float:
        """Return how far a state is from the one that is held, in natural units."""
        return self._system.distance(state, self.state)

    def can_catch(self, state: State, motor_gain: float = 1.0) -> bool:
        """Predict whether this law brings a state to rest, within the limits."""
        return self._final_distance(self._law, state, motor_gain) < LOST

    def _efforts(self, law: _Law, state: Vector) -> Array:
        error, joints = self._system.error(state, self.state), len(self.pose)
        efforts = self.holding - law.design.gain @ error
        if law.against_friction is not None:
            speed = error[joints:] / self._system.state_units[joints:]
            efforts += law.against_friction @ (speed / np.hypot(speed, CREEP))
        return np.asarray(efforts)

    def _laws(self, A: Array, B: Array, weights: Weights) -> list[_Law]:
        """Return the laws to choose from: plain LQR, and two remedies for Coulomb friction.

        The friction c in a free joint makes a balanced mechanism wander to and fro. One remedy
        leans the joint so that gravity cancels c. The other designs for a viscous friction c / v.
        """
        system, joints, free = self._system, len(self.pose), ~self._system.driven
        plain = lqr(A, B, *weights, dt=1 / system.rate)
        friction = np.diag([body.friction for body in bodies(system.model)] * free)
        if not friction.any() or np.linalg.eigvals(A).real.max() < 1e-6:
            return [_Law(plain)]
        mass = system.model.mass_matrix(self.pose)
        stiffness = -mass @ A[joints:, :joints]  # ∂G/∂q
        lean = -np.linalg.pinv(stiffness[free][:, free]) @ friction[free]
        by_lean = (stiffness[~free] + plain.gain[:, :joints])[:, free]
        laws, slowing = [_Law(plain), _Law(plain, by_lean @ lean)], np.zeros_like(A)
        slowing[joints:, joints:] = np.linalg.solve(mass, friction) / system.state_units[joints:]
        for speed in _FRICTION_SPEEDS:
            with contextlib.suppress(UserError):
                laws.append(_Law(lqr(A - slowing / speed, B, *weights, dt=1 / system.rate)))
        return laws

    def _wandering(self, law: _Law) -> float:
        size = len(self.state)
        offsets = CALM / 2 * self._system.state_units * np.eye(size)[: size // 2]
        starts = (tuple((self.state + offset).tolist()) for offset in offsets)
        return max(self._final_distance(law, start) for start in starts)

    def _final_distance(self, law: _Law, state: State, motor_gain: float = 1.0) -> float:
        """Simulate, and return the largest distance in the second half; infinity for a fall."""
        system, path = self._system, [state]
        for _ in range(round(_HORIZON * system.rate / system.omega)):
            if is_lost(system, state, self.state):
                return math.inf
            if self.distance(state) < CALM / 20:
                break
            state = system.advance(state, self._efforts(law, state), motor_gain)
            path.append(state)
        if not system.is_within_travel(np.array(path)):
            return math.inf
        return max(map(self.distance, path[: len(path) // 2 - 1 : -4] or path))


@functools.lru_cache(maxsize=32)
def regulator(
    system: ScaledSystem, pose: tuple[float, ...], weights: Weights | None = None
) -> Regulator:
    """Return the same Regulator for the same arguments, since a design can take a moment."""
    return Regulator(system, pose, weights)


def is_lost(system: ScaledSystem, state: Vector, wanted: Vector) -> bool:
    """Say whether a joint that gravity acts on is too far from where it should be."""
    joints = len(system.loaded)
    error = system.error(state, wanted) / system.state_units
    return not (np.abs(error[:joints]) * system.loaded < LOST).all() or abs(error).max() > 100


def _equilibrium_near(system: ScaledSystem, pose: Array) -> Array:
    """Move the joints that have no motor to where gravity leaves them alone, by Newton's method."""
    model, free, exact = system.model, ~system.driven, pose.copy()
    for joint, position, (low, high) in zip(model.joints, pose, system.travel, strict=True):
        if 0 < max(low - position, position - high) <= _TYPED and joint not in model.motors:
            raise UserError(
                f"{joint} would have to balance against its end stop at {position:g}; make the "
                "joint continuous, or widen its limits"
            )
        if not low <= position <= high:
            raise UserError(f"{joint} is at {position:g}, past its limits of {low:g} to {high:g}")
    size = np.abs(model.gravity_torque(pose + 0.3)).max()
    for _ in range(4):
        load = model.gravity_torque(exact)[free]
        if (np.abs(load) <= 1e-12 * size).all():
            break
        stiffness = (model.gravity_torque(exact + 1e-7 * np.eye(len(pose))[free])[:, free] - load).T
        exact[free] -= np.linalg.lstsq(stiffness / 1e-7, load, rcond=1e-6)[0]
    is_at_rest = (np.abs(model.gravity_torque(exact)[free]) <= 1e-8 * size).all()
    if is_at_rest and np.abs(exact - pose).max() <= _TYPED:
        return exact
    loads = np.abs(model.gravity_torque(pose)) * free
    worst = int(loads.argmax())
    upright = ", ".join(f"{position:.6g}" for position in model.upright[: len(pose)])
    raise UserError(
        f"it is no equilibrium: gravity puts {loads[worst]:.3g} {_unit(system, worst)} on "
        f"{model.joints[worst]}, which has no motor. The highest equilibrium is [{upright}]"
    )


def _check_strength(system: ScaledSystem, holding: Array) -> None:
    joints = np.flatnonzero(system.driven).tolist()
    for joint, effort, limit in zip(joints, np.abs(holding), system.effort_limits, strict=True):
        if effort >= limit:
            raise UserError(
                f"holding it takes {effort:.3g} {_unit(system, joint)} on "
                f"{system.model.joints[joint]}, whose limit is {limit:g}; raise effort_limits"
            )


def _check_controllable(system: ScaledSystem, A: Array, B: Array) -> None:
    """Hautus's test: [A − λI, B] must have full rank for each pole λ that does not die away."""
    if not system.model.motors:
        raise UserError(
            "it cannot be controlled, since no joint has a motor; name one in motors, or let it "
            "swing freely with the controller none"
        )
    units, joints = system.state_units, system.model.joints
    a = A * units / units[:, None] / system.omega
    b = B / units[:, None]
    for pole in np.linalg.eigvals(a):
        pencil = np.hstack([a - pole * np.eye(len(a)), b / np.linalg.norm(b, axis=0)])
        directions, sizes, _ = np.linalg.svd(pencil)
        if pole.real > -1e-5 and sizes[-1] < 1e-5:
            shares = np.abs(directions[:, -1]).reshape(2, -1).max(axis=0) * ~system.driven
            stuck = [
                j for j, share in zip(joints, shares, strict=True) if share > shares.max() / 10
            ]
            raise UserError(
                f"it cannot be controlled: near it, {' and '.join(stuck or joints)} can move in a "
                f"way that the motor of {' and '.join(system.model.motors)} does not affect. "
                "Add a motor, or change the masses or the lengths"
            )


def _unit(system: ScaledSystem, joint: int) -> str:
    return "N·m" if system.turns[joint] else "N"
