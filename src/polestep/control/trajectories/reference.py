"""Where some joints should be: the path that they follow now, and the trajectories that wait."""

from collections.abc import Hashable, Sequence
from typing import Protocol

from polestep.control.trajectories.goal import JointProgress, TrajectoryProgress
from polestep.control.trajectories.planning import plan_trajectory
from polestep.control.trajectories.spline import Spline, Waypoint, travel_time
from polestep.control.trajectories.trajectory import Trajectory
from polestep.numerics.arrays import State
from polestep.settings.errors import UserError

MAX_WAITING = 100  # trajectories
MAX_WAIT = 60.0  # s until a trajectory starts
STOPPING_TIME = 0.15  # s, for a stop that was asked for


class JointPath(Protocol):
    """A motion whose time starts at 0."""

    def at(self, time: float) -> Waypoint:
        """Return the joints at a time."""


class Reference:
    """`now` is where the joints should be, or None while they follow no path.

    A new path starts from `now` and not from the measured state, so the command does not jump.
    A subclass gives `joint_speed` and `_start`.
    """

    def __init__(self, joints: Sequence[str]) -> None:
        self.joints = joints
        self.now: Waypoint | None = None
        self.dropped = ""  # why a trajectory that waited could not start
        self._path: JointPath | None = None
        self._time = 0.0  # s along the path
        self._goal: Hashable = None  # the request that the path is for
        self._followed: Trajectory | None = None  # the trajectory that the path is for
        self._waiting: list[tuple[float, Trajectory]] = []  # each with the seconds until it starts
        self._state: State | None = None

    @property
    def joint_speed(self) -> float:
        """The peak speed on the way to a goal, or to a trajectory's start."""
        raise NotImplementedError

    def forget(self) -> None:
        """Drop every path."""
        self._path, self._goal, self._followed, self._waiting = None, None, None, []

    def go_to_angles(self, angles: Sequence[float]) -> None:
        """Take the joints to these angles, with all their turns."""
        self._take(self._move(self._start(), angles))
        self._waiting = []

    def follow(self, trajectory: Trajectory, wait: float) -> None:
        """Start a trajectory in `wait` seconds, or raise UserError. An empty one stops them."""
        trajectory.check_joints(self.joints)
        earlier = [(left, other) for left, other in self._waiting if left < wait]
        if not len(trajectory.times):
            self._take(Spline.to_rest(self._start(), STOPPING_TIME))
            self._waiting = []
        elif wait <= 0:
            self._begin(trajectory)
            self._waiting = []
        elif wait > MAX_WAIT:
            raise UserError(f"its stamp is {wait:.0f} s away; leave the stamp at zero to start now")
        elif len(earlier) >= MAX_WAITING:
            raise UserError(f"{MAX_WAITING} trajectories wait already; join them into one")
        else:
            if not earlier:  # they may yet move, but most faults show from here too
                self._plan(trajectory)
            self._waiting = [*earlier, (wait, trajectory)]

    def withdraw(self, trajectory: Trajectory) -> None:
        """Forget a trajectory that has not started yet."""
        self._waiting = [(left, other) for left, other in self._waiting if other is not trajectory]

    def progress(self, trajectory: Trajectory) -> TrajectoryProgress | None:
        """Return how far a trajectory has come, or None if something else has taken its place."""
        if trajectory is self._followed:
            assert isinstance(self._path, Spline)
            time, duration = self._time, self._path.duration
        elif waits := [left for left, other in self._waiting if other is trajectory]:
            time, duration = -waits[0], float(trajectory.times[-1])
        else:
            return None
        assert self._state
        desired, count = self._start(), len(self.joints)
        positions, velocities = self._state[:count], self._state[count:]
        joints = map(JointProgress, desired.position, desired.velocity, positions, velocities)
        return TrajectoryProgress(time, duration, dict(zip(self.joints, joints, strict=True)))

    def advance(self, state: State, elapsed: float) -> Waypoint:
        """Let time pass, and return the waypoint for now."""
        self._state = state
        if self._path is None:
            self._take(self._first_path())
        if self._waiting:
            elapsed = self._start_what_is_due(elapsed)
        assert self._path
        self._time += elapsed
        self.now = self._path.at(self._time)
        return self.now

    def ahead(self, seconds: float) -> Waypoint:
        """Return the waypoint that comes this long after `now`."""
        assert self._path
        return self._path.at(self._time + seconds)

    def _start_what_is_due(self, elapsed: float) -> float:
        """Return how much of the elapsed time belongs to the path that is then current."""
        due = [(left, trajectory) for left, trajectory in self._waiting if left <= elapsed]
        self._waiting = [(left - elapsed, later) for left, later in self._waiting[len(due) :]]
        if not (due and self._path):
            return elapsed
        left, trajectory = due[-1]
        self._time += left
        self.now = self._path.at(self._time)
        try:
            self._begin(trajectory)
        except UserError as error:
            self.dropped = str(error)
            self._take(Spline.to_rest(self._start()))
        return elapsed - left

    def _begin(self, trajectory: Trajectory) -> None:
        goal = None
        if len(trajectory.times) == 1:
            goal = (*trajectory.names, *trajectory.times, *trajectory.positions[0])
        if goal is None or goal != self._goal:
            self._take(self._plan(trajectory), goal)
        self._followed = trajectory

    def _plan(self, trajectory: Trajectory) -> Spline:
        """Return the path from here through a trajectory's points, or raise UserError."""
        return plan_trajectory(self.joints, self._start(), trajectory, self.joint_speed)

    def _take(self, path: JointPath, goal: Hashable = None) -> None:
        self._path, self._time, self._goal, self._followed = path, 0.0, goal, None

    def _move(self, start: Waypoint, goal: Sequence[float]) -> Spline:
        duration = travel_time(start, goal, self.joint_speed)
        return Spline.between(start, Waypoint.at_rest(goal), duration)

    def _first_path(self) -> JointPath:
        """Return what to follow when nothing has been asked."""
        return Spline.to_rest(self._start())

    def _start(self) -> Waypoint:
        """Return where a new path starts, or raise UserError."""
        raise NotImplementedError
