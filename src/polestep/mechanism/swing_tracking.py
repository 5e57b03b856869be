"""A planned motion with the time-varying LQR that follows it: u = ūₖ − Kₖ (x − x̄ₖ)."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.mechanism.regulator import CREEP, Regulator, is_lost
from polestep.mechanism.scaled_system import ScaledSystem
from polestep.numerics.arrays import Array, State, Vector
from polestep.numerics.riccati import time_varying_lqr
from polestep.numerics.runge_kutta import rk4
from polestep.numerics.trajectory import slopes
from polestep.simulation.plant import dry_friction, without_dry_friction

_EFFORT_COST = 3.0  # in natural units, where each position and velocity costs 1


@dataclass(frozen=True, eq=False)
class Swing:
    """Each array has a row for each period."""

    system: ScaledSystem
    states: Array
    efforts: Array
    gains: Array

    @property
    def duration(self) -> float:
        """Its length in seconds."""
        return len(self.states) / self.system.rate

    def efforts_at(self, period: int, state: Vector) -> Array:
        """Return each motor's effort, before its limit."""
        error = self.system.error(state, self.states[period])
        return np.asarray(self.efforts[period] - self.gains[period] @ error)

    def rehearse(self, start: State, motor_gain: float, goal: Regulator) -> bool:
        """Simulate it with motors that give more or less than asked. Say whether it is held."""
        state, path = start, []
        for period, wanted in enumerate(self.states):
            if period % 4 == 0 and is_lost(self.system, state, wanted):
                return False
            state = self.system.advance(state, self.efforts_at(period, state), motor_gain)
            path.append(state)
        return self.system.is_within_travel(np.array(path)) and goal.can_catch(state, motor_gain)


def advance(system: ScaledSystem, dt: float, knots: Array) -> Array:
    """Return the state `dt` after each row of a state and the motors' efforts.

    A motor's Coulomb friction is left out, since the controller cancels it. That of a free joint is
    smoothed, since an optimiser cannot see past its corner.
    """
    model, joints = system.model, len(system.turns)
    equations, dry = without_dry_friction(model).equations(np.sin, np.cos), dry_friction(model)
    creep = CREEP * system.state_units[joints:]

    def smooth(*arguments: Array) -> tuple[Array, ...]:
        efforts = list(arguments[2 * joints :])
        for joint, (friction, v) in enumerate(zip(dry, arguments[joints:], strict=False)):
            if not system.driven[joint]:
                efforts[joint] = efforts[joint] - friction.size * v / np.hypot(v, creep[joint])
        return equations(*arguments[: 2 * joints], *efforts)

    columns = np.ascontiguousarray(knots.T)
    efforts = np.zeros((joints, len(knots)))
    efforts[system.driven] = columns[2 * joints :]
    state: Any = columns[: 2 * joints]
    substeps = system.substeps(dt)
    for _ in range(substeps):
        state = rk4(smooth, state, efforts, dt / substeps)
    return np.transpose(state)


def with_feedback(system: ScaledSystem, knots: Array, periods: int, goal: Regulator) -> Swing:
    """Fill in the periods from each knot to the next, and design a gain for each."""
    size, one_period = len(goal.state), functools.partial(advance, system, 1 / system.rate)
    between = [knots[:-1]]
    for _ in range(periods - 1):
        between.append(np.hstack([one_period(between[-1]), knots[:-1, size:]]))
    at_goal = np.concatenate([goal.state, goal.holding])
    rows = np.vstack([np.stack(between, axis=1).reshape(-1, len(at_goal)), at_goal])
    Ad, Bd = np.split(slopes(one_period, rows)[1], [size], axis=2)
    Q, R = np.diag(system.state_units**-2), _EFFORT_COST * np.diag(system.effort_units**-2)
    gains = time_varying_lqr(Ad, Bd, Q, R)
    return Swing(system, rows[:, :size], rows[:, size:], gains)
