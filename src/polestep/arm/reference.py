"""Where the arm should be: the path that it follows now, and the trajectories that wait."""

import math
from collections.abc import Hashable, Sequence

from polestep.arm.kinematics import joint_angles
from polestep.arm.paths import Circle, Spline, Waypoint, travel_time
from polestep.arm.settings import ArmControllerSettings
from polestep.arm.trajectory import plan_trajectory
from polestep.control.trajectory import Trajectory
from polestep.control.trajectory_goal import JointProgress, TrajectoryProgress
from polestep.errors import UserError
from polestep.numerics.arrays import Pair, State, wrap

MAX_WAITING = 100  # trajectories
MAX_WAIT = 60.0  # s until a trajectory starts
STOPPING_TIME = 0.15  # s, for a stop that was asked for
OFF_PATH = 0.05  # rad; an arm found further from its path after a break is led back to it


class Reference:
    """`now` is where the joints should be, or None while the arm follows no path.

    A new path starts from `now` and not from the measured state, so the torque does not jump.
    """

    def __init__(self, settings: ArmControllerSettings) -> None:
        self.settings = settings
        self.now: Waypoint | None = None
        self.dropped = ""  # why a trajectory that waited could not start
        self._path: Spline | Circle | None = None
        self._time = 0.0  # s along the path
        self._goal: Hashable = None  # the request that the path is for
        self._followed: Trajectory | None = None  # the trajectory that the path is for
        self._waiting: list[tuple[float, Trajectory]] = []  # each with the seconds until it starts
        self._state: State | None = None

    @property
    def tip_target(self) -> Pair | None:
        """Where the path takes the tip, or the centre of a circle; None if there is no path."""
        if isinstance(self._path, Spline):
            return self.settings.model.tip(self._path.goal)
        return self.settings.circle_centre if self._path else None

    @property
    def goal(self) -> tuple[float, ...] | None:
        """The angles that the path leads to; None for a circle or a trajectory."""
        if isinstance(self._path, Spline) and not self._followed:
            return tuple(self._path.goal)
        return None

    def forget(self) -> None:
        """Drop every path, so that the next one is the mode's own."""
        self._path, self._goal, self._followed, self._waiting = None, None, None, []

    def go_to(self, tip: Pair) -> None:
        """Take the tip to (x, z), or raise UserError."""
        if tip != self._goal:  # starting again on each repeat would overshoot
            start = self._start()
            angles = joint_angles(self.settings.model, tip, start.position)
            self._take(self._move(start, angles), tip)
        self._waiting = []

    def go_to_angles(self, angles: Sequence[float]) -> None:
        """Take the joints to these angles, with all their turns."""
        self._take(self._move(self._start(), angles))
        self._waiting = []

    def follow(self, trajectory: Trajectory, wait: float) -> None:
        """Start a trajectory in `wait` seconds, or raise UserError. An empty one stops the arm."""
        trajectory.check_joints(self.settings.model.joints)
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
            if not earlier:  # the arm may yet move, but most faults show from here too
                plan_trajectory(self._start(), trajectory, self.settings.joint_speed)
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
        desired, positions, velocities = self._start(), self._state[:2], self._state[2:]
        joints = map(JointProgress, desired.position, desired.velocity, positions, velocities)
        names = self.settings.model.joints
        return TrajectoryProgress(time, duration, dict(zip(names, joints, strict=True)))

    def restart(self, state: State) -> None:
        """Lead an arm that is found away from its path back to it."""
        self._state = state
        if self.now and math.dist(self._start().position, state[:2]) < OFF_PATH:
            return
        self.now = None
        if isinstance(self._path, Spline):
            nearest = [q + wrap(goal - q) for goal, q in zip(self._path.goal, state, strict=False)]
            self._take(self._move(self._start(), nearest))
        elif self._path:
            self._take(Circle(self.settings, self._start()))

    def let_go(self, state: State) -> None:
        """Follow no path for this period."""
        self._state, self.now = state, None

    def advance(self, state: State, elapsed: float) -> Waypoint:
        """Let time pass, and return the waypoint for now."""
        self._state = state
        if self._path is None:
            start, circling = self._start(), self.settings.mode == "circle"
            self._take(Circle(self.settings, start) if circling else Spline.to_rest(start))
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
            self._take(plan_trajectory(self._start(), trajectory, self.settings.joint_speed), goal)
        self._followed = trajectory

    def _take(self, path: Spline | Circle, goal: Hashable = None) -> None:
        self._path, self._time, self._goal, self._followed = path, 0.0, goal, None

    def _move(self, start: Waypoint, goal: Sequence[float]) -> Spline:
        duration = travel_time(start, goal, self.settings.joint_speed)
        return Spline.between(start, Waypoint((goal[0], goal[1])), duration)

    def _start(self) -> Waypoint:
        if not self._state:
            raise UserError("no joint_states have come yet; start the arm first")
        q1, q2, v1, v2 = self._state
        if not self.now:
            return Waypoint((q1, q2), (v1, v2))
        r1, r2 = self.now.position  # on the turn that the plant reports, which may wrap its angles
        turns1, turns2 = round((q1 - r1) / math.tau), round((q2 - r2) / math.tau)
        return self.now._replace(position=(r1 + math.tau * turns1, r2 + math.tau * turns2))
