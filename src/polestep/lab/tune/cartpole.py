"""What a choice of weights does on the nonlinear plant: a step, and the starts that it saves."""

import contextlib
import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from polestep.cartpole.balance import LOST_ANGLE
from polestep.cartpole.controller import CartPoleController
from polestep.cartpole.model import rod_length
from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.control.closed_loop import ClosedLoop
from polestep.lab.tune.recovery import GRID, RecoveryMap, Trials, map_of, trial_step
from polestep.numerics.arrays import Array, clip
from polestep.numerics.riccati import Design, continuous_poles
from polestep.simulation.simulator import Diverged
from polestep.simulation.stops import SimulatorWithStops


@dataclass(frozen=True, eq=False)
class Tuning:
    """The design and its trials. A row of `response` is x, θ, ẋ, θ̇ and the force."""

    design: Design
    step: float
    times: Array
    response: Array
    widest_lean: float  # rad that it recovers from, at rest in the middle of the track
    wander: Array | None  # as Trials has it
    by_spin: RecoveryMap
    by_position: RecoveryMap

    @property
    def settling_time(self) -> float | None:
        """The time after which the cart stays within 2 % of the step, or None if it never does."""
        away = self.times[np.abs(self.response[:, 0] - self.step) > 0.02 * self.step]
        return None if away[-1] > 0.9 * self.times[-1] else float(away[-1])


def tune(plant: CartPoleSimSettings, control: LqrSettings) -> Tuning:
    """Try the controller with no swing-up."""
    control = replace(control, swing_up=False)
    controller = CartPoleController(control)
    design = controller.balance.design
    seconds = clip(-7 / continuous_poles(design, control.rate)[0].real, 5.0, 40.0)
    controller.target.go_near(min(0.5, plant.track_limit / 2))
    response = _step_response(plant, control, controller, seconds)
    trials = make_trials(plant, control, 2 * seconds)
    return Tuning(
        design=design,
        step=controller.target.cart,
        times=np.arange(1, len(response) + 1) / plant.rate,
        response=response,
        widest_lean=trials.widest_offset(1, LOST_ANGLE),
        wander=trials.wander,
        by_spin=_map(trials, 3, trials.omega, "pole's rate (rad/s)"),
        by_position=_map(trials, 0, 0.99 * plant.track_limit, "cart (m)"),
    )


def make_trials(plant: CartPoleSimSettings, control: LqrSettings, seconds: float) -> Trials:
    """Return the trials of a loop that balances in mid-track."""
    controller = CartPoleController(control)
    omega = math.sqrt(1.5 * max(plant.model.gravity, 1) / rod_length(plant.model))
    length = min(rod_length(plant.model), plant.track_limit)
    return Trials(
        simulator=SimulatorWithStops(replace(plant, physics_step=trial_step(plant))),
        settings=control,
        law=lambda state, t: (controller.control(state, t),),
        goal=np.zeros(4),
        units=np.array([length, 1.0, omega * length, omega]),
        fallen=np.array([math.inf, LOST_ANGLE]),
        omega=omega,
        seconds=seconds,
    )


def _step_response(
    plant: CartPoleSimSettings, control: LqrSettings, controller: CartPoleController, seconds: float
) -> Array:
    simulator = SimulatorWithStops(replace(plant, initial_state=(0.0, 0.0, 0.0, 0.0)))
    loop, rows = ClosedLoop(simulator, control), []
    with contextlib.suppress(Diverged):
        for _ in range(round(seconds * plant.rate)):
            loop.advance((controller.control(loop.estimate, loop.time),) if loop.estimate else None)
            rows.append((*simulator.state, simulator.effort[0]))
    return np.array(rows)


def _map(trials: Trials, index: int, extent: float, label: str) -> RecoveryMap:
    """Map the pole's lean against another part of the state."""
    leans = 0.99 * np.linspace(-LOST_ANGLE, LOST_ANGLE, GRID)
    others = np.linspace(-extent, extent, GRID)

    @functools.cache
    def outcome_at(row: int, column: int) -> int:
        mirrored = GRID - 1 - row, GRID - 1 - column
        if mirrored < (row, column):  # the loop is symmetric, so half the starts tell the rest
            return outcome_at(*mirrored)
        start = np.zeros(4)
        start[1] = leans[column]
        start[index] = others[row]
        return trials.outcome(start)

    return RecoveryMap(np.degrees(leans), others, map_of(outcome_at), ("pole (°)", label))
