"""The LQR law about upright, for one state or a batch."""

from typing import Any

import numpy as np

from polestep.cartpole.model import CartPole, rod_length, swing_frequency
from polestep.cartpole.settings import LqrSettings
from polestep.numerics.arrays import State, clip, wrap
from polestep.numerics.riccati import discretize, lqr

LOST_ANGLE = 0.9  # rad; past this the linear law only drives the cart into the rail
MAX_LEAN = 0.08  # rad that a distant target may ask of the pole
_HORIZON = 20.0  # how far `can_hold` predicts, in units of 1 / ω


def furthest_target(track_limit: float, model: CartPole) -> float:
    """To lean the pole toward a target the cart first backs away, so it needs room at the ends."""
    return max(track_limit - 0.02 - MAX_LEAN * rod_length(model), track_limit / 2)


class Balance:
    """u = -gain @ (state - target), within the force limit.

    The position error is capped, which limits the cart's speed on its way to a distant target.
    """

    def __init__(self, settings: LqrSettings) -> None:
        A, B = settings.model.linearize()
        dt, self._track = 1 / settings.rate, settings.track_limit
        self.design = lqr(A, B, settings.q, settings.r, dt)
        self._gain: list[float] = self.design.gain[0].tolist()
        self._limit = settings.force_limit
        self._max_error = min(MAX_LEAN * abs(self._gain[1] / self._gain[0]), self._track / 2)
        Ad, Bd = discretize(A, B, dt)
        loop = Ad - Bd @ self.design.gain
        times = np.linspace(0, 1, 25) ** 2 * _HORIZON / swing_frequency(settings.model)
        # Row k, times a state, is where the cart will be at times[k].
        self._travel = np.array([np.linalg.matrix_power(loop, round(t / dt))[0] for t in times])

    def force(self, state: Any, target: float = 0.0, clip: Any = clip) -> Any:
        """Return the force. For a state of four arrays, pass `np.clip`."""
        return clip(self._demand(state, target, clip), -self._limit, self._limit)

    def can_hold(self, state: State, lean: float, force_share: float, track_share: float) -> bool:
        """Predict, with the linear loop, whether this law can take over from here.

        The pole must be within `lean` rad, and the law may use these shares of the force limit
        and of the track.
        """
        x, theta, v, w = state
        if (
            abs(wrap(theta)) > lean
            or abs(self._demand(state, 0.0, clip)) > force_share * self._limit
        ):
            return False
        travel = np.abs(self._travel @ (x, wrap(theta), v, w)).max()
        return bool(travel < max(track_share * self._track, abs(x) + 0.01 * self._track))

    def _demand(self, state: Any, target: float, clip: Any) -> Any:
        x, theta, v, w = state
        k1, k2, k3, k4 = self._gain
        error = clip(x - target, -self._max_error, self._max_error)
        return -(k1 * error + k2 * wrap(theta) + k3 * v + k4 * w)
