"""Linear model predictive control that respects the rail and the force limit. Start near upright.

Each plan chooses the next forces U to minimise the sum of xᵀ Q x + R u² over the predicted states,
with the LQR cost for all the time after them. Only its first force is used.
"""

import math

import numpy as np
from scipy.linalg import block_diag, solve_discrete_are
from scipy.optimize import nnls

from polestep.cartpole import CartPole
from polestep.control import Limits
from polestep.numerics import discretize

Q = np.diag([20.0, 50.0, 1.0, 1.0])
R = 0.1
HORIZON = 30  # steps of a plan
LOOK_AHEAD = 4.5  # the plan's length, in time constants of the falling pole
USABLE = 0.95  # the share of the rail that a plan may use


class Controller:
    def __init__(self, model: CartPole, dt: float, limits: Limits) -> None:
        A, B = model.linearize()
        fall_time = 1 / np.linalg.eigvals(A).real.max()
        self.periods_per_step = max(1, round(LOOK_AHEAD * fall_time / HORIZON / dt))
        Ad, Bd = discretize(A, B, self.periods_per_step * dt)
        self.max_force = limits.effort[0]
        self.rail = USABLE * limits.travel[0]  # the cart's lowest and highest position
        self.periods = 0
        self.force = 0.0

        # The predicted states, stacked, are X = free x + forced U.
        powers = [np.linalg.matrix_power(Ad, k) for k in range(HORIZON + 1)]
        self.free = np.vstack(powers[1:])
        self.forced = np.zeros((4 * HORIZON, HORIZON))
        for k in range(HORIZON):
            for j in range(k + 1):  # the force of step j moves the states from step j on
                self.forced[4 * k : 4 * k + 4, j : j + 1] = powers[k - j] @ Bd

        # The cost is Uᵀ H U + 2 (F x)ᵀ U, and a constant.
        step_weights = [Q] * (HORIZON - 1)
        final_weight = solve_discrete_are(Ad, Bd, Q, R)
        weights = block_diag(*step_weights, final_weight)
        self.H = self.forced.T @ weights @ self.forced + R * np.eye(HORIZON)
        self.F = self.forced.T @ weights @ self.free

    def control(self, state: np.ndarray, t: float, target: np.ndarray) -> float:
        if self.periods % self.periods_per_step == 0:
            error = state - [*target, 0.0, 0.0]
            error[1] = math.remainder(error[1], math.tau)  # whole turns make no difference
            self.force = self.plan(error, target[0])[0]
        self.periods += 1
        return self.force

    def plan(self, error: np.ndarray, goal: float) -> np.ndarray:
        """Return the best forces that keep the cart on the rail."""
        coasting = goal + self.free[::4] @ error  # every fourth row is the cart's position
        cart = self.forced[::4]
        identity = np.eye(HORIZON)
        low, high = self.rail
        # Each limit is a row of G U ≤ h.
        G = np.vstack([identity, -identity, cart, -cart])
        h = np.concatenate([[self.max_force] * (2 * HORIZON), high - coasting, coasting - low])
        return solve_qp(self.H, self.F @ error, G, h)


def solve_qp(H: np.ndarray, f: np.ndarray, G: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Minimise Uᵀ H U + 2 fᵀ U subject to G U ≤ h. If no U meets these limits, ignore them.

    With H = L Lᵀ and z = Lᵀ (U − best), this asks for the shortest z within the limits, which
    non-negative least squares finds (Lawson and Hanson's least distance programming).
    """
    best = np.linalg.solve(H, -f)  # with no limits
    room = h - G @ best
    if room.min() >= 0:
        return best
    to_forces = np.linalg.inv(np.linalg.cholesky(H)).T
    E = -np.vstack([(G @ to_forces).T, room])
    unit = np.append(np.zeros(len(f)), 1.0)
    multipliers, _ = nnls(E, unit, maxiter=10_000)
    residual = E @ multipliers - unit
    if abs(residual[-1]) < 1e-9:  # no U keeps to the limits
        return best
    return best - to_forces @ residual[:-1] / residual[-1]
