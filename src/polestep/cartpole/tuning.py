"""What a choice of weights does on the nonlinear plant: a step, and the starts that it saves."""

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np

from polestep.cartpole.balance import LOST_ANGLE, Balance
from polestep.cartpole.controller import CartPoleController
from polestep.cartpole.model import rod_length
from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.control.closed_loop import ClosedLoop
from polestep.control.recovery import RECOVERS, BatchLaw, RecoveryMap, outcomes
from polestep.numerics.arrays import Array, clip
from polestep.numerics.riccati import Design, continuous_poles
from polestep.simulation.simulator import Diverged
from polestep.simulation.stops import SimulatorWithStops

GRID = 81
SETTLED = 0.01  # m, rad, m/s and rad/s


@dataclass(frozen=True, eq=False)
class Tuning:
    """The design and its trials. A row of `response` is x, θ, ẋ, θ̇ and the force."""

    design: Design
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
        """The most degrees that it recovers from, at rest in the middle of the track."""
        saved = self.by_spin.outcomes[GRID // 2] == RECOVERS
        return float(self.by_spin.across[saved].max(initial=0.0))


def tune(plant: CartPoleSimSettings, control: LqrSettings) -> Tuning:
    """Try the LQR law alone, with no swing-up."""
    control = replace(control, swing_up=False)
    controller = CartPoleController(control)
    balance = controller.balance
    law = batch_law(balance, control.rate)
    seconds = clip(-7 / continuous_poles(balance.design, control.rate)[0].real, 5.0, 40.0)
    controller.target.go_near(min(0.5, plant.track_limit / 2))
    simulator = SimulatorWithStops(replace(plant, initial_state=(0.0, 0.0, 0.0, 0.0)))
    loop, rows = ClosedLoop(simulator, control), []
    with contextlib.suppress(Diverged):
        for _ in range(round(seconds * plant.rate)):
            loop.advance(loop.estimate and (controller.control(loop.estimate, loop.time),))
            rows.append((*simulator.state, simulator.effort[0]))
    response = np.array(rows)
    span = np.linspace(-1, 1, GRID)
    spin = math.sqrt(1.5 * max(plant.model.gravity, 1) / rod_length(plant.model))

    def chart(index: int, extent: float, label: str) -> RecoveryMap:
        starts = np.zeros((GRID, GRID, 4))
        starts[..., 1], starts[..., index] = np.meshgrid(LOST_ANGLE * span, extent * span)
        # The loop is symmetric, so half the starts tell the rest.
        half = outcomes(plant, law, starts.reshape(-1, 4)[: GRID**2 // 2 + 1], seconds)
        whole = np.concatenate([half, half[-2::-1]]).reshape(GRID, GRID)
        return RecoveryMap(np.degrees(LOST_ANGLE * span), extent * span, whole, ("pole (°)", label))

    return Tuning(
        balance.design,
        controller.target.cart,
        np.arange(1, len(response) + 1) / plant.rate,
        response,
        chart(3, spin, "pole's rate (rad/s)"),
        chart(0, 0.99 * plant.track_limit, "cart (m)"),
    )


def batch_law(balance: Balance, rate: float) -> BatchLaw:
    """Return the LQR law for many states at once."""
    return BatchLaw(
        efforts=lambda states: balance.force(states.T, clip=np.clip)[:, None],
        has_fallen=lambda states: ~(np.abs(states[:, 1]) < LOST_ANGLE),
        has_settled=lambda states: np.abs(states).max(axis=1) < SETTLED,
        rate=rate,
    )
