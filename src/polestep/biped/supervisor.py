"""Decide what the legs do: walk, play a bench motion or go to a pose, always by way of standing.

Each step advances by one period, however late it comes, so nothing is ever caught up. When the
nodes downstream fall silent the servos hold, so the supervisor holds too. After a short gap it
carries on, and after a longer one it starts afresh from the pose that is measured.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polestep.biped.gait import Velocity, Walker
from polestep.biped.leg import Unreachable
from polestep.biped.motions import Bench, Smooth
from polestep.biped.rehearsal import Rehearsal, bench_script, fastest, march_script, walk_script
from polestep.biped.robot import Angles, Feet, Robot
from polestep.biped.settings import MotionSettings
from polestep.errors import UserError

_VELOCITY_TIMEOUT = 0.5  # s
_FIRST_MEASUREMENT = 2.0  # s to wait for one, before starting from the standing pose
_PAUSE_AFTER = 0.07  # s of silence after which the motion waits
# Seconds of silence that cause a restart. The bridge holds after 0.2 s without a command.
_RESTART_AFTER = {"joint_commands": 0.18, "joint_states": 0.5}
_GLIDE_SPEED = 0.8  # rad/s, which the bridge's ramp keeps up with
STILL = 0.001  # m/s or rad/s; less is a joystick's noise or a rounding error, and counts as zero
_STANDS_WITHIN = 0.2  # rad from the standing pose, at which a motion may start
_ARRIVED_WITHIN = 0.05  # rad, at which the legs are reported as standing


class MotionSupervisor:
    """The only source of foot targets. `doing` says what the last step was for.

    While `yielding`, it stands as soon as it is not driven, so that a player can have the legs.
    """

    def __init__(self, settings: MotionSettings) -> None:
        self._robot = Robot(settings)
        self._feet = self._robot.standing(settings.crouch)
        self.standing_pose = self._measured = self._robot.ik(self._feet)
        self._walker, self._bench = Walker(settings), Bench(settings)
        self._settings = replace(settings, motion="stand")
        self._goal: Angles | None = None
        self._velocity, self._velocity_time = (0.0, 0.0), -math.inf
        self._heard: dict[str, float] = {}
        self._first_step: float | None = None
        self._top_speeds = (
            self._reachable_speed((1, 0), settings.gait.max_speed),
            self._reachable_speed((0, 1), settings.gait.max_side_speed),
        )
        self.doing, self.yielding = "waiting for joint_states", False
        self.configure(settings)
        self._restart(self._feet)

    @property
    def settled(self) -> bool:
        """Whether every motion has ended, and the targets rest in the standing pose."""
        moving = self._walker.walking or self._bench.moving
        return self.doing == "stand" and not moving and self._pose.at(self.standing_pose)

    @property
    def standing(self) -> bool:
        """Whether the measured legs have come to that pose too."""
        return self.settled and self._off_standing() < _ARRIVED_WITHIN

    @property
    def can_hand_over(self) -> bool:
        """Whether the legs stand still, near enough for a motion to start."""
        return self.settled and self._off_standing() <= _STANDS_WITHIN

    def take_back(self) -> None:
        """Go on from the standing pose, in which a player has left the legs."""
        self._restart(self._robot.standing(self._settings.crouch))

    def is_driven(self, now: float) -> bool:
        """Say whether a cmd_vel asks for a walk."""
        return any(self._velocity) and now - self._velocity_time < _VELOCITY_TIMEOUT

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
            self._goal = None
        self._settings = settings

    def go_to(self, feet: Feet | None) -> None:
        """Move to a pose and stay there, or raise Unreachable. None returns to the motion."""
        self._goal = self._robot.ik(feet) if feet else None

    def drive(self, now: float, forward: float, left: float) -> Velocity:
        """Walk for the next half second. Return the velocity, limited to what the legs can do."""
        if not math.isfinite(speed := math.hypot(forward, left)):
            raise UserError(f"the velocity is ({forward:g}, {left:g}); send finite numbers")
        if speed < STILL:
            forward = left = 0.0
        else:
            ahead, aside = self._top_speeds
            if not (ahead and aside):
                raise UserError("these legs cannot step; `polestep preflight` says why")
            x, y = forward / speed, left / speed
            top = 1 / math.hypot(x / ahead, y / aside)  # on the ellipse through both limits
            if speed > top + 1e-9:
                forward, left = x * top, y * top
            self._goal = None
        self._velocity, self._velocity_time = (forward, left), now
        return self._velocity

    def answered(self, now: float) -> None:
        """Note that the foot targets are being turned into joint commands."""
        self._heard["joint_commands"] = now

    def measure(self, now: float, angles: Sequence[float]) -> None:
        """Note the measured angles."""
        if "joint_states" not in self._heard or self._silent(now):
            self._restart(self._robot.fk(self._robot.nearest_level_pose(angles)))
        self._heard["joint_states"], self._measured = now, tuple(angles)

    def step(self, now: float) -> Feet | None:
        """Return the next foot targets, or None while it is not known where the legs are."""
        if self._first_step is None:
            self._first_step = now
        if "joint_states" not in self._heard and now - self._first_step < _FIRST_MEASUREMENT:
            return None
        if topic := self._silent(now):
            self.doing = f"waiting for {topic}"
            self._restart(self._feet)
        elif now - min(self._heard.values(), default=now) < max(
            _PAUSE_AFTER, 2.5 / self._settings.rate
        ):
            self._feet = self._advance(now)
        return self._feet

    def _advance(self, now: float) -> Feet:
        if self.yielding:
            self._goal = None
        idle = "stand" if self.yielding else self._settings.motion
        self.doing = wish = "walk" if self.is_driven(now) else "goal" if self._goal else idle
        velocity = {"walk": self._velocity, "march": (0.0, 0.0)}.get(wish)
        lift_scale = self._settings.march_scale if wish == "march" else 1.0
        if self._walker.walking:
            return self._walker.step(velocity, lift_scale)
        if self._bench.moving:
            return self._bench.step(wish, self._settings)
        if wish in ("goal", "stand") or not self._pose.at(self.standing_pose):
            return self._robot.fk(self._pose.step(self._goal or self.standing_pose).tolist())
        if self._off_standing() > _STANDS_WITHIN:
            self.doing = "waiting for the legs to stand"
            return self._feet
        if velocity:
            return self._walker.step(velocity, lift_scale)
        return self._bench.step(wish, self._settings)

    def _off_standing(self) -> float:
        return float(np.abs(np.subtract(self._measured, self.standing_pose)).max())

    def _silent(self, now: float) -> str:
        late = (topic for topic, then in self._heard.items() if now - then > _RESTART_AFTER[topic])
        return next(late, "")

    def _restart(self, feet: Feet) -> None:
        try:
            angles = self._robot.ik(feet)
        except Unreachable:  # such as limp legs; the bridge's own ramp brings those in
            angles = self.standing_pose
        self._feet = self._robot.fk(angles)
        self._pose = Smooth(angles, _GLIDE_SPEED, 1 / self._settings.rate)
        self._walker.reset()
        self._bench.reset()

    def _reachable_speed(self, direction: Velocity, ceiling: float) -> float | None:
        def reachable(speed: float) -> bool:
            script = walk_script(self._settings, (speed * direction[0], speed * direction[1]))
            return not Rehearsal(self._settings, script).fault

        return fastest(reachable, ceiling)
