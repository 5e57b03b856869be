"""Smooth joint motions as functions of time, which starts at 0."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

from polestep.arm.kinematics import joint_angles, joint_rates
from polestep.arm.settings import ArmControllerSettings
from polestep.numerics.plant import Pair

STILL = (0.0, 0.0)


class Waypoint(NamedTuple):
    """The joints at one moment. Without accelerations, the curve to it is cubic, not quintic."""

    time: float
    position: Pair
    velocity: Pair = STILL
    acceleration: Pair | None = STILL


def travel_time(start: Waypoint, goal: Pair, speed: float) -> float:
    """Return the time in which a quintic from rest peaks at this joint speed."""
    distance = max(abs(b - a) for a, b in zip(start.position, goal, strict=True))
    return max(0.5, 1.875 * distance / speed)


class Spline:
    """Passes through waypoints, and then rests at the last."""

    def __init__(self, points: Sequence[Waypoint]) -> None:
        self._points, self._times = points, [point.time for point in points]
        self.goal = points[-1].position

    def at(self, time: float) -> Waypoint:
        """Return the joints at a time."""
        index = bisect.bisect_right(self._times, time)
        if index == len(self._points):
            return Waypoint(time, self.goal)
        a, b = self._points[index - 1], self._points[index]
        (q1, v1, a1), (q2, v2, a2) = _between(a, b, 0, time), _between(a, b, 1, time)
        return Waypoint(time, (q1, q2), (v1, v2), (a1, a2))


class Circle:
    """Leads in from any state, and then takes the tip round and round."""

    def __init__(self, settings: ArmControllerSettings, start: Waypoint) -> None:
        self._settings, self._near = settings, start.position
        entry = self._on_circle(0.0)
        self._lead_time = travel_time(start, entry.position, settings.joint_speed)
        self._lead = Spline([start, entry._replace(time=self._lead_time)])

    def at(self, time: float) -> Waypoint:
        """Return the joints at a time."""
        lead = self._lead_time
        return self._lead.at(time) if time < lead else self._on_circle(time - lead)

    def _on_circle(self, time: float) -> Waypoint:
        arm, radius = self._settings.model, self._settings.circle_radius
        (cx, cz), w = self._settings.circle_centre, math.tau / self._settings.circle_period
        x, z = radius * math.cos(w * time), radius * math.sin(w * time)
        q = self._near = joint_angles(arm, (cx + x, cz + z), self._near)
        return Waypoint(time, q, *joint_rates(arm, q, (-w * z, w * x), (-w * w * x, -w * w * z)))


def _between(a: Waypoint, b: Waypoint, joint: int, time: float) -> tuple[float, float, float]:
    """Hermite interpolation of one joint: its position, velocity and acceleration."""
    span = b.time - a.time
    s = (time - a.time) / span
    rise = b.position[joint] - a.position[joint]
    c1, end = a.velocity[joint] * span, b.velocity[joint] * span
    if a.acceleration and b.acceleration:
        c2, bend = a.acceleration[joint] * span**2 / 2, b.acceleration[joint] * span**2 / 2
        c3 = 10 * rise - 6 * c1 - 4 * end - 3 * c2 + bend
        c4 = -15 * rise + 8 * c1 + 7 * end + 3 * c2 - 2 * bend
        c5 = 6 * rise - 3 * c1 - 3 * end - c2 + bend
    else:
        c2, c3, c4, c5 = 3 * rise - 2 * c1 - end, c1 + end - 2 * rise, 0.0, 0.0
    return (
        a.position[joint] + s * (c1 + s * (c2 + s * (c3 + s * (c4 + s * c5)))),
        (c1 + s * (2 * c2 + s * (3 * c3 + s * (4 * c4 + s * 5 * c5)))) / span,
        (2 * c2 + s * (6 * c3 + s * (12 * c4 + s * 20 * c5))) / span**2,
    )
