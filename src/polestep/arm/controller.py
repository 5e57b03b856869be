"""Computed torque: cancel the arm's dynamics, and let the error decay as ë + kd ė + kp e = 0.

With the reference r and the error e = r − q, the torque is

    τ = M (r̈ + kd ė + kp e) + C q̇ + G + B (ṙ + e kp / kd)

The friction B is met at the speed that the joint should have, not at the measured one. In a small
arm friction outweighs inertia, and a measured speed only repeats the last torque.
"""

import dataclasses

import numpy as np

from polestep.arm.model import motor_torques
from polestep.arm.paths import STILL
from polestep.arm.reference import Reference
from polestep.arm.settings import ArmControllerSettings
from polestep.control.trajectory import Trajectory
from polestep.control.trajectory_goal import TrajectoryProgress
from polestep.numerics.arrays import Pair, State, clip, wrap


def sampled_gains(kp: float, kd: float, dt: float) -> Pair:
    """Return the gains that give the same poles when the torque is held for `dt`."""
    z1, z2 = np.exp(np.roots([1.0, kd, kp]) * dt)
    return float(((1 - z1) * (1 - z2)).real / dt**2), float((3 - z1 - z2 - z1 * z2).real / (2 * dt))


class ArmController:
    """Makes the arm follow its `reference`. A target or a trajectory sets the mode to `hold`."""

    def __init__(self, settings: ArmControllerSettings) -> None:
        self.settings, self.reference = settings, Reference(settings)
        self.saturated, self._time = False, 0.0
        self.configure(settings)

    def configure(self, settings: ArmControllerSettings) -> None:
        """Take new gains, a new circle or a new mode."""
        if settings.mode != self.settings.mode or _circle(settings) != _circle(self.settings):
            self.reference.forget()
        self.settings = self.reference.settings = settings
        kp, kd = self._gains = sampled_gains(settings.kp, settings.kd, 1 / settings.rate)
        self._closing_rate = min(kp / kd, settings.rate) if kd > 0 else 0.0  # 1/s

    def go_to(self, tip: Pair) -> None:
        """Take the tip smoothly to (x, z) and hold it there, or raise UserError."""
        self.reference.go_to(tip)
        self._hold()

    def follow(self, trajectory: Trajectory, wait: float = 0.0) -> None:
        """Follow a trajectory from `wait` seconds on and hold its end, or raise UserError."""
        self.reference.follow(trajectory, wait)
        self._hold()

    def withdraw(self, trajectory: Trajectory) -> None:
        """Forget a trajectory that has not started yet."""
        self.reference.withdraw(trajectory)

    def progress(self, trajectory: Trajectory) -> TrajectoryProgress | None:
        """Return how far a trajectory has come, or None if something else has taken its place."""
        return self.reference.progress(trajectory)

    def _hold(self) -> None:
        self.settings = self.reference.settings = dataclasses.replace(self.settings, mode="hold")

    def control(self, state: State, t: float) -> Pair:
        """Return the two torques."""
        if t == 0:
            self.reference.restart(state)
            self._time = 0.0
        elapsed, self._time = t - self._time, t
        arm, mode, half = self.settings.model, self.settings.mode, 0.5 / self.settings.rate
        q1, q2, v1, v2 = state
        midway = q1 + half * v1, q2 + half * v2  # the torque is held, so aim at mid-period
        if mode in ("off", "gravity"):
            self.reference.let_go(state)
            weight = motor_torques(arm, midway, STILL, STILL)
            return self._limit(*weight) if mode == "gravity" else self._limit(0.0, 0.0)
        now, soon = self.reference.advance(state, elapsed, half)
        (kp, kd), (f1, f2) = self._gains, soon.acceleration
        e1, e2 = wrap(now.position[0] - q1), wrap(now.position[1] - q2)
        a1 = f1 + kd * (now.velocity[0] - v1) + kp * e1
        a2 = f2 + kd * (now.velocity[1] - v2) + kp * e2
        w1, w2 = v1 + half * f1, v2 + half * f2
        u1, u2 = motor_torques(arm, midway, (w1, w2), (a1, a2))
        u1 += arm.friction1 * (soon.velocity[0] + self._closing_rate * e1 - w1)
        u2 += arm.friction2 * (soon.velocity[1] + self._closing_rate * e2 - w2)
        return self._limit(u1, u2)

    def _limit(self, u1: float, u2: float) -> Pair:
        most1, most2 = self.settings.torque_limit
        self.saturated = abs(u1) > most1 or abs(u2) > most2
        return clip(u1, -most1, most1), clip(u2, -most2, most2)


def _circle(settings: ArmControllerSettings) -> object:
    shape = settings.circle_centre, settings.circle_radius, settings.circle_period
    return settings.mode == "circle" and shape
