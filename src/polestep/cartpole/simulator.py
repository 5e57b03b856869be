"""The cart-pole on a rail whose ends stop the cart dead."""

import math
from functools import partial

from polestep.cartpole.model import masses
from polestep.cartpole.settings import CartPoleSimSettings
from polestep.numerics.arrays import Efforts, Pair, State
from polestep.numerics.runge_kutta import rk4_two_joints
from polestep.simulation.plant import fast_step
from polestep.simulation.simulator import Simulator


class CartPoleSimulator(Simulator):
    """Adds the rail's ends to the free equations."""

    def __init__(self, settings: CartPoleSimSettings) -> None:
        self._model, self._end = settings.model, settings.track_limit
        super().__init__(settings)
        self._equations = self._model.equations(math.sin, math.cos)
        self._pinned_step = self._counting_losses(partial(rk4_two_joints, self._pinned))

    def _move(self, state: State, efforts: Efforts) -> State:
        for _ in range(self._substeps):
            expected_energy = self.expected_energy
            end = self._step(state, efforts, self._dt)
            if not abs(end[0]) <= self._end:
                self.expected_energy = expected_energy
                end = self._step_into_the_end(state, end, efforts, self._dt)
            state = end
        return state

    def _step_into_the_end(self, state: State, end: State, efforts: Efforts, dt: float) -> State:
        """Take a step again that went past an end: freely up to the impact, and then held there."""
        wall = math.copysign(self._end, end[0])
        free_time = 0.0 if state[0] == wall else self._time_to_impact(state, efforts, dt)
        if free_time:
            state = self._step(state, efforts, free_time)
        return self._pinned_step(self._impact(state, wall), efforts, dt - free_time)

    def _time_to_impact(self, state: State, efforts: Efforts, dt: float) -> float:
        """Find it by bisection."""
        before, after, step = 0.0, dt, fast_step(self._model)
        for _ in range(40):
            middle = (before + after) / 2
            if abs(step(state, efforts, middle)[0]) < self._end:
                before = middle
            else:
                after = middle
        return before

    def _impact(self, state: State, wall: float) -> State:
        """Stop the cart. The blow has no moment about the pivot, so the pole swings on."""
        _, theta, v, w = state
        total, moment, inertia = masses(self._model)
        coupling = moment * math.cos(theta)
        mass = total - coupling**2 / inertia  # effective in the impact
        self.expected_energy -= mass * v * v / 2
        return wall, theta, 0.0, w + coupling * v / inertia

    def _pinned(self, x: float, theta: float, v: float, w: float, u1: float, u2: float) -> Pair:
        """The equations with the cart held: the stop's force cancels the cart's acceleration."""
        cart, pole = self._equations(x, theta, v, w, u1, u2)
        _, moment, inertia = masses(self._model)
        return 0.0, pole + moment * math.cos(theta) * cart / inertia
