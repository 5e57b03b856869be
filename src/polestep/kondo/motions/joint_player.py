"""Play motions and trajectories on servos, one at a time, and only while they are enabled.

A stop, a fault or silence from the bridge ends what is playing, so nothing goes on by itself.
Requests are refused from then until the servos are enabled. Time is an argument.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from polestep.control.trajectories.goal import JointProgress, TrajectoryProgress
from polestep.control.trajectories.reference import MAX_WAIT
from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.pace import Pace
from polestep.kondo.motions.reference import ServoReference
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.kondo.motions.trajectory_checks import check_points
from polestep.settings.errors import UserError

_SILENCE = 1.0  # s without joint_states that end what is playing, or waits to
_LONGEST_STEP = 2.5  # periods; time that is lost beyond this is not made up
STOPPED = "the servos were stopped"
NOT_ENABLED = "the servos are not enabled; call enable first"
_REPLACED = "another command has taken its place"


class Ended(NamedTuple):
    """How a request has ended. A trajectory has no `motion`, and a success has no `problem`."""

    motion: str
    problem: str = ""


@dataclass
class _Request:
    what: Motion | Trajectory
    wait: float = 0.0  # s until its stamp
    age: float = 0.0

    @property
    def motion(self) -> str:
        return self.what.name if isinstance(self.what, Motion) else ""

    @property
    def is_a_pose(self) -> bool:
        return isinstance(self.what, Trajectory) and self.what.is_a_pose


class JointPlayer:
    """A Follower. The newest request waits while `may_start` is false. `ended` fills with news."""

    def __init__(self, settings: JointPlayerSettings, joints: Sequence[str]) -> None:
        self.reference = ServoReference(joints, settings)
        self.may_start, self.ended = True, list[Ended]()
        self._settings, self._joints = settings, joints
        self._is_enabled: bool | None = None  # None until the bridge is heard
        self._measured: dict[str, float] = {}
        self._measured_at = self._now = -math.inf
        self._pending: _Request | None = None
        self._playing: _Request | None = None
        self._pace: Pace | None = None  # of the newest motion
        self._given_up: tuple[object, str] = (None, "")

    @property
    def is_ready(self) -> bool:
        """Whether the servos are enabled, and it is known where they are."""
        is_fresh = self._now - self._measured_at < _SILENCE
        return bool(self._is_enabled) and is_fresh and len(self._measured) == len(self._joints)

    @property
    def is_waiting(self) -> bool:
        """Whether a request has yet to start."""
        return self._pending is not None

    @property
    def motion(self) -> str:
        """The name of the motion that is playing, or nothing."""
        return self._playing.motion if self._playing else ""

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state. Call it with false first if it was stopped in between."""
        if not is_enabled:
            self.give_up(STOPPED if self._is_enabled else NOT_ENABLED)
        if is_enabled and not self._is_enabled:
            self._measured = {}  # they may have been moved by hand, unseen
        self._is_enabled = is_enabled

    def measure(self, now: float, angles: Mapping[str, float]) -> None:
        """Take the angles of any joints."""
        if not (news := {name: angles[name] for name in self._joints if name in angles}):
            return
        before, elapsed = self._measured, max(now - self._measured_at, 1 / self._settings.rate)
        self._measured, self._measured_at = before | news, now
        if self._pace:
            self._pace.note_cycle()
        if len(self._measured) == len(self._joints):
            pose = [self._measured[name] for name in self._joints]
            moved = [q - before.get(name, q) for name, q in zip(self._joints, pose, strict=True)]
            self.reference.measure(pose, [distance / elapsed for distance in moved])

    def play(self, motion: Motion) -> None:
        """Play a motion that has been checked against the joints, or raise UserError."""
        self._take(_Request(motion))

    def follow(self, trajectory: Trajectory, wait: float = 0.0) -> None:
        """Start a trajectory in `wait` seconds, or raise UserError. An empty one stops all."""
        trajectory.check_joints(self._joints)
        if wait > MAX_WAIT:
            raise UserError(f"its stamp is {wait:.0f} s away; leave the stamp at zero to start now")
        if len(trajectory.times):
            check_points(trajectory, self._settings)
            self._take(_Request(trajectory, wait))
        else:
            self.halt()

    def halt(self) -> None:
        """End every request, and bring the joints to rest."""
        self._end_requests(_REPLACED)
        if self.reference.commanded:
            self.reference.follow(Trajectory.from_points((), ()), 0.0)

    def go_to(self, pose: Mapping[str, float]) -> None:
        """Take some joints to a pose. Those that an earlier `go_to` is moving keep their goals."""
        held = self._pending.what if self._pending else None
        if isinstance(held, Trajectory) and held.is_a_pose:
            pose = {**dict(zip(held.names, held.positions[0], strict=True)), **pose}
        elif self._playing and self._playing.is_a_pose:
            pose = {**self.reference.goals, **pose}
        self.follow(as_a_trajectory(pose))

    def withdraw(self, trajectory: Trajectory) -> None:
        """Forget a trajectory that has not started yet."""
        self.reference.withdraw(trajectory)
        if self._pending and self._pending.what is trajectory:
            self._pending = None

    def progress(self, trajectory: Trajectory) -> TrajectoryProgress | None:
        """Return how far a trajectory has come, or None if something else has taken its place."""
        still = {name: self._measured.get(name, 0.0) for name in self._joints}
        waiting = TrajectoryProgress(
            -1.0, 0.0, {name: JointProgress(q, 0.0, q, 0.0) for name, q in still.items()}
        )
        if self._pending and self._pending.what is trajectory:
            return waiting
        if self._given_up[0] is trajectory:
            return waiting._replace(problem=self._given_up[1])
        if self._playing and self._playing.what is trajectory and self.reference.dropped:
            return waiting._replace(problem=self.reference.dropped)
        return self.reference.progress(trajectory)

    def give_up(self, reason: str) -> None:
        """End every request, and command nothing more."""
        self._end_requests(reason)
        self.reference.let_go()

    def step(self, now: float) -> dict[str, float]:
        """Return the next commands, of which there are none while nothing plays."""
        elapsed, self._now = min(now - self._now, _LONGEST_STEP / self._settings.rate), now
        if self.reference.commanded and not self.is_ready:
            self.give_up("joint_states have stopped")
        if self._pending:
            self._pending.age += elapsed
            try:
                self._start_if_it_may(self._pending)
            except UserError as error:
                self._end(self._pending, str(error))
                self._pending = None
        pace = self._pace if self.motion else None
        commands = self.reference.step(pace.allowed(elapsed) if pace else elapsed)
        if pace and (joint := pace.stalled(commands, self._measured, now)):
            self.give_up(f"{joint} stalled; clear the obstacle, or make the servos limp")
            return {}
        if self._playing and not (self.reference.is_moving or (pace and pace.is_behind)):
            self._end(self._playing, self.reference.dropped)
            self._playing, self.reference.dropped = None, ""
        return commands

    def _take(self, request: _Request) -> None:
        if self._is_enabled is False:
            raise UserError(NOT_ENABLED)
        earlier = self._pending
        if not self._start_if_it_may(request):
            self._pending = request
        if earlier:
            self._end(earlier, _REPLACED)

    def _start_if_it_may(self, request: _Request) -> bool:
        """Return whether it has started, or raise UserError."""
        if not self.is_ready and request.age > _SILENCE:
            raise UserError("no joint_states have come" if self._is_enabled else NOT_ENABLED)
        if not (self.is_ready and self.may_start):
            return False
        if isinstance(request.what, Motion):
            self.reference.play(request.what)
            self._pace = Pace(request.what, self._settings)
        else:
            self.reference.follow(request.what, request.wait - request.age)
        if self._playing:
            self._end(self._playing, _REPLACED)
        self._playing, self._pending = request, None
        return True

    def _end_requests(self, reason: str) -> None:
        for request in filter(None, (self._playing, self._pending)):
            self._end(request, reason)
        self._playing = self._pending = None
        self.reference.dropped = ""

    def _end(self, request: _Request, problem: str) -> None:
        if problem and problem != _REPLACED:
            self._given_up = request.what, problem
        if request.motion or problem not in ("", _REPLACED):
            self.ended.append(Ended(request.motion, problem))


def as_a_trajectory(pose: Mapping[str, float]) -> Trajectory:
    """Return the trajectory that leads to a pose at `joint_speed`."""
    return Trajectory.from_points([*pose], [TrajectoryPoint(0.0, [*pose.values()])])
