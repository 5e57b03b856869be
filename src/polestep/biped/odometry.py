"""Estimate the base from the joints alone: the lower foot is flat on the floor and does not slip.

The legs have no yaw joint, so the feet always point along x. Turning by slip is not seen.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from polestep.biped.joints import LegPose, split_legs
from polestep.biped.robot import Robot
from polestep.biped.settings import RobotSettings
from polestep.numerics.arrays import Array

FOOTSTEPS_KEPT = 40

_HANDOVER = 3e-4  # m that the other foot must be lower, to take over
_ON_FLOOR = 0.002  # m
_NEW_FOOTSTEP = 0.005  # m from the last two


class Odometer:
    """The pose of `base_link` over a floor whose origin is below its first position."""

    def __init__(self, settings: RobotSettings) -> None:
        self._robot = Robot(settings)
        self._stance = 0
        self._time: float | None = None
        self._angles: Sequence[float] = ()
        self._soles = np.zeros((2, 3))
        self.position, self.rotation = np.zeros(3), np.eye(3)
        self.twist = np.zeros(6)  # linear and angular velocity, in `base_link`
        self.footsteps: deque[tuple[float, float]] = deque(maxlen=FOOTSTEPS_KEPT)

    def update(self, time: float, angles: Sequence[float]) -> None:
        """Take the angles that were measured at a time."""
        feet = np.array(self._robot.fk(angles))
        tilts = [_base_in_foot(leg) for leg in split_legs(angles)]
        if self._time is None:
            self._soles = feet @ tilts[0].T
        # Up is the mean of both soles' normals, so that the choice of foot does not depend on it.
        up = (tilts[0][2] + tilts[1][2]) / 2
        if up @ (feet[self._stance] - feet[1 - self._stance]) > _HANDOVER:
            self._stance = 1 - self._stance
        x, y, _ = self._soles[self._stance].tolist()
        if all(math.dist((x, y), step) > _NEW_FOOTSTEP for step in list(self.footsteps)[-2:]):
            self.footsteps.append((x, y))

        rotation = tilts[self._stance]
        position = (x, y, 0) - rotation @ feet[self._stance]
        if self._time is not None and time > self._time:
            turn = self.rotation.T @ rotation
            spin = (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2
            shift = rotation.T @ (position - self.position)
            self.twist = np.concatenate([shift, spin]) / (time - self._time)
        self.position, self.rotation, self._time, self._angles = position, rotation, time, angles
        self._soles = position + feet @ rotation.T

    def centre_of_mass(self) -> Array:
        """Return the whole robot's."""
        return np.asarray(self.position + self.rotation @ self._robot.centre_of_mass(self._angles))

    def support_polygon(self) -> list[tuple[float, float]]:
        """Return the outline around the soles that are on the floor."""
        return self._robot.support_polygon(self._soles[self._soles[:, 2] < _ON_FLOOR].tolist())


def yaw_pitch_roll(rotation: Array) -> tuple[float, float, float]:
    """Return the angles about z, then the new y, then the new x, that make up a rotation."""
    (xx, _, _), (yx, _, _), (zx, zy, zz) = rotation.tolist()
    return math.atan2(yx, xx), math.atan2(-zx, math.hypot(zy, zz)), math.atan2(zy, zz)


def _base_in_foot(leg: LegPose) -> Array:
    """Return the base's rotation, as seen from a foot that is flat on the floor."""

    def roll(angle: float) -> Array:
        s, c = math.sin(angle), math.cos(angle)
        return np.array([[1, 0, 0], [0, c, -s], [0, s, c]])

    pitch = leg.hip_pitch + leg.knee + leg.ankle_pitch
    s, c = math.sin(pitch), math.cos(pitch)
    foot_in_base = roll(leg.hip_roll) @ [[c, 0, s], [0, 1, 0], [-s, 0, c]] @ roll(leg.ankle_roll)
    return np.transpose(foot_in_base)
