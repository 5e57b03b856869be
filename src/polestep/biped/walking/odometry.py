"""Estimate the pose of the base: the lower foot stays where it was put, on a level floor.

The base's rotation comes from the IMU, for as long as someone vouches for that. Otherwise that foot
is taken to lie flat, so a fall is not seen, and to turn only as far as the gait means to slide it.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from polestep.biped.imu.monitor import STALE_AFTER
from polestep.biped.legs.robot import Robot, Sole
from polestep.biped.legs.rotations import from_angles, small_turn, to_angles
from polestep.biped.settings import OdometrySettings
from polestep.numerics.arrays import Array

FOOTSTEPS_KEPT = 40

_HANDOVER = 3e-4  # m that the other foot must be lower, to take over
_ON_FLOOR = 0.002  # m
_NEW_FOOTSTEP = 0.005  # m from the last two
_MOST_SLIDE = 0.1  # rad between two messages
_ROCKING = math.radians(5)  # less tilt of a sole is the play in the joints


class Odometer:
    """The pose of `base_link` over a floor whose origin is below its first position."""

    def __init__(self, settings: OdometrySettings) -> None:
        self._robot = Robot(settings)
        self._stance, self._slide_angle = 0, 0.0
        self._time: float | None = None
        self._angles: Sequence[float] = ()
        self._soles = [Sole(0.0, 0.0, 0.0)] * 2  # z is the height above the stance foot's plane
        self._imu_rotation = np.eye(3)
        self._imu_heard = -math.inf
        self._imu_offset: float | None = None  # our heading, less the IMU's
        self.position, self.rotation = np.zeros(3), np.eye(3)
        self.twist = np.zeros(6)  # linear and angular velocity, in `base_link`
        self.footsteps: deque[tuple[float, float]] = deque(maxlen=FOOTSTEPS_KEPT)

    def orient(self, now: float, rotation: Array) -> None:
        """Take the base's rotation by an IMU that is trusted. Its yaw may start anywhere."""
        self._imu_rotation = rotation
        self._imu_heard = now

    def slide_to(self, angle: float) -> None:
        """Take the gait's sum of its turns by sliding. A leap in it is a restart of the gait."""
        turn, self._slide_angle = angle - self._slide_angle, angle
        if abs(turn) < _MOST_SLIDE:
            self._soles = [sole._replace(yaw=sole.yaw + turn) for sole in self._soles]

    def update(self, time: float, angles: Sequence[float], now: float | None = None) -> None:
        """Take the angles that were measured at a time. `now` is on the clock of `orient`."""
        feet = np.array(self._robot.fk(angles))[:, :3]
        in_base = self._robot.sole_rotations(angles)
        if self._time is None:
            self._soles = self._placed(np.zeros(3), in_base[0].T, feet, in_base)
        # Up is the mean of both soles' normals, so that the choice of foot does not depend on it.
        up = (in_base[0][:, 2] + in_base[1][:, 2]) / 2
        if up @ (feet[self._stance] - feet[1 - self._stance]) > _HANDOVER:
            self._stance = 1 - self._stance
        planted = self._soles[self._stance]
        place = (planted.x, planted.y)
        if all(math.dist(place, step) > _NEW_FOOTSTEP for step in list(self.footsteps)[-2:]):
            self.footsteps.append(place)

        if (time if now is None else now) - self._imu_heard <= STALE_AFTER:
            rotation = self._by_the_imu()
        else:
            rotation = from_angles(yaw=planted.yaw) @ in_base[self._stance].T
            self._imu_offset = None
        height = self._height_on_its_edge(rotation @ in_base[self._stance])
        position = (*place, height) - rotation @ feet[self._stance]
        position[2] = max(position[2], self._robot.body.hip_width / 2)  # also when it lies
        if self._time is not None and time > self._time:
            shift = rotation.T @ (position - self.position)
            self.twist = np.concatenate([shift, small_turn(self.rotation, rotation)])
            self.twist /= time - self._time
        self.position, self.rotation, self._time, self._angles = position, rotation, time, angles
        self._soles = self._placed(position, rotation, feet, in_base)

    def centre_of_mass(self) -> Array:
        """Return the whole robot's."""
        return np.asarray(self.position + self.rotation @ self._robot.centre_of_mass(self._angles))

    def support_polygon(self) -> list[tuple[float, float]]:
        """Return the outline around the soles that are on the floor."""
        return self._robot.support_polygon([sole for sole in self._soles if sole.z < _ON_FLOOR])

    def _by_the_imu(self) -> Array:
        if self._imu_offset is None:
            self._imu_offset = to_angles(self.rotation)[2] - to_angles(self._imu_rotation)[2]
        return np.asarray(from_angles(yaw=self._imu_offset) @ self._imu_rotation)

    def _height_on_its_edge(self, sole_rotation: Array) -> float:
        """Return how high the centre of a tilted sole is, with its lowest corner on the floor."""
        body = self._robot.body
        along, across = np.maximum(np.abs(sole_rotation[2, :2]) - math.sin(_ROCKING), 0).tolist()
        return float(along * body.sole_length + across * body.sole_width) / 2

    def _placed(
        self, position: Array, rotation: Array, feet: Array, in_base: list[Array]
    ) -> list[Sole]:
        """Return the soles on the floor, for a pose of the base."""
        heights = (feet - feet[self._stance]) @ in_base[self._stance][:, 2]
        places = position + feet @ rotation.T
        yaws = [to_angles(rotation @ turn)[2] for turn in in_base]
        if not self._robot.has_hip_yaw:  # what they differ by is sag, which would add up
            yaws = [yaws[self._stance]] * 2
        return [
            Sole(x, y, height, yaw=yaw)
            for (x, y, _), height, yaw in zip(places.tolist(), heights, yaws, strict=True)
        ]
