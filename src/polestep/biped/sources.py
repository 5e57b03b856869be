"""Give the legs to one source at a time: the supervisor, or a saved motion or a trajectory.

The legs change hands only in the standing pose. Whatever moves only the extra joints, such as a
head, has a player of its own, and goes on while the legs walk.

A stop, a fault, a fall or a reset ends all that was asked, and nothing may be asked until the
servos are enabled. So `enable` starts only the ramp to standing and the nod.
"""

import math
from collections.abc import Collection, Mapping

from polestep.biped.balance.falls import FallGuard
from polestep.biped.legs.robot import Feet
from polestep.biped.settings import MotionSettings
from polestep.biped.supervisor import MotionSupervisor
from polestep.biped.walking.gait import Velocity
from polestep.biped.walking.navigation import FloorPose
from polestep.biped.walking.speed_limit import STILL
from polestep.biped.walking.velocity_latch import VelocityLatch
from polestep.control.trajectories.playback import Playback
from polestep.control.trajectories.trajectory import Trajectory
from polestep.kondo.motions.joint_player import (
    NOT_ENABLED,
    STOPPED,
    Ended,
    JointPlayer,
    as_a_trajectory,
)
from polestep.kondo.motions.motion import Motion
from polestep.settings.errors import UserError, listing

_FALLEN = "the robot has fallen"
_LONGEST_PAUSE = 3.0  # s. A robot that has stood still for longer is taken to have stopped.


