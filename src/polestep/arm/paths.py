"""Smooth joint motions as functions of time, which starts at 0."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polestep.arm.curve import BRAKING_TIME, Curve, Knot
from polestep.arm.kinematics import joint_angles, joint_rates
from polestep.arm.settings import ArmControllerSettings
from polestep.numerics.arrays import Pair

STILL = (0.0, 0.0)


class Waypoint(NamedTuple):
    """The joints at one moment."""

    position: Pair
    velocity: Pair = STILL
    acceleration: Pair = STILL

    def knots(self, time: float) -> list[Knot]:
        """Return each joint's part, as a point of its curve."""
        return [Knot(time, *joint) for joint in zip(*self, strict=True)]


def travel_time(start: Waypoint, goal: Sequence[float], speed: float) -> float:
    """Return the time in which a quintic from rest peaks at this joint speed."""
    distance = max(abs(b - a) for a, b in zip(start.position, goal, strict=True))
    return max(0.5, 1.875 * distance / speed)


class Spline:
    """A curve for each joint. At their ends the joints rest."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self._curves = curves
        self.goal = [curve.goal for curve in curves]
        self.duration = max(curve.duration for curve in curves)

    @classmethod
    def between(cls, start: Waypoint, end: Waypoint, duration: float) -> "Spline":
        """Return the motion from one waypoint to another."""
        pairs = zip(start.knots(0.0), end.knots(duration), strict=True)
        return cls([Curve(first, np.array([last])) for first, last in pairs])

    @classmethod
    def to_rest(cls, start: Waypoint, duration: float = BRAKING_TIME) -> "Spline":
        """Return the motion that brakes each joint."""
        rest1, rest2 = (knot.after_braking(duration).position for knot in start.knots(0.0))
        return cls.between(start, Waypoint((rest1, rest2)), duration)

    def at(self, time: float) -> Waypoint:
        """Return the joints at a time."""
        (q1, v1, a1), (q2, v2, a2) = (curve.at(time) for curve in self._curves)
        return Waypoint((q1, q2), (v1, v2), (a1, a2))


class Circle:
    """Leads in from any state, and then takes the tip round and round."""

    def __init__(self, settings: ArmControllerSettings, start: Waypoint) -> None:
        self._settings, self._near = settings, start.position
        entry = self._on_circle(0.0)
        self._lead_time = travel_time(start, entry.position, settings.joint_speed)
        self._lead = Spline.between(start, entry, self._lead_time)

    def at(self, time: float) -> Waypoint:
        """Return the joints at a time."""
        lead = self._lead_time
        return self._lead.at(time) if time < lead else self._on_circle(time - lead)

    def _on_circle(self, time: float) -> Waypoint:
        arm, radius = self._settings.model, self._settings.circle_radius
        (cx, cz), w = self._settings.circle_centre, math.tau / self._settings.circle_period
        x, z = radius * math.cos(w * time), radius * math.sin(w * time)
        q = self._near = joint_angles(arm, (cx + x, cz + z), self._near)
        return Waypoint(q, *joint_rates(arm, q, (-w * z, w * x), (-w * w * x, -w * w * z)))
