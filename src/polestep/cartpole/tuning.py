"""What a choice of weights does on the nonlinear plant: a step, and the starts that it saves."""

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from polestep.cartpole.balance import LOST_ANGLE, Balance
from polestep.cartpole.controller import CartPoleController
from polestep.cartpole.model import rod_length
from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.cartpole.simulator import CartPoleSimulator
from polestep.control.closed_loop import ClosedLoop
from polestep.numerics.arrays import Array, clip
from polestep.simulation.simulator import Diverged

RECOVERS, HITS_END, FALLS, UNSETTLED = range(4)
GRID = 81
SETTLED = 0.01  # m, rad, m/s and rad/s


@dataclass(frozen=True, eq=False)
class RecoveryMap:
    """`outcomes[i, j]` is for `others[i]` and `angles[j]`, with the rest of the state at zero."""

    angles: Array
    others: Array
    outcomes: NDArray[np.int_]


@dataclass(frozen=True, eq=False)
class Tuning:
    """The design and its trials. A row of `response` is x, θ, ẋ, θ̇ and the force."""

    gain: Array
    poles: NDArray[np.complex128]  # in the z-plane
    continuous_poles: NDArray[np.complex128]  # ln(z) / dt, slowest first
    step: float
    times: Array
    response: Array
    by_spin: RecoveryMap
    by_position: RecoveryMap

    @property
    def settling_time(self) -> float | None:
        """The time after which the cart stays within 2 % of the step, or None if it never does."""
        away = self.times[np.abs(self.response[:, 0] - self.step) > 0.02 * self.step]
        return None if away[-1] > 0.9 * self.times[-1] else float(away[-1])

    @property
    def widest_lean(self) -> float:
        """The largest angle that it recovers from, at rest in the middle of the track."""
        saved = self.by_spin.outcomes[GRID // 2] == RECOVERS
        return float(self.by_spin.angles[saved].max(initial=0.0))


def tune(plant: CartPoleSimSettings, control: LqrSettings) -> Tuning:
    """Try the LQR law alone, with no swing-up."""
    control = replace(control, swing_up=False)
    controller = CartPoleController(control)
    balance = controller.balance
    poles = balance.design.poles
    continuous = np.sort_complex(np.log(poles + 1e-300) * control.rate)[::-1]
    seconds = clip(-7 / continuous[0].real, 5.0, 40.0)
    controller.target.go_near(min(0.5, plant.track_limit / 2))
    simulator = CartPoleSimulator(replace(plant, initial_state=(0.0, 0.0, 0.0, 0.0)))
    loop, rows = ClosedLoop(simulator, control), []
    with contextlib.suppress(Diverged):
        for _ in range(round(seconds * plant.rate)):
            loop.advance(loop.estimate and (controller.control(loop.estimate, loop.time),))
            rows.append((*simulator.state, simulator.effort[0]))
    response = np.array(rows)
    span = np.linspace(-1, 1, GRID)
    spin = math.sqrt(1.5 * max(plant.model.gravity, 1) / rod_length(plant.model))

    def chart(index: int, extent: float) -> RecoveryMap:
        starts = np.zeros((GRID, GRID, 4))
        starts[..., 1], starts[..., index] = np.meshgrid(LOST_ANGLE * span, extent * span)
        # The loop is symmetric, so half the starts tell the rest.
        half = outcomes(
            plant, balance, control.rate, starts.reshape(-1, 4)[: GRID**2 // 2 + 1], seconds
        )
        whole = np.concatenate([half, half[-2::-1]]).reshape(GRID, GRID)
        return RecoveryMap(LOST_ANGLE * span, extent * span, whole)

    return Tuning(
        balance.design.gain[0],
        poles,
        continuous,
        controller.target.cart,
        np.arange(1, len(response) + 1) / plant.rate,
        response,
        chart(3, spin),
        chart(0, 0.99 * plant.track_limit),
    )


def outcomes(
    plant: CartPoleSimSettings, balance: Balance, rate: float, starts: Array, seconds: float
) -> NDArray[np.int_]:
    """Say what becomes of each start, with exact sensors and no delay."""
    substeps = math.ceil(100 / rate)  # of 10 ms at most
    result = np.full(len(starts), UNSETTLED)
    open_cases, states = np.arange(len(starts)), starts
    for _ in range(round(seconds * rate)):
        force = balance.force(states.T, clip=np.clip).clip(-plant.force_limit, plant.force_limit)
        forces = np.repeat(force[:, None], substeps, axis=1)
        states = plant.model.rollout(states, forces, 1 / (rate * substeps))[:, -1]
        size = np.abs(states)
        verdicts = np.select(
            [
                size[:, 0] >= plant.track_limit,
                ~(size[:, 1] < LOST_ANGLE),
                size.max(axis=1) < SETTLED,
            ],
            [HITS_END, FALLS, RECOVERS],
            UNSETTLED,
        )
        result[open_cases] = verdicts
        open_cases, states = open_cases[verdicts == UNSETTLED], states[verdicts == UNSETTLED]
        if not len(states):
            break
    return result
