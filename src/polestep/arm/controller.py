"""Computed torque: cancel the arm's dynamics, and let the error decay as ë + kd ė + kp e = 0."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from polestep.arm.kinematics import joint_angles
from polestep.arm.paths import STILL, Circle, Spline, Waypoint, travel_time
from polestep.arm.settings import ArmControllerSettings
from polestep.arm.trajectory import Point, plan_trajectory
from polestep.errors import UserError
from polestep.numerics.feedback import Feedback
from polestep.numerics.plant import Pair, State, clip, wrap

OFF_PATH = 0.05  # rad; an arm found further from its path after a break is led back to it


def sampled_gains(kp: float, kd: float, dt: float) -> Pair:
    """Return the gains that give the same poles when the torque is held for `dt`."""
    z1, z2 = np.exp(np.roots([1.0, kd, kp]) * dt)
    return float(((1 - z1) * (1 - z2)).real / dt**2), float((3 - z1 - z2 - z1 * z2).real / (2 * dt))


class ArmController(Feedback):
    """`reference` is where the joints should be, or None in a mode that follows no path."""

    def __init__(self, settings: ArmControllerSettings) -> None:
        super().__init__(settings.model, np.eye(4, k=2), settings)
        self.settings = settings
        self.reference: Waypoint | None = None
        self.saturated = False
        self._path: Spline | Circle | None = None
        self._now: State | None = None
        self._time = 0.0
        self.configure(settings)

    def configure(self, settings: ArmControllerSettings) -> None:
        """Take new gains, a new circle or a new mode."""
        if settings.mode != self.settings.mode or _circle(settings) != _circle(self.settings):
            self._path = None
        self.settings = settings
        self._gains = sampled_gains(settings.kp, settings.kd, 1 / settings.rate)

    def go_to(self, tip: Pair) -> None:
        """Take the tip smoothly to (x, z) and hold it there, or raise UserError."""
        start = self._start()
        self._hold(self._move(start, joint_angles(self.settings.model, tip, start.position)))

    def follow(self, names: Sequence[str], points: Sequence[Point], wait: float = 0.0) -> None:
        """Follow a trajectory and hold its end, or raise UserError."""
        self._hold(plan_trajectory(self._start(), names, points, self.settings.joint_speed, wait))

    def _hold(self, path: Spline) -> None:
        self.settings = dataclasses.replace(self.settings, mode="hold")
        self._path, self._time = path, 0.0

    def _move(self, start: Waypoint, goal: Pair) -> Spline:
        return Spline([start, Waypoint(travel_time(start, goal, self.settings.joint_speed), goal)])

    def _start(self) -> Waypoint:
        """A new path continues the old reference, so that the torque does not jump."""
        if self.reference:
            return self.reference._replace(time=0.0)
        if not self._now:
            raise UserError("no joint_states have come yet; start the arm first")
        return Waypoint(0.0, self._now[:2], self._now[2:])

    def _restart(self, state: State) -> None:
        if self.reference and math.dist(self.reference.position, state[:2]) < OFF_PATH:
            return
        self._now, self.reference = state, None
        if isinstance(self._path, Spline):
            (g1, g2), (q1, q2) = self._path.goal, state[:2]
            self._hold(self._move(self._start(), (q1 + wrap(g1 - q1), q2 + wrap(g2 - q2))))
        else:
            self._path = None

    def _law(self, state: State, elapsed: float) -> Pair:
        self._now = state
        arm, mode, half = self.settings.model, self.settings.mode, 0.5 / self.settings.rate
        q1, q2, v1, v2 = state
        midway = q1 + half * v1, q2 + half * v2  # the torque is held, so aim at mid-period
        if mode in ("off", "gravity"):
            self.reference = None
            return self._limit(
                *(arm.gravity_torque(midway).tolist() if mode == "gravity" else STILL)
            )
        if self._path is None:
            start, self._time = self._start(), 0.0
            (r1, r2), (w1, w2) = start.position, start.velocity
            coast = r1 + w1 / 4, r2 + w2 / 4
            self._path = (
                Circle(self.settings, start) if mode == "circle" else self._move(start, coast)
            )
        self._time += elapsed
        goal = self.reference = self._path.at(self._time)
        (kp, kd), (f1, f2) = self._gains, self._path.at(self._time + half).acceleration or STILL
        a1 = f1 + kd * (goal.velocity[0] - v1) + kp * wrap(goal.position[0] - q1)
        a2 = f2 + kd * (goal.velocity[1] - v2) + kp * wrap(goal.position[1] - q2)
        torque = arm.inverse_dynamics(midway, (v1 + half * f1, v2 + half * f2), (a1, a2))
        return self._limit(*torque.tolist())

    def _limit(self, u1: float, u2: float) -> Pair:
        most1, most2 = self.settings.torque_limit
        self.saturated = abs(u1) > most1 or abs(u2) > most2
        return clip(u1, -most1, most1), clip(u2, -most2, most2)


def _circle(settings: ArmControllerSettings) -> object:
    shape = settings.circle_centre, settings.circle_radius, settings.circle_period
    return settings.mode == "circle" and shape
