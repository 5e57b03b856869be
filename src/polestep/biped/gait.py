"""The walk: footsteps planned a little ahead, and a body that follows them by preview control.

The plan lives on the floor, with its origin where the walk began. It has one row for each period:
the ZMP's x and y, then x, y and z of the left sole and of the right.
"""

import math

import numpy as np

from polestep.biped.preview import Preview
from polestep.biped.robot import Feet, Robot
from polestep.biped.settings import MotionSettings
from polestep.numerics.arrays import Array

Velocity = tuple[float, float]  # m/s, forward and to the left

_HORIZON = 0.6  # s of plan that the controller sees, and that a new command cannot change
_AT_REST = 5e-5  # m


class Walker:
    """Turns a velocity into foot targets, one period at a time. It starts and ends standing."""

    def __init__(self, settings: MotionSettings) -> None:
        robot = Robot(settings)
        self._gait, rate = settings.gait, settings.rate
        self._standing = robot.standing(settings.crouch)
        self._hips, self._hip_height = robot.hips, -self._standing[0][2]
        self._share, self._mass_height = _pendulum(robot, self._standing)
        self._dt, self._horizon = 1 / rate, round(_HORIZON * rate)
        self._ticks = max(3, round(self._gait.step_time * rate))
        self.reset()

    def reset(self) -> None:
        """Forget the walk under way."""
        self.walking = False
        self._preview = Preview(self._mass_height, self._dt, self._horizon)
        self._plan = np.tile([0, 0, 0, self._hips[0], 0, 0, self._hips[1], 0.0], (self._horizon, 1))
        self._swing: int | None = None  # the foot that moves next, while stepping

    def step(self, velocity: Velocity | None, lift_scale: float = 1.0) -> Feet:
        """Return the next foot targets. (0, 0) marches, and None comes to a stand.

        `lift_scale` sets the height of the steps that are yet to be planned.
        """
        if velocity is not None:
            self.walking = True
        if not self.walking:
            return self._standing
        if len(self._plan) <= self._horizon:
            self._plan = np.vstack([self._plan, self._plan_more(velocity, lift_scale)])
        self._plan = self._plan[1:]
        # The rest of the mass stays between the feet, so the base has to go further than the ZMP.
        ahead = self._plan[: self._horizon]
        between = (ahead[:, 2:4] + ahead[:, 5:7]) / 2
        x, y = self._preview.step(between + (ahead[:, :2] - between) / self._share).tolist()
        _, _, lx, ly, lz, rx, ry, rz = self._plan[0].tolist()
        if velocity is None and self._settled():
            self.reset()
        z = self._hip_height
        return (lx - x, ly - y, lz - z), (rx - x, ry - y, rz - z)

    def _settled(self) -> bool:
        if self._swing is not None or np.ptp(self._plan, axis=0).any():
            return False
        return bool(np.abs(self._preview.state[0] - self._plan[0, :2]).max() < _AT_REST)

    def _plan_more(self, velocity: Velocity | None, lift_scale: float) -> Array:
        """Return the rows that follow the plan: a step, the last shift of weight, or standing."""
        last = self._plan[-1]
        centres = last[2:].reshape(2, 3)[:, :2] - [(0, hip) for hip in self._hips]
        if velocity is None and np.allclose(centres[0], centres[1], rtol=0, atol=1e-9):
            rows = self._shift_weight(centres[0]) if self._swing is not None else last[None]
            self._swing = None
            return rows
        forward, left = velocity or (0.0, 0.0)
        swing = int(left < 0) if self._swing is None else self._swing
        self._swing = stance = 1 - swing
        # Sideways, the leading foot covers two steps' distance, and the other one closes up.
        aside = 2 * left if left * self._hips[swing] > 0 else 0.0
        landing = centres[stance] + np.array([forward, aside]) * self._ticks * self._dt
        rows = self._shift_weight(centres[stance] + (0, self._gait.sway * self._hips[stance]))
        share = self._gait.double_support
        phase = np.clip((self._phase() - share) / (1 - share), 0, 1)
        column = 2 + 3 * swing
        travel = (1 - np.cos(math.pi * phase)) / 2
        rows[:, column : column + 2] += np.outer(travel, landing - centres[swing])
        rows[:, column + 2] = lift_scale * self._gait.lift * 4 * travel * (1 - travel)
        return rows

    def _shift_weight(self, zmp: Array) -> Array:
        """Return one step's rows, with both feet still and the ZMP moving during double support."""
        rows = np.tile(self._plan[-1], (self._ticks, 1))
        progress = np.minimum(self._phase() / self._gait.double_support, 1)
        rows[:, :2] += np.outer(progress, zmp - rows[0, :2])
        return rows

    def _phase(self) -> Array:
        return np.arange(1.0, self._ticks + 1) / self._ticks


def _pendulum(robot: Robot, standing: Feet) -> tuple[float, float]:
    """Return the share of the mass that moves with the base, and the height at which it moves.

    The legs outweigh the body, and each of their masses moves with the base as far as it is high.
    """
    floor = standing[0][2]
    heights = robot.mass_points(robot.ik(standing))[:, 2] - floor
    moving = robot.masses * np.minimum(heights / -floor, 1)
    return float(moving.sum() / robot.masses.sum()), float(moving @ heights / moving.sum())
