"""Two nested loops balance the pole. Start it near upright, since this does not swing up.

The outer loop, a PID on the cart, asks for a lean toward the target. The inner loop, a PD on the
pole, holds that lean. The outer loop must be much slower than the inner one.
"""

import math

import numpy as np

from polestep.cartpole import CartPole

DAMPING = 0.9  # of both loops; 1 is critical
MAX_LEAN = 0.1  # rad that the outer loop may ask for
NEAR = 0.05  # m; further from the target, the integral is held, so that it does not wind up


class Controller:
    def __init__(self, model: CartPole, dt: float) -> None:
        self.dt = dt
        self.integral = 0.0
        # Near upright, θ̈ = a θ + b F. Left alone, the pole falls as exp(√a t).
        A, B = model.linearize()
        a = A[3, 1]
        b = B[3, 0]
        inner = 2.2 * math.sqrt(a)  # rad/s, the inner loop's bandwidth ω
        outer = 0.3 * math.sqrt(a)  # rad/s, the outer loop's

        # F = −kp (θ − lean) − kd θ̇ − (a / b) θ gives θ̈ + 2 ζ ω θ̇ + ω² (θ − lean) = 0.
        self.pole_kp = inner**2 / b
        self.pole_kd = 2 * DAMPING * inner / b
        self.against_gravity = a / b
        # To hold the pole at a lean θ, the cart must accelerate at g θ.
        self.cart_kp = outer**2 / model.gravity
        self.cart_kd = 2 * DAMPING * outer / model.gravity
        self.cart_ki = self.cart_kp * outer / 10

    def control(self, state: np.ndarray, t: float, target: np.ndarray) -> float:
        x, theta, x_dot, theta_dot = state
        error = target[0] - x
        if abs(error) < NEAR:
            self.integral += error * self.dt
        lean = self.cart_kp * error + self.cart_ki * self.integral - self.cart_kd * x_dot
        lean = np.clip(lean, -MAX_LEAN, MAX_LEAN)

        theta = math.remainder(theta, math.tau)  # whole turns make no difference
        feedback = self.pole_kp * (theta - lean) + self.pole_kd * theta_dot
        return -feedback - self.against_gravity * theta