class MotionSources:
    """The legs return to the supervisor after a motion. After a trajectory, only when asked."""

    def __init__(self, settings: MotionSettings) -> None:
        self.supervisor = MotionSupervisor(settings)
        self.falls = FallGuard(self.supervisor.sensing, settings.on_fall)
        self.ended = list[Ended]()
        self._body = JointPlayer(settings, settings.joint_names)
        self._extras = JointPlayer(settings, settings.extra_joints)
        self._body.ended = self._extras.ended = self.ended
        self._body.may_start = False
        self._standing = dict(zip(settings.leg_joints, self.supervisor.standing_pose, strict=True))
        self._player_has_legs = self._hands_back = False
        self._is_enabled: bool | None = None  # None until the bridge is heard
        self._latch = VelocityLatch()
        self._period = 1 / settings.rate
        self._was_asked = False  # for anything but the motion that was given at start-up
        self._running_at = math.inf  # when the legs last could have followed
        self._sole_width = settings.body.sole_width

    @property
    def doing(self) -> str:
        """What the legs do."""
        if self.falls.has_fallen:
            return "fallen"
        if not self._player_has_legs:
            return self.supervisor.doing
        return self._body.motion or ("stand" if self._hands_back else "trajectory")

    @property
    def settled(self) -> bool:
        """Whether every motion has ended. Behind stopped servos, a player has none."""
        if self.falls.has_fallen:
            return True
        if self._player_has_legs:
            return not self._body.is_ready
        return self.supervisor.settled and not (self._body.is_waiting or self._body.motion)

    @property
    def standing(self) -> bool:
        """Whether the measured legs stand too."""
        has_legs = not (self._player_has_legs or self.falls.has_fallen)
        return self.settled and has_legs and self.supervisor.standing

    @property
    def is_ready(self) -> bool:
        """Whether the servos are enabled, and it is known where they are."""
        return self._body.is_ready

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state. Call it with false first if it was stopped in between."""
        if self._is_enabled and not is_enabled:
            self.give_up(STOPPED)
        elif self._is_enabled is None and not is_enabled and self._was_asked:
            self.give_up(NOT_ENABLED)  # or else the motion that was given at start-up stays
        self._is_enabled = is_enabled
        for source in (self._body, self._extras, self.supervisor, self.falls):
            source.set_enabled(is_enabled)

    def note_reset(self, now: float) -> None:
        """Note that a simulator has put the robot back at the origin, standing on a level floor."""
        self.falls.note_reset(now)
        self.give_up("the robot was reset")
        self._player_has_legs = self._hands_back = False
        self.supervisor.balance.reset()
        self.supervisor.take_back()

    def give_up(self, reason: str) -> None:
        """End all that was asked."""
        self.supervisor.end_requests(reason)
        self._latch.close()
        self._hands_back = self._player_has_legs
        for player in (self._body, self._extras):
            player.give_up(reason)

    def drive(self, now: float, forward: float, left: float, turn: float = 0.0) -> Velocity:
        """Take a cmd_vel and return it as limited, or raise UserError."""
        is_zero = all(abs(speed) < STILL for speed in (forward, left, turn))
        self._latch.take(is_zero)
        if is_zero:
            return self.supervisor.drive(now, 0.0, 0.0)
        if self._refusal():
            self._latch.close()
        self._accept_a_request()
        if self._latch.is_closed:
            raise UserError("it has gone on through a stop; send zero first, or pause for 3 s")
        return self.supervisor.drive(now, forward, left, turn)

    def walk_to(self, now: float, pose: FloorPose, is_relative: bool = False) -> None:
        """Walk to a pose on the floor, or raise UserError."""
        self._accept_a_request()
        self.supervisor.walk_to(now, pose, is_relative)

    def select(self, settings: MotionSettings) -> None:
        """Start the built-in motion that the settings name, or raise UserError."""
        if settings.motion != "stand":
            self._accept_a_request()
        self.supervisor.configure(settings)
        self.supervisor.go_to(None)
        if settings.motion == "stand":
            self._extras.halt()
        self._hand_back()

    def place_feet(self, feet: Feet) -> None:
        """Take the feet to a pose and keep them there, or raise UserError."""
        self._accept_a_request()
        apart = feet[0][1] - feet[1][1]
        if apart < self._sole_width:
            raise UserError(
                f"the legs would collide; keep the left foot at least {self._sole_width:g} m "
                "to the left of the right one"
            )
        self.supervisor.go_to(feet)
        self._hand_back()

    def measure(self, now: float, angles: Mapping[str, float]) -> None:
        """Take the angles of any joints, for the players."""
        for player in (self._body, self._extras):
            player.measure(now, angles)

    def play(self, motion: Motion) -> None:
        """Play a saved motion, or raise UserError."""
        player = self._player_of(motion.joints)
        if player is self._body:
            self.supervisor.end_motion()
            self.supervisor.go_to(None)
            if self._player_has_legs:  # the motion was checked from standing
                self._hands_back, player.may_start = True, False
        player.play(motion)

    def follow(self, trajectory: Trajectory, wait: float = 0.0) -> Playback | None:
        """Start a trajectory in `wait` seconds, or raise UserError. An empty one stops all."""
        if not len(trajectory.times):
            self._body.halt()
            self._extras.halt()
            return None
        trajectory.check_joints(self._body.reference.joints)
        return self._player_of(trajectory.names).follow(trajectory, wait)

    def go_to(self, pose: Mapping[str, float]) -> None:
        """Take some joints to a pose, or raise UserError."""
        self._player_of(pose).go_to(pose)

    def step(self, now: float) -> tuple[Feet | None, dict[str, float]]:
        """Return the foot targets, if the supervisor has the legs, and any players' commands."""
        body, supervisor = self._body, self.supervisor
        self._latch.age(self._period)
        self._give_up_after_a_pause(now)
        if self._lies_fallen(now):
            return None, {}
        if body.is_waiting and supervisor.balance.is_on_a_slope:
            body.give_up("the floor slopes, and only the gait can level the body")
        commands = body.step(now)
        self._player_has_legs |= bool(commands)
        self._hands_back |= bool(body.motion)
        if commands.keys() & self._extras.reference.commanded:
            self._extras.give_up("a motion of the whole body has taken its place")
        commands |= self._extras.step(now)
        supervisor.yielding = body.is_waiting
        feet = None
        if self._player_has_legs:
            supervisor.answered(now)
            self._return_if_asked(now)
        else:
            feet = supervisor.step(now)
        body.may_start = not self._hands_back if self._player_has_legs else supervisor.can_hand_over
        body.reference.handed_over = {} if self._player_has_legs else self._standing
        return feet, commands

    def _refusal(self) -> str:
        if self.falls.has_fallen:
            return f"{_FALLEN}; stand it up and call enable"
        return NOT_ENABLED if self._is_enabled is False else ""

    def _accept_a_request(self) -> None:
        """Raise UserError if nothing may be asked now."""
        refusal = self._refusal()
        if refusal:
            raise UserError(refusal)
        self._was_asked = True

    def _hand_back(self) -> None:
        """End what plays on the legs, and return them to the supervisor."""
        self._hands_back = self._player_has_legs or bool(self._body.reference.commanded)
        self._body.halt()

    def _give_up_after_a_pause(self, now: float) -> None:
        """When a node was frozen or dead for long, its return must not set the robot off."""
        if self._is_enabled and now - self._running_at > _LONGEST_PAUSE:
            self.give_up("a node has been silent")
        is_paused = self.doing.startswith("waiting for joint_")
        if not (self._is_enabled and is_paused):
            self._running_at = now

    def _lies_fallen(self, now: float) -> bool:
        had_fallen = self.falls.has_fallen
        self.falls.update(now)
        if had_fallen or self.falls.has_fallen:
            self.give_up(_FALLEN)
            self._player_has_legs = self._hands_back = False
            self.supervisor.start_afresh()
            self.supervisor.answered(now)
        return self.falls.has_fallen

    def _return_if_asked(self, now: float) -> None:
        """Nothing is cut short for a walk, since that could leave the robot on one foot."""
        body = self._body
        if not body.is_ready:
            self._hands_back = True
        elif not (body.reference.is_moving or body.motion):
            self._hands_back |= self.supervisor.is_driven(now)
            if self._hands_back and self._standing.items() <= body.reference.goals.items():
                body.reference.let_go()
                self.supervisor.take_back()
                self._player_has_legs = self._hands_back = False
            elif self._hands_back:
                body.reference.follow(as_a_trajectory(self._standing), 0.0)

    def _player_of(self, joints: Collection[str]) -> JointPlayer:
        """Return the player for a new request, or raise UserError."""
        self._accept_a_request()
        if self._standing.keys() & set(joints) or not self._extras.reference.joints:
            return self._body
        if taken := [name for name in joints if name in self._body.reference.commanded]:
            raise UserError(f"a motion of the whole body has {listing(taken)}; wait for its end")
        return self._extras
