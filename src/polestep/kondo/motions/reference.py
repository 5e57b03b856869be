"""Where some servos should be. It has commands only while it moves them."""

import math
from collections.abc import Mapping, Sequence

from polestep.control.trajectories.goal import TrajectoryProgress
from polestep.control.trajectories.reference import Reference
from polestep.control.trajectories.spline import Spline, Waypoint, travel_time
from polestep.control.trajectories.trajectory import Trajectory
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.kondo.motions.trajectory_checks import check_curves

_ARRIVED = 0.02  # rad
# Seconds for which the end of a path is still commanded: at least, and if a joint lags.
_LEAST_HOLD, _LONGEST_HOLD = 0.2, 3.0


class ServoReference(Reference):
    """`commanded` has the joints that it drives now. The bridge holds all the others.

    A path starts from the measured pose, except for the joints in `handed_over`, which has where
    another source has left their targets.
    """

    def __init__(self, joints: Sequence[str], settings: JointPlayerSettings) -> None:
        super().__init__(joints)
        self.commanded: set[str] = set()
        self.handed_over: Mapping[str, float] = {}
        self._settings = settings
        self._rested = 0.0  # s since the path ended
        self._is_halting = False
        self._motion: Trajectory | None = None  # the last that `play` made

    @property
    def joint_speed(self) -> float:
        """The parameter of that name, unless `max_speed` is lower."""
        return min(self._settings.joint_speed, self._settings.max_speed)

    @property
    def is_moving(self) -> bool:
        """Whether a path is under way, or a trajectory waits for its stamp."""
        is_under_way = isinstance(self._path, Spline) and self._time < self._path.duration
        return is_under_way or bool(self._waiting)

    @property
    def goals(self) -> dict[str, float]:
        """Where the path ends, for the joints that it drives."""
        goal = self._path.goal if isinstance(self._path, Spline) else ()
        return {n: q for n, q in zip(self.joints, goal, strict=False) if n in self.commanded}

    def measure(self, positions: Sequence[float], velocities: Sequence[float]) -> None:
        """Take every joint's state."""
        self._state = (*positions, *velocities)

    def follow(self, trajectory: Trajectory, wait: float) -> None:
        """Start a trajectory in `wait` seconds, or raise UserError. An empty one stops them."""
        if not self.commanded:
            self.let_go()
        super().follow(trajectory, wait)
        self.now, self._rested = self._start(), 0.0
        self._is_halting = not len(trajectory.times)
        self.commanded |= set(trajectory.names if len(trajectory.times) else ())

    def play(self, motion: Motion) -> None:
        """Go slowly to a motion's first keyframe, and play it from there."""
        start = self._start()
        first = dict(zip(self.joints, start.position, strict=True))
        first |= zip(motion.joints, motion.angles[0].tolist(), strict=True)
        self._motion = motion.trajectory(travel_time(start, [*first.values()], self.joint_speed))
        self.follow(self._motion, 0.0)

    def progress(self, trajectory: Trajectory) -> TrajectoryProgress | None:
        """Return how far a trajectory has come, or None if something else has taken its place."""
        progress = super().progress(trajectory)
        if progress and not self.commanded and isinstance(self._path, Spline):
            ends = zip(progress.joints.items(), self._path.goal, strict=True)
            joints = {name: joint._replace(desired_position=end) for (name, joint), end in ends}
            return progress._replace(joints=joints)
        return progress

    def step(self, elapsed: float) -> dict[str, float]:
        """Let time pass, and return the commands."""
        if not (self.commanded and self._state):
            self._time += elapsed
            return {}
        wanted = self.advance(self._state, elapsed).position
        driven = [k for k, name in enumerate(self.joints) if name in self.commanded]
        error = max(math.fabs(wanted[k] - self._state[k]) for k in driven)
        self._rested = 0.0 if self.is_moving else self._rested + elapsed
        waits_for_a_joint = error >= _ARRIVED and not self._is_halting
        if self._rested > (_LONGEST_HOLD if waits_for_a_joint else _LEAST_HOLD):
            self.commanded, self._goal = set(), None  # the path stays, for a goal to be judged by
        return {self.joints[k]: wanted[k] for k in driven}

    def let_go(self) -> None:
        """Command nothing more."""
        self.forget()
        self.commanded, self.now = set(), None

    def _plan(self, trajectory: Trajectory) -> Spline:
        """A motion was checked when it was read, and the way to a pose is of our own choice."""
        spline = super()._plan(trajectory)
        if trajectory is not self._motion and not trajectory.is_a_pose:
            curves = dict(zip(self.joints, spline.curves, strict=True))
            check_curves(trajectory, curves, self._settings)
        return spline

    def _start(self) -> Waypoint:
        assert self._state
        joints = []
        for k, name in enumerate(self.joints):
            if self.now and name in self.commanded:
                joints.append([quantity[k] for quantity in self.now])
            else:
                joints.append([self.handed_over.get(name, self._state[k]), 0.0, 0.0])
        return Waypoint(*zip(*joints, strict=True))
