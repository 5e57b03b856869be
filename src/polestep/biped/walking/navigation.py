"""Walk to a pose on the floor: face it, go there, and turn to its heading.

A command reaches the feet most of a second later. So each one is chosen for the pose that the robot
will have once the steps that are already planned are done.
"""

import math
from typing import NamedTuple

from polestep.biped.legs.rotations import turned
from polestep.biped.walking.gait import Velocity, Walker
from polestep.numerics.arrays import clip, wrap
from polestep.settings.errors import UserError

_PACE = 0.6  # of the top speeds
_TURN_PACE = 0.85
_GAIN = 1.5  # 1/s
_NEAR = 0.12  # m, within which it steps sideways and backwards, and does not face the goal first
_ARRIVED = (0.015, math.radians(3))  # m and rad, at which it stops
_GOOD_ENOUGH = (0.03, math.radians(6))  # once it stands, or it sets out again
_MOST_ATTEMPTS = 3
_FARTHEST = 100.0  # m
_LOST_AFTER = 0.5  # s without a pose
_STUCK_AFTER = 30.0  # s without coming 2 cm nearer


class FloorPose(NamedTuple):
    """A place in m, and a heading in rad."""

    x: float
    y: float
    yaw: float

    def moved(self, forward: float, left: float, turn: float) -> "FloorPose":
        """Return the pose that lies so far along this one's own axes."""
        dx, dy = turned(forward, left, self.yaw)
        return FloorPose(self.x + dx, self.y + dy, self.yaw + turn)

    def seen_from(self, other: "FloorPose") -> "FloorPose":
        """Return this pose in another one's axes."""
        forward, left = turned(self.x - other.x, self.y - other.y, -other.yaw)
        return FloorPose(forward, left, wrap(self.yaw - other.yaw))

    def is_within(self, distance: float, angle: float) -> bool:
        """Say whether it is this near to the origin and its heading."""
        return math.hypot(self.x, self.y) <= distance and abs(self.yaw) <= angle


class Navigator:
    """`goal` is None while there is nowhere to go. `outcome` says what became of the last one."""

    def __init__(self, walker: Walker, top: Velocity) -> None:
        self._walker, self._top = walker, top
        self.goal: FloorPose | None = None
        self.outcome = ""
        self._pose, self._heard = FloorPose(0.0, 0.0, 0.0), -math.inf
        self._attempts, self._is_stopping = 0, False
        self._nearest = self._nearest_at = math.inf

    def locate(self, now: float, pose: FloorPose) -> None:
        """Take the robot's pose."""
        if all(map(math.isfinite, pose)):
            self._pose, self._heard = pose, now

    def go_to(self, now: float, goal: FloorPose, is_relative: bool = False) -> None:
        """Set out for a pose, or raise UserError."""
        if not all(map(math.isfinite, goal)):
            raise UserError("its pose is not finite")
        if now - self._heard > _LOST_AFTER:
            raise UserError("nothing comes on odom, so it is not known where the robot is")
        if not all(self._top):
            raise UserError("these legs cannot step; `polestep preflight` says why")
        goal = self._pose.moved(*goal) if is_relative else goal
        if (distance := math.dist(goal[:2], self._pose[:2])) > _FARTHEST:
            raise UserError(f"it is {distance:.3g} m away; give a goal within {_FARTHEST:g} m")
        self.goal, self.outcome, self._attempts = goal, "on its way", 0
        self._nearest, self._nearest_at = distance, now
        self._is_stopping = not self._walker.walking

    def give_up(self, reason: str) -> None:
        """Drop the goal, if there is one."""
        if self.goal:
            self.goal, self.outcome = None, f"given up, since {reason}"

    def velocity(self, now: float) -> Velocity | None:
        """Return the velocity that leads to the goal, or None to stand."""
        self._check_progress(now)
        if not self.goal:
            return None
        planned = self._pose
        for move in self._walker.moves_to_come():
            planned = planned.moved(*move)
        gap = self.goal.seen_from(planned)
        if self._is_stopping and not self._walker.walking:
            self._arrive_or_set_out(gap)
        self._is_stopping |= gap.is_within(*_ARRIVED)
        return None if self._is_stopping else self._towards(gap)

    def _check_progress(self, now: float) -> None:
        if self.goal and (left := math.dist(self.goal[:2], self._pose[:2])) < self._nearest - 0.02:
            self._nearest, self._nearest_at = left, now
        if now - self._heard > _LOST_AFTER:
            self.give_up("odom has gone silent")
        elif now - self._nearest_at > _STUCK_AFTER:
            self.give_up("the robot comes no nearer")

    def _arrive_or_set_out(self, gap: FloorPose) -> None:
        if gap.is_within(*_GOOD_ENOUGH):
            self.goal, self.outcome = None, "reached"
        elif self._attempts == _MOST_ATTEMPTS:
            miss = f"{1000 * math.hypot(gap.x, gap.y):.0f} mm and {abs(math.degrees(gap.yaw)):.0f}°"
            self.give_up(f"the robot still stands {miss} from it")
        else:
            self._attempts, self._is_stopping = self._attempts + 1, False

    def _towards(self, gap: FloorPose) -> Velocity:
        ahead, aside, turn = _PACE * self._top.forward, _PACE * self._top.left, self._top.turn
        if math.hypot(gap.x, gap.y) < _NEAR:
            forward, left, angle = _GAIN * gap.x, _GAIN * gap.y, gap.yaw
        else:
            angle = math.atan2(gap.y, gap.x)
            forward, left = ahead * max(0.0, math.cos(min(2 * abs(angle), math.pi))), 0.0
        return Velocity(
            clip(forward, -ahead, ahead),
            clip(left, -aside, aside),
            clip(_GAIN * angle, -_TURN_PACE * turn, _TURN_PACE * turn),
        )
