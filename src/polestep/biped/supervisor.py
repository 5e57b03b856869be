"""Decide what the legs do: walk, play a bench motion or go to a pose, always by way of standing.

Each step advances by one period, however late it comes, so nothing is ever caught up. When the
nodes downstream fall silent the servos hold, so the supervisor holds too. After a short gap it
carries on, and after a longer one it starts afresh from the pose that is measured.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polestep.biped.balance.late_loop import Promptness
from polestep.biped.balance.lean_feedback import Balancer
from polestep.biped.bench_motions import Bench, Smooth
from polestep.biped.imu.attitude import ImuReading
from polestep.biped.imu.sensing import Sensing
from polestep.biped.legs.leg import Unreachable
from polestep.biped.legs.robot import Angles, Feet, Robot
from polestep.biped.rehearsal import Rehearsal, bench_script, march_script
from polestep.biped.settings import MotionSettings
from polestep.biped.walking.gait import Velocity, Walker
from polestep.biped.walking.navigation import FloorPose, Navigator
from polestep.biped.walking.speed_limit import SpeedLimit
from polestep.kondo.motions.joint_player import NOT_ENABLED
from polestep.settings.errors import UserError

_VELOCITY_TIMEOUT = 0.5  # s
_FIRST_MEASUREMENT = 2.0  # s to wait for one, before starting from the standing pose
_PAUSE_AFTER = 0.07  # s of silence after which the motion waits
# Seconds of silence that cause a restart. The bridge holds after 0.2 s without a command.
_RESTART_AFTER = {"joint_commands": 0.18, "joint_states": 0.5}
_GLIDE_SPEED = 0.8  # rad/s, which the bridge's ramp keeps up with
_STANDS_WITHIN = 0.2  # rad from the standing pose, at which a motion may start
_ARRIVED_WITHIN = 0.05  # rad, at which the legs are reported as standing
_NODDING = "checking the IMU"


class MotionSupervisor:
    """The only source of foot targets. `doing` says what the last step was for.

    While `yielding`, it stands as soon as it is not driven, so that a player can have the legs.
    """

    def __init__(self, settings: MotionSettings) -> None:
        self._robot = Robot(settings)
        self._standing = self._robot.standing(settings.crouch)
        self._planned = self._feet = self._standing  # before and after the IMU's corrections
        self.standing_pose = self._measured = self._robot.ik(self._standing)
        self._walker, self._bench = Walker(settings), Bench(settings)
        self._speed_limit = SpeedLimit(settings)
        self.sensing, self.balance = Sensing(settings), Balancer(settings, self._walker)
        self.navigator = Navigator(self._walker, self._speed_limit.top)
        self._settings = replace(settings, motion="stand")
        self._goal: Angles | None = None
        self._velocity, self._velocity_time = Velocity(), -math.inf
        self._heard: dict[str, float] = {}
        self._promptness = Promptness(1 / settings.rate)
        self._first_step: float | None = None
        self.doing, self.yielding, self.is_enabled = "waiting for joint_states", False, False
        self.configure(settings)
        self._restart(self._standing)

    @property
    def motion(self) -> str:
        """The built-in motion that is asked for. A walk or a stop sets it back to `stand`."""
        return self._settings.motion

    @property
    def settled(self) -> bool:
        """Whether every motion has ended, and the targets rest in the standing pose."""
        return self.doing == "stand" and self._is_at_rest()

    @property
    def standing(self) -> bool:
        """Whether the measured legs have come to that pose too."""
        return self.settled and self._off_standing() < _ARRIVED_WITHIN

    @property
    def can_hand_over(self) -> bool:
        """Whether the legs stand still and uncorrected, near enough for a motion to start."""
        return self.settled and self.balance.is_idle and self._off_standing() <= _STANDS_WITHIN

    @property
    def slide_angle(self) -> float:
        """How far the gait has meant to turn the robot by sliding, in all."""
        return self._walker.slide_angle

    @property
    def velocity(self) -> Velocity:
        """The last cmd_vel, as the gait takes it: slower while the loop runs late."""
        if self._promptness.is_prompt:
            return self._velocity
        return self._speed_limit.for_a_late_loop(self._velocity)

    def take_back(self) -> None:
        """Go on from the standing pose, in which a player has left the legs."""
        self._restart(self._standing)

    def start_afresh(self) -> None:
        """Forget the floor's slope and any goal, and go on from the measured pose."""
        self.balance.reset()
        self._goal = None
        self._restart(self._as_planned(self._measured))

    def end_motion(self) -> None:
        """Forget the built-in motion and any foot goal. What is under way fades out."""
        self._settings = replace(self._settings, motion="stand")
        self._goal = None

    def end_requests(self, reason: str) -> None:
        """Forget all that was asked, with the steps that are planned, and glide to standing."""
        self.end_motion()
        self.navigator.give_up(reason)
        self._velocity = Velocity()
        self._go_on_from_the_legs()

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state. The IMU corrects only servos that follow."""
        if is_enabled and not self.is_enabled:
            self._go_on_from_the_legs()
            self.sensing.start_over()
            if not self.balance.fits(self._robot.sole_rotations(self._measured)):
                self.start_afresh()  # they were moved by hand, perhaps to another floor
        self.is_enabled = is_enabled

    def is_driven(self, now: float) -> bool:
        """Say whether a cmd_vel or a goal_pose asks for a walk."""
        return self._has_a_velocity(now) or self.navigator.goal is not None

    def configure(self, settings: MotionSettings) -> None:
        """Take new live settings, or raise UserError if the legs cannot do their motion."""
        if settings.motion == "march":
            script = march_script(settings)
        else:  # the same path in fewer samples, so that a slider does not hold up the next step
            script = bench_script(replace(settings, rate=10.0, period=4.0), settings.motion)
        if fault := Rehearsal(settings, script).fault:
            raise UserError(
                f"the legs cannot do {settings.motion}: {fault}. "
                "Make the motion smaller; `polestep preflight` checks them all"
            )
        if settings.motion != self._settings.motion:
            self.go_to(None)
        self._settings = settings

    def go_to(self, feet: Feet | None) -> None:
        """Move to a pose and stay there, or raise Unreachable. None returns to the motion."""
        self._goal = self._robot.ik(feet) if feet else None
        self.navigator.give_up("another motion has taken its place")

    def walk_to(self, now: float, pose: FloorPose, is_relative: bool = False) -> None:
        """Walk to a pose on the floor, or raise UserError."""
        if not self.is_enabled:
            raise UserError(NOT_ENABLED)
        self.navigator.go_to(now, pose, is_relative)
        self.end_motion()

    def drive(self, now: float, forward: float, left: float, turn: float = 0.0) -> Velocity:
        """Walk for the next half second. Return the velocity, limited to what the legs can do."""
        self._velocity = self._speed_limit.apply(Velocity(forward, left, turn))
        self._velocity_time = now
        if any(self._velocity):
            self.end_motion()
            self.navigator.give_up("cmd_vel has taken its place")
        return self._velocity

    def sense(self, now: float, reading: ImuReading) -> None:
        """Take a reading of the IMU."""
        self.sensing.take(now, reading, is_still=self.settled)

    def answered(self, now: float) -> None:
        """Note that the foot targets are being turned into joint commands."""
        self._heard["joint_commands"] = now

    def measure(self, now: float, angles: Sequence[float]) -> None:
        """Note the measured angles."""
        if "joint_states" not in self._heard or self._silent(now) or self._awaits_a_pose:
            self._restart(self._as_planned(angles))
        self._heard["joint_states"], self._measured = now, tuple(angles)
        self.sensing.measure(now, angles)
        self._promptness.beat(now)

    def step(self, now: float) -> Feet | None:
        """Return the next foot targets, or None while it is not known where the legs are."""
        if self._first_step is None:
            self._first_step = now
        if "joint_states" not in self._heard and now - self._first_step < _FIRST_MEASUREMENT:
            return None
        if topic := self._silent(now):
            self.doing = f"waiting for {topic}"
            self._restart(self._planned)
        elif now - min(self._heard.values(), default=now) < max(
            _PAUSE_AFTER, 2.5 / self._settings.rate
        ):
            self._advance(now)
        return self._feet

    def _advance(self, now: float) -> None:
        """Plan a period, and correct it by the IMU."""
        if self.yielding:
            self._goal = None
        may_catch = self._walker.walking or (self._is_at_rest() and not self._goal)
        balances = self.is_enabled and (may_catch or self._bench.moving)
        lets_go = self.yielding and not self._walker.walking
        attitude = self.sensing.attitude(now) if balances and not lets_go else None
        is_prompt = self._promptness.is_prompt
        self.balance.update(attitude, may_catch, lets_go, is_prompt)
        # Steering by the heading rocks the body, which a late loop cannot damp.
        self._planned = self._plan(now, attitude.heading if attitude and is_prompt else None)
        self.balance.follow_the_swing()
        self._feet = self._corrected(self._planned, self._feet)

    def _plan(self, now: float, heading: float | None) -> Feet:
        self.doing = wish = self._wish(now)
        velocity = {"walk": self.velocity, "march": Velocity()}.get(wish)
        if wish == "goal_pose":
            velocity = self.navigator.velocity(now)
        lift_scale = self._settings.march_scale if wish == "march" else 1.0
        if self._walker.walking:
            return self._walker.step(velocity, lift_scale, heading)
        if self._bench.moving:
            return self._bench.step(wish, self._settings)
        if wish in ("goal", "stand") or not self._pose.at(self.standing_pose):
            return self._robot.fk(self._pose.step(self._goal or self.standing_pose).tolist())
        if self._off_standing() > _STANDS_WITHIN and not self.sensing.nod:
            self.doing = "waiting for the legs to stand"
            return self._planned
        if wish == _NODDING:
            return self.sensing.step_nod(now)
        if velocity is not None:
            return self._walker.step(velocity, lift_scale, heading)
        return self._bench.step(wish, self._settings)

    def _wish(self, now: float) -> str:
        """Return what the legs should do, which they may only begin once they stand."""
        may_nod = self.is_enabled and not (self._goal or self.yielding)
        sets_out = self.is_driven(now) and not self._walker.walking
        if self.sensing.nod or (may_nod and self.sensing.wants_a_nod(now, may_retry=sets_out)):
            return _NODDING
        if self._has_a_velocity(now):
            return "walk"
        if self.navigator.goal:
            return "goal_pose"
        if self._goal:
            return "goal"
        return "stand" if self.yielding else self._settings.motion

    def _has_a_velocity(self, now: float) -> bool:
        return any(self._velocity) and now - self._velocity_time < _VELOCITY_TIMEOUT

    def _is_at_rest(self) -> bool:
        moving = self._walker.walking or self._bench.moving or self.sensing.nod
        return not moving and self._pose.at(self.standing_pose)

    def _go_on_from_the_legs(self) -> None:
        """Drop a plan that is under way, since stopped servos have not followed it."""
        if not self._is_at_rest():
            self._restart(self._as_planned(self._measured))
            self._awaits_a_pose = True  # the last one may be from before the legs came to rest

    def _corrected(self, planned: Feet, fallback: Feet) -> Feet:
        return self._robot.within_reach(self.balance.correct(planned), fallback)

    def _as_planned(self, angles: Sequence[float]) -> Feet:
        """Return the plan that is nearest to a measured pose."""
        if self.balance.is_idle:
            return self._robot.fk(self._robot.nearest_level_pose(angles))
        return self.balance.on_a_level_floor(self._robot.fk(angles))

    def _off_standing(self) -> float:
        pose = self._robot.ik(self._corrected(self._standing, self._standing))
        return float(np.abs(np.subtract(self._measured, pose)).max())

    def _silent(self, now: float) -> str:
        late = (topic for topic, then in self._heard.items() if now - then > _RESTART_AFTER[topic])
        return next(late, "")

    def _restart(self, feet: Feet) -> None:
        self._awaits_a_pose = False
        try:
            angles = self._robot.ik(feet)
        except Unreachable:  # such as limp legs; the bridge's own ramp brings those in
            angles = self.standing_pose
        self._planned = self._robot.fk(angles)
        self._pose = Smooth(angles, _GLIDE_SPEED, 1 / self._settings.rate)
        self._walker.reset()
        self._bench.reset()
        self.sensing.nod = None
        self._feet = self._corrected(self._planned, self._planned)
