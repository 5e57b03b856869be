"""Swing the pole up by shaping its energy, and keep the cart off the rail's ends meanwhile.

The law chooses the cart's acceleration a, under which θ̈ = ω² (sin θ − a cos θ / g) with
ω² = 3g / 2l. The pole's energy E = θ̇² / 2ω² + cos θ − 1 is zero upright and changes at
−a θ̇ cos θ / g, so an a with the sign of E θ̇ cos θ drives it to zero. The constants have no units:
ω, the track and the force limit scale them to any cart.
"""

import math

from polestep.cartpole.settings import LqrSettings
from polestep.numerics.plant import State, clip

PUMP, CENTRE, DAMP = 2.0, 0.05, 0.75
KICK = 0.2  # a pole that hangs still is treated as moving at this share of ω
BRAKE = 0.6  # the share of the motor that the braking distance counts on
USABLE = 0.9  # the share of the track to stay within


class SwingUp:
    """The force while the pole is too far down for LQR."""

    def __init__(self, settings: LqrSettings) -> None:
        model = self._model = settings.model
        self._limit, self._track = settings.force_limit, settings.track_limit
        self._omega = math.sqrt(1.5 * model.gravity / model.pole_length) or 1.0
        self._motor = settings.force_limit / (model.cart_mass + model.pole_mass)  # m/s²
        self._pump = min(0.9 * self._motor, self._omega**2 * settings.track_limit)
        self._urgency = min(20.0, settings.rate / 2)  # 1/s, at which excess speed is shed

    def force(self, state: State) -> float:
        """Return the force, within its limit."""
        x, theta, v, w = state
        omega, c = self._omega, math.cos(theta)
        swing = w / omega
        energy = swing * swing / 2 + c - 1
        if abs(swing) < KICK and c < -0.9:
            swing = math.copysign(KICK, swing)
        wanted = self._pump * clip(PUMP * energy * swing * c, -1, 1)
        wanted -= CENTRE * omega * omega * x + DAMP * omega * v
        wanted = clip(wanted, -self._allowed(-x, -v), self._allowed(x, v))
        # ẍ is linear in the force, so two evaluations of the model invert it.
        idle = self._model.accel(state, 0.0)[0]
        per_newton = self._model.accel(state, 1.0)[0] - idle
        return clip((wanted - idle) / per_newton, -self._limit, self._limit)

    def must_brake(self, state: State) -> bool:
        """Say whether the cart must brake now to stay off an end."""
        x, _, v, _ = state
        return v * v > 2 * BRAKE * self._motor * (self._track - (x if v > 0 else -x))

    def _allowed(self, x: float, v: float) -> float:
        """The most acceleration toward +x that leaves room to stop."""
        room = max(USABLE * self._track - x, 0)
        return self._urgency * (math.sqrt(2 * BRAKE * self._motor * room) - v)
