"""The rules of a FollowJointTrajectory goal: when it is refused, when it fails and when it is done.

The tolerances and the error codes are those of control_msgs. No ROS is needed here.
"""

import enum
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from polestep.control.trajectories.trajectory import Trajectory
from polestep.numerics.arrays import wrap
from polestep.settings.errors import UserError, suggest
from polestep.settings.fields import Settings, setting


class ErrorCode(enum.IntEnum):
    """The `error_code` of the action's result."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    INVALID_JOINTS = -2
    OLD_HEADER_TIMESTAMP = -3
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Ending(NamedTuple):
    """How a goal has ended."""

    code: ErrorCode
    reason: str = ""


class Tolerance(NamedTuple):
    """The largest error of one joint. As in control_msgs, 0 is the default and -1 is no limit."""

    name: str
    position: float = 0.0
    velocity: float = 0.0


class JointProgress(NamedTuple):
    """Where one joint should be and where it is, in rad and rad/s."""

    desired_position: float
    desired_velocity: float
    actual_position: float
    actual_velocity: float

    @property
    def position_error(self) -> float:
        """Desired less actual. Whole turns do not count, since a plant may wrap its angles."""
        return float(wrap(self.desired_position - self.actual_position))

    @property
    def velocity_error(self) -> float:
        """Desired less actual."""
        return self.desired_velocity - self.actual_velocity


class TrajectoryProgress(NamedTuple):
    """How far a trajectory has come."""

    time: float  # s since its start, which is negative while it waits
    duration: float  # s, with any lead-in
    joints: dict[str, JointProgress]
    problem: str = ""  # why the follower has given it up, if it has


class Follower(Protocol):
    """What moves the joints."""

    def follow(self, trajectory: Trajectory, wait: float) -> None:
        """Start in `wait` seconds, or raise UserError. An empty trajectory stops the joints."""

    def withdraw(self, trajectory: Trajectory) -> None:
        """Forget a trajectory that has not started yet."""

    def progress(self, trajectory: Trajectory) -> TrajectoryProgress | None:
        """Return how far it has come, or None if something else has taken its place."""


@dataclass(frozen=True, kw_only=True)
class GoalSettings(Settings):
    """The tolerances of a goal that gives none of its own."""

    goal_tolerance: float = setting(
        0.02, "Largest error at the end of a FollowJointTrajectory goal", "rad", above=0, live=True
    )
    goal_time_tolerance: float = setting(
        1.0, "How late such a goal may come within that", "s", above=0, live=True
    )


@dataclass(frozen=True, eq=False)
class TrajectoryGoal:
    """A trajectory, with how closely it must be followed."""

    trajectory: Trajectory
    wait: float | None = None  # s from now to its stamp, or None if it has none
    path_tolerance: Sequence[Tolerance] = ()
    goal_tolerance: Sequence[Tolerance] = ()
    goal_time_tolerance: float = 0.0

    def start(self, follower: Follower, joints: Sequence[str]) -> Ending | None:
        """Hand the trajectory to the follower, or return why the goal is refused."""
        trajectory, tolerances = self.trajectory, [*self.path_tolerance, *self.goal_tolerance]
        for name in (*trajectory.names, *(tolerance.name for tolerance in tolerances)):
            if name not in joints:
                reason = f"{name[:40]!r} is not a joint here; {suggest(name[:40], joints)}"
                return Ending(ErrorCode.INVALID_JOINTS, reason)
        if not len(trajectory.times):
            return Ending(ErrorCode.INVALID_GOAL, "it has no points; to stop, cancel the goal")
        if any(math.isnan(tolerance.position + tolerance.velocity) for tolerance in tolerances):
            return Ending(ErrorCode.INVALID_GOAL, "a tolerance is NaN; use 0 for the default")
        if self.wait is not None and (late := -self.wait - trajectory.times[-1]) > 0:
            reason = f"by its stamp it ended {late:.1f} s ago; leave the stamp at zero to start now"
            return Ending(ErrorCode.OLD_HEADER_TIMESTAMP, reason)
        try:
            follower.follow(trajectory, self.wait or 0.0)
        except UserError as error:
            return Ending(ErrorCode.INVALID_GOAL, str(error))
        return None

    def judge(self, progress: TrajectoryProgress | None, defaults: GoalSettings) -> Ending | None:
        """Return how the goal ends, or None while it goes on."""
        if progress is None:
            return Ending(ErrorCode.INVALID_GOAL, "another command or a reset has taken its place")
        if progress.problem:
            return Ending(ErrorCode.INVALID_GOAL, progress.problem)
        if progress.time < 0:
            return None
        if progress.time < progress.duration:
            problem = self._violation(progress, self.path_tolerance, math.inf)
            return Ending(ErrorCode.PATH_TOLERANCE_VIOLATED, problem) if problem else None
        problem = self._violation(progress, self.goal_tolerance, defaults.goal_tolerance)
        if not problem:
            return Ending(ErrorCode.SUCCESSFUL)
        patience = _limit(self.goal_time_tolerance, defaults.goal_time_tolerance)
        if progress.time - progress.duration > patience:
            return Ending(
                ErrorCode.GOAL_TOLERANCE_VIOLATED, f"{problem}, {patience:g} s after the end"
            )
        return None

    def _violation(
        self, progress: TrajectoryProgress, tolerances: Iterable[Tolerance], default: float
    ) -> str:
        """Describe the first error beyond its tolerance. `default` is that of a position."""
        given = {name: Tolerance(name) for name in self.trajectory.names}
        given |= {tolerance.name: tolerance for tolerance in tolerances}
        for name, tolerance in given.items():
            joint = progress.joints[name]
            for error, limit, unit in (
                (joint.position_error, _limit(tolerance.position, default), "rad"),
                (joint.velocity_error, _limit(tolerance.velocity, math.inf), "rad/s"),
            ):
                if abs(error) > limit:
                    return f"{name} is {abs(error):.3g} {unit} off, and may be {limit:g}"
        return ""


def _limit(given: float, default: float) -> float:
    if given == 0:
        return default
    return given if given > 0 else math.inf


class GoalKeeper:
    """Keeps at most one goal going. A new one takes the place of the last, unless it is refused."""

    def __init__(self, follower: Follower, joints: Sequence[str]) -> None:
        self._follower, self._joints = follower, joints
        self.goal: TrajectoryGoal | None = None

    def start(self, goal: TrajectoryGoal) -> Ending | None:
        """Start a goal, or return why it is refused."""
        if refusal := goal.start(self._follower, self._joints):
            return refusal
        if self.goal:
            self._follower.withdraw(self.goal.trajectory)
        self.goal = goal
        return None

    def progress(self) -> TrajectoryProgress | None:
        """Return how far the goal has come."""
        return self._follower.progress(self.goal.trajectory) if self.goal else None

    def check(self, defaults: GoalSettings) -> Ending | None:
        """Call this in each period. It returns a goal's ending once, and stops a failed motion."""
        if not (self.goal and (ending := self.goal.judge(self.progress(), defaults))):
            return None
        if ending.code in (ErrorCode.PATH_TOLERANCE_VIOLATED, ErrorCode.GOAL_TOLERANCE_VIOLATED):
            self.cancel()
        self.goal = None
        return ending

    def cancel(self) -> None:
        """End the goal, and stop the joints unless another command has them by now."""
        if self.progress():
            self._follower.follow(Trajectory.from_points((), ()), 0.0)
        self.goal = None
