"""Keep the cart off the rail's ends, by always leaving room to brake.

The whole machine's centre of mass is at c = x + e sin θ, with e = m lg / (M + m). It obeys
(M + m) c̈ = F − b ẋ whatever the pole does, so its braking distance is known. The cart is never
further than e from it.
"""

import math

from polestep.cartpole.model import centre_of_mass
from polestep.cartpole.settings import LqrSettings
from polestep.numerics.arrays import State, clip

_BRAKE = 0.8  # the share of the motor that the braking distance counts on
_LAST_MOMENT = 0.6  # a stop that needs this share of the motor cannot be left to LQR
_USABLE = 0.92  # the share of the track to stay within
_QUICKEST = 0.02  # s in which excess speed is shed, so that a fast loop does not chatter


class RailGuard:
    """Bounds the force, so that the cart can still stop after the coming period."""

    def __init__(self, settings: LqrSettings) -> None:
        model = self._model = settings.model
        self._mass = model.cart_mass + model.pole_mass
        self._limit, self._track = settings.force_limit, settings.track_limit
        self._period = max(1 / settings.rate, _QUICKEST)
        self._motor = settings.force_limit / self._mass  # m/s²
        offset, _ = centre_of_mass(model, (0.0, math.pi / 2, 0.0, 0.0))  # e
        self._end = max(_USABLE * self._track - offset, self._track / 4)

    def limit(self, force: float, state: State) -> float:
        """Return the nearest force that the motor can give, and that leaves room to brake."""
        position, velocity = centre_of_mass(self._model, state)
        drag = self._model.cart_friction * state[2]
        highest = drag + self._mass * self._most_acceleration(position, velocity)
        lowest = drag - self._mass * self._most_acceleration(-position, -velocity)
        return clip(clip(force, lowest, highest), -self._limit, self._limit)

    def must_brake(self, state: State) -> bool:
        """Say whether the cart must brake now to stay off an end."""
        x, _, v, _ = state
        room = self._track - (x if v > 0 else -x)
        return v * v > 2 * _LAST_MOMENT * self._motor * room

    def _most_acceleration(self, position: float, velocity: float) -> float:
        """Toward +x. The speed u after a period T must have u² ≤ 2 a (room − u T / 2)."""
        braking, period = _BRAKE * self._motor, self._period
        room = max(self._end - position - velocity * period / 2, 0.0)
        half_step = braking * period / 2
        speed = math.sqrt(half_step**2 + 2 * braking * room) - half_step
        return (speed - velocity) / period
