"""The walk: footsteps planned a little ahead, and a body that follows them by preview control."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polestep.biped.legs.joints import HIP_YAWS
from polestep.biped.legs.robot import GRAVITY, Feet, Robot, Sole
from polestep.biped.legs.rotations import turned
from polestep.biped.settings import MotionSettings
from polestep.biped.walking.footsteps import SOLES, ZMP, Footstep, FootstepPlan
from polestep.biped.walking.preview_control import Preview
from polestep.biped.walking.steering import Steering
from polestep.numerics.arrays import Array, clip

_HORIZON = 0.6  # s of plan that the controller sees, and that a new command cannot change
_AT_REST = 5e-5  # m
_HURRIED_BELOW = 0.9  # of the usual time; a shorter step was a stumble, or the catch of a push
# Uphill the feet slip back, and the body rocks more. These shares are added for each rad of rise.
_UPHILL_STRIDE, _UPHILL_SWAY = 0.8, 0.9


class Velocity(NamedTuple):
    """What the walk is asked for: m/s forward and to the left, and rad/s anticlockwise."""

    forward: float = 0.0
    left: float = 0.0
    turn: float = 0.0


class Walker:
    """Turns a velocity into foot targets, one period at a time. It starts and ends standing.

    `swing` is the foot that was off the floor in the last period, if any. `slide_angle` is how far
    all the steps so far were meant to turn the robot by sliding. `rise` is the floor's angle ahead,
    if it is known to go up.
    """

    def __init__(self, settings: MotionSettings) -> None:
        robot = Robot(settings)
        self._settings, self._gait, self._dt = settings, settings.gait, 1 / settings.rate
        self._standing = robot.standing(settings.crouch)
        self._share, self._mass_height = _pendulum(robot, self._standing)
        self.frequency = math.sqrt(GRAVITY / self._mass_height)  # ω of that pendulum, in 1/s
        self._horizon = round(_HORIZON * settings.rate)
        self.ticks = max(3, round(self._gait.step_time * settings.rate))  # of a usual step
        self._steering = Steering(settings, self.ticks * self._dt)
        self._most_turn = _most_turn(robot)
        self.slide_angle = self.rise = 0.0
        self.reset()

    def reset(self) -> None:
        """Forget the walk under way."""
        self.walking = False
        self._yaw = self._turn = self._last_turn = 0.0
        self.swing: int | None = None
        self._preview = Preview(self._mass_height, self._dt, self._horizon)
        self.plan = FootstepPlan(self._settings, Footstep(self._horizon))
        self._begun: Footstep | None = None
        self._steering.reset()

    def step(
        self, velocity: Velocity | None, lift_scale: float = 1.0, heading: float | None = None
    ) -> Feet:
        """Return the next foot targets. A velocity of zero marches, and None comes to a stand.

        `lift_scale` sets the height of the steps yet to be planned. `heading` is the IMU's.
        """
        self.walking |= velocity is not None
        if not self.walking:
            return self._standing
        plan, step = self.plan, self.plan.steps[0]
        if step is not self._begun:
            self._begin(step)
        while len(plan.rows) < self._horizon or len(plan.steps) < 2:
            plan.add(self._next_step(velocity, lift_scale))
        x, y = self._preview.step(self._reference()[: self._horizon]).tolist()
        plan.advance()
        phase = plan.phase or 1.0
        self.swing = step.swing if phase > self._gait.double_support else None
        # Divide by the ticks of a usual step, so that a hurried one turns at the same rate.
        self.slide_angle += step.slide / self.ticks
        self._steering.follow(self._turn / self.ticks, heading)
        feet = self._steering.sheared(self._soles_seen_from(x, y), phase)
        if velocity is None and self._has_settled():
            self.reset()
        return feet

    def capture_offset(self) -> float:
        """Return how far the body's capture point, c + ċ / ω, is ahead of what the plan needs.

        The plan needs the mean of the ZMP to come, weighted by exp(−ω t).
        """
        if not self.walking:
            return 0.0
        reference, decay = self._reference(), math.exp(-self.frequency * self._dt)
        weights = (1 - decay) * decay ** np.arange(len(reference))
        weights[-1] += 1 - weights.sum()
        position, speed, _ = self._preview.state
        x, y = (position + speed / self.frequency - weights @ reference).tolist()
        return self._share * turned(x, y, -self._yaw)[0]

    def moves_to_come(self) -> Iterator[tuple[float, float, float]]:
        """Yield how far each planned step will still take the body: forward, left and round."""
        yield 0.0, 0.0, self._steering.lag if self.walking else 0.0
        for index, step in enumerate(self.plan.steps):
            share = 1.0 if index else 1 - self.plan.phase
            yield share * step.forward, share * step.left / 2, share * (step.turn + step.slide)

    def _begin(self, step: Footstep) -> None:
        """Steer a step. With hip yaw, the body turns by the mean of this step and the last."""
        is_recovering = self._begun is not None and self._was_hurried(self._begun)
        self._begun, self._turn = step, step.slide + (step.turn + self._last_turn) / 2
        self._last_turn = step.turn
        if not self._settings.has_hip_yaw:
            self._steering.begin_slide(step, is_recovering)
        elif step.is_steered and (extra := self._steering.extra_turn()):
            step.turn = clip(step.turn + extra, -self._most_turn, self._most_turn)
            self.plan.drop_the_stop()
            self.plan.lay_out()

    def _was_hurried(self, step: Footstep) -> bool:
        return step.swing is not None and step.ticks < _HURRIED_BELOW * self.ticks

    def _reference(self) -> Array:
        """The rest of the mass stays between the feet, so the base must go further than the ZMP."""
        rows = self.plan.rows
        between = (rows[:, SOLES[0]] + rows[:, SOLES[1]])[:, :2] / 2
        return np.asarray(between + (rows[:, ZMP] - between) / self._share)

    def _soles_seen_from(self, x: float, y: float) -> Feet:
        """Return the soles for a base above this point of the floor."""
        soles, floor = [self.plan.row[part].tolist() for part in SOLES], self._standing[0].z
        self._yaw = (soles[0][3] + soles[1][3]) / 2
        left, right = (
            Sole(*turned(sole_x - x, sole_y - y, -self._yaw), floor + z, yaw=yaw - self._yaw)
            for sole_x, sole_y, z, yaw in soles
        )
        return left, right

    def _has_settled(self) -> bool:
        if any(step.swing is not None for step in self.plan.steps):
            return False
        gaps = self._preview.state[0] - self.plan.rows[:, ZMP]
        return bool(np.abs(gaps).max() < _AT_REST)

    def _next_step(self, velocity: Velocity | None, lift_scale: float) -> Footstep:
        """Return what follows the plan: a step, the last shift of weight, or a period of rest."""
        last = self.plan.steps[-1]
        if velocity is None and last.closes:
            return Footstep(1 if last.swing is None else self.ticks)
        wanted = self._for_the_rise(velocity or Velocity())
        forward, left, turn = (speed * self.ticks * self._dt for speed in wanted)
        swing = int((left or turn) < 0) if last.swing is None else 1 - last.swing
        # Sideways, the leading foot covers two steps' distance, and the other one closes up.
        leads = left < 0 if swing else left > 0
        return Footstep(
            self.ticks,
            swing,
            forward,
            left=2 * left if leads else 0.0,
            turn=turn if self._settings.has_hip_yaw else 0.0,
            slide=0.0 if self._settings.has_hip_yaw else turn,
            lift=lift_scale * self._gait.lift,
            is_steered=velocity is not None,
            sway=self._gait.sway * (1 + _UPHILL_SWAY * self.rise),
        )

    def _for_the_rise(self, velocity: Velocity) -> Velocity:
        uphill = min(velocity.forward * (1 + _UPHILL_STRIDE * self.rise), self._gait.max_speed)
        return velocity._replace(forward=max(velocity.forward, uphill))


def _most_turn(robot: Robot) -> float:
    """Return the largest turn of one step, in rad. Each hip yaw joint turns by half of it."""
    if not robot.has_hip_yaw:
        return 0.0
    return 2 * min(abs(limit) for name in HIP_YAWS for limit in robot.limits[name])


def _pendulum(robot: Robot, standing: Feet) -> tuple[float, float]:
    """Return the share of the mass that moves with the base, and the height at which it moves.

    The legs outweigh the body, and each of their masses moves with the base as far as it is high.
    """
    floor = standing[0].z
    heights = robot.mass_points(robot.ik(standing))[:, 2] - floor
    moving = robot.masses * np.minimum(heights / -floor, 1)
    return float(moving.sum() / robot.masses.sum()), float(moving @ heights / moving.sum())
