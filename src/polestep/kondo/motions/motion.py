"""A taught motion: poses at given times, which cubics join with no overshoot."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polestep.control.trajectories.planning import velocities_with_no_overshoot
from polestep.control.trajectories.trajectory import Trajectory
from polestep.kondo.calibration.identity import RobotIdentity
from polestep.kondo.joints import Joint
from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError, suggest

ROUNDING = math.radians(0.1)  # by which an angle in a file may be past a limit
_SAMPLES = 16  # between two keyframes, to find the top speed


@dataclass(frozen=True, eq=False)
class Motion:
    """`angles` are in rad, with a row for each of the `times` and a column for each joint."""

    name: str
    joints: tuple[str, ...]
    times: Array
    angles: Array
    source: str = ""  # its file
    joints_line: int = 0
    lines: tuple[int, ...] = ()  # of the keyframes
    robots: tuple[str, ...] = ()  # the names of those that may play it; with none, any may
    robots_line: int = 0

    @property
    def duration(self) -> float:
        """The time of the last keyframe, in seconds."""
        return float(self.times[-1])

    @property
    def velocities(self) -> Array:
        """At each keyframe. They are 0 at both ends, and wherever a joint turns round."""
        slopes = np.diff(self.angles, axis=0) / np.diff(self.times)[:, None]
        before_first = np.zeros((1, len(self.joints)))
        return velocities_with_no_overshoot(np.vstack([before_first, slopes]), rest_first=True)

    def curve(self) -> Any:
        """Return the angles as a function of time, for a motion of several keyframes."""
        from scipy.interpolate import CubicHermiteSpline  # here, since it is slow to import

        return CubicHermiteSpline(self.times, self.angles, self.velocities)

    def top_speeds(self) -> Array:
        """Return each joint's top speed on the way to each keyframe.

        From 0 to 1 in s, a cubic with the mean slope m has v = 6 m s (1 − s) + v₀ (1 − s) (1 − 3 s)
        + v₁ s (3 s − 2).
        """
        s = np.linspace(0, 1, _SAMPLES + 1)[:, None, None]
        mean = np.diff(self.angles, axis=0) / np.diff(self.times)[:, None]
        first, last = self.velocities[:-1], self.velocities[1:]
        speeds = 6 * mean * s * (1 - s) + first * (1 - s) * (1 - 3 * s) + last * s * (3 * s - 2)
        return np.vstack([np.zeros(len(self.joints)), np.abs(speeds).max(axis=0)])

    def trajectory(self, lead_in: float) -> Trajectory:
        """Return it with at least `lead_in` seconds to reach the first keyframe."""
        times = self.times + max(lead_in - self.times[0], 0.0)
        return Trajectory(
            self.joints, times, self.angles, self.velocities, np.empty((len(times), 0))
        )

    def at_speed(self, factor: float) -> "Motion":
        """Return it faster or slower."""
        return replace(self, times=self.times / factor)

    def is_for(self, robot: RobotIdentity) -> bool:
        """Say whether it may play there. Emulated servos may try out any robot's motion."""
        return not self.robots or not robot.is_real or robot.name in self.robots

    def check_robot(self, robot: RobotIdentity) -> None:
        """Raise UserError if it was taught on another robot."""
        if not self.is_for(robot):
            raise UserError(
                f"{self.source}:{self.robots_line}: {self.name} was taught on another robot, "
                f"{self.robots[0][:70]}, and this is {robot.name}. If the two are built alike, run "
                f"this with the options of this robot: polestep motion adopt {self.name}"
            )

    def check_joints(self, joints: Mapping[str, Joint]) -> None:
        """Raise UserError if the motion is for a joint that the robot lacks."""
        for name in self.joints:
            if name not in joints:
                raise UserError(
                    f"{self.source}:{self.joints_line}: this robot has no joint {name[:70]}. "
                    f"If the motion is for this robot, {suggest(name, joints)}"
                )

    def faults(self, limits: Mapping[str, tuple[float, float]], max_speed: float) -> list[str]:
        """Return a line for each joint that leaves its limits, and one if it is too fast."""
        faults, speeds = [], self.top_speeds()
        for name, angles in zip(self.joints, self.angles.T, strict=True):
            low, high = limits[name]
            if (outside := (angles < low - ROUNDING) | (angles > high + ROUNDING)).any():
                row = int(outside.argmax())
                faults.append(
                    f"{self._place(row)}: {name} is at {math.degrees(angles[row]):g}°; keep it "
                    f"within {math.degrees(low):.1f}° to {math.degrees(high):.1f}°."
                )
        if (top := float(speeds.max())) > max_speed:
            row, column = divmod(int(speeds.argmax()), len(self.joints))
            faults.append(
                f"{self._place(row)}: {self.joints[column]} needs {top:.3g} rad/s to get here, and "
                f"max_speed is {max_speed:g}. Give it more time, or play it "
                f"{math.ceil(10 * top / max_speed) / 10:g} times as slowly."
            )
        return faults

    def _place(self, row: int) -> str:
        return f"{self.source}:{self.lines[row]}" if self.lines else f"keyframe {row + 1}"
