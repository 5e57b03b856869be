"""The cart-pole on a rail whose ends stop the cart dead."""

import math

from polestep.cartpole.settings import CartPoleSimSettings
from polestep.numerics.plant import Pair, State, rk4
from polestep.numerics.simulator import Simulator


class CartPoleSimulator(Simulator):
    """Adds the force limit and the rail's ends to the free equations."""

    def __init__(self, settings: CartPoleSimSettings) -> None:
        self._model, self._end = settings.model, settings.track_limit
        super().__init__(self._model, settings, settings.initial_state, (settings.force_limit, 0.0))

    def _substep(self, state: State, u1: float, u2: float, dt: float) -> State:
        free = self._model._scalar
        books = self._expected_energy
        end = self._flow(free, state, u1, u2, dt)
        if abs(end[0]) <= self._end:
            return end
        self._expected_energy = books
        wall, reached, beyond = math.copysign(self._end, end[0]), 0.0, dt
        if state[0] != wall:
            for _ in range(40):  # bisect for the moment of impact
                middle = (reached + beyond) / 2
                if abs(rk4(free, state, u1, u2, middle)[0]) < self._end:
                    reached = middle
                else:
                    beyond = middle
            state = self._flow(free, state, u1, u2, reached) if reached else state
        return self._flow(self._pinned, self._impact(state, wall), u1, u2, dt - reached)

    def _impact(self, state: State, wall: float) -> State:
        """Stop the cart. The blow has no moment about the pivot, so the pole swings on."""
        _, theta, v, w = state
        model, c = self._model, math.cos(theta)
        mass = model.cart_mass + model.pole_mass * (1 - 0.75 * c * c)  # as the stop feels it
        self._expected_energy -= mass * v * v / 2
        return wall, theta, 0.0, w + 1.5 * c * v / model.pole_length

    def _pinned(self, x: float, theta: float, v: float, w: float, u1: float, u2: float) -> Pair:
        """The equations with the cart held: the stop's force cancels the cart's acceleration."""
        cart, pole = self._model._scalar(x, theta, v, w, u1, u2)
        return 0.0, pole + 1.5 * math.cos(theta) * cart / self._model.pole_length
