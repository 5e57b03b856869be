"""The arm's circle as a function of time, which starts at 0."""

import math

from polestep.arm.kinematics import joint_angles, joint_rates
from polestep.arm.settings import ArmControllerSettings
from polestep.control.trajectories.spline import Spline, Waypoint, travel_time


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
