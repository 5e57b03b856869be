"""The one decision on what the IMU may be used for, which serves all that use it.

| The IMU                                            | Balance, odometry | The fall guard   |
|----------------------------------------------------|-------------------|------------------|
| Has passed the nod                                 | Use it            | Uses it          |
| Is not checked yet, or is only turned or late      | Do not            | Uses its gravity |
| Gives wrong readings, or none                      | Do not            | Does not         |
"""

import math
from collections.abc import Sequence

import numpy as np

from polestep.biped.imu.attitude import Attitude, ImuReading
from polestep.biped.imu.monitor import ImuMonitor
from polestep.biped.imu.nod import Nod, NodResult
from polestep.biped.imu.rest import StillJoints
from polestep.biped.legs.robot import Feet, Robot
from polestep.biped.legs.rotations import angle_between, from_angles, tilt_of
from polestep.biped.settings import MotionSettings
from polestep.numerics.arrays import Array

_FALLEN_TILT = math.radians(45)
_FALL_LASTS = 0.03  # s, so that one wild reading is no fall
_UNCHECKED_FALL_LASTS = 0.15  # s; gravity alone is shaken by every jolt
_RETRY_AFTER = 10.0  # s
_NOTABLY_CROOKED = math.radians(4)  # less may be the accelerometer's own error


class Sensing:
    """The IMU as the gait sees it. `nod` is the check of its mounting, while that is under way."""

    def __init__(self, settings: MotionSettings) -> None:
        self._robot, self._dt = Robot(settings), 1 / settings.rate
        self._standing = self._robot.standing(settings.crouch)
        self.monitor = ImuMonitor(settings)
        self.nod: Nod | None = None
        self._result: NodResult | None = None
        self._checked_at = self._up_at = -math.inf
        self._angles: Sequence[float] = self._robot.ik(self._standing)
        self._joints = StillJoints()

    @property
    def is_checked(self) -> bool:
        """Whether the IMU has passed a nod."""
        return self.monitor.is_checked

    @property
    def corrections(self) -> str:
        """What the nod has found wrong with the IMU and put right, in sentences, or nothing."""
        if self._result is None:
            return ""
        sentences = []
        if self._result.is_z_reversed:
            sentences.append("The z of the IMU's gyro is reversed, and is corrected.")
        crookedness = math.hypot(*self._result.crookedness)
        if crookedness > _NOTABLY_CROOKED:
            sentences.append(
                f"The IMU sits {math.degrees(crookedness):.0f}° crooked, and is corrected. "
                "If it is the floor that slopes, start again on a level one."
            )
        return " ".join(sentences)

    def take(self, now: float, reading: ImuReading, is_still: bool) -> None:
        """Take a reading in the IMU's own axes. `is_still` says that no motion is under way."""
        before = self.monitor.reading
        stands = self.nod.is_waiting if self.nod else is_still
        self.monitor.take(now, reading, stands and self._joints.are_still)
        if self.nod and self.monitor.reading and self.monitor.reading is not before:
            self.nod.watch(now, self.monitor.reading)
        if not self._is_tipped_over():
            self._up_at = now

    def measure(self, now: float, angles: Sequence[float]) -> None:
        """Take the legs' angles."""
        self._angles = angles
        self._joints.measure(angles)
        if self.nod:
            left, right = self._robot.sole_rotations(angles)
            self.nod.measure(now, left[:, 2] + right[:, 2])

    def attitude(self, now: float) -> Attitude | None:
        """Return the body's attitude, if it is fit to balance by."""
        return self.monitor.attitude if self.is_checked and self.monitor.is_steady(now) else None

    def rotation(self, now: float) -> Array | None:
        """Return the body's rotation, if it is fit for odometry. Its yaw starts anywhere."""
        is_fit = self.is_checked and self.monitor.is_usable(now)
        return self.monitor.attitude.rotation if is_fit else None

    def sees_a_fall(self, now: float) -> bool:
        """Say whether the robot has tipped over."""
        result = self._result
        if result and result.problem and not result.shows_falls:
            return False
        lasts = now - self._up_at >= (_FALL_LASTS if self.is_checked else _UNCHECKED_FALL_LASTS)
        return self.monitor.is_usable(now) and lasts and self._is_tipped_over()

    def problem(self, now: float) -> str:
        """Return why an IMU is not used to balance, or nothing."""
        if self._result is None:
            return self.monitor.problem(now)
        if self._result.certain:
            return self._result.problem or self.monitor.problem(now)
        return self.monitor.problem(now) or self._result.problem

    def wants_a_nod(self, now: float, may_retry: bool) -> bool:
        """Say whether it is time to check the IMU."""
        is_due = self._result is None or (
            may_retry and not self._result.certain and now - self._checked_at > _RETRY_AFTER
        )
        return is_due and self.monitor.is_steady(now)

    def step_nod(self, now: float) -> Feet:
        """Begin the nod or go on with it, and return its foot targets."""
        if self.nod is None:
            self.nod = Nod(self._standing, self._dt, self._robot.has_hip_yaw)
        feet = self.nod.step(knows_the_offset=self.monitor.attitude.bias.is_known)
        if self.nod.is_over:
            self._take_result(now, self.nod.result(self.monitor.mounting))
        return feet

    def start_over(self) -> None:
        """Drop a nod that is under way, and give an IMU that has failed another chance."""
        self.nod = None
        if not self.is_checked:
            self._result = None

    def _take_result(self, now: float, result: NodResult) -> None:
        self.nod = None
        self._result = result
        self._checked_at = now
        if not result.problem:
            gyro_signs = np.array([1.0, 1.0, -1.0 if result.is_z_reversed else 1.0])
            self.monitor.accept(gyro_signs, levelling=from_angles(*result.crookedness))

    def _is_tipped_over(self) -> bool:
        """The body's tilt alone would not do, since a bow leans it. So the soles must tilt too."""
        up = self.monitor.up
        if tilt_of(up) < _FALLEN_TILT:
            return False
        normals = [rotation[:, 2] for rotation in self._robot.sole_rotations(self._angles)]
        if self.is_checked:
            return min(angle_between(up, normal) for normal in normals) > _FALLEN_TILT
        # It may be turned about the vertical, so only the size of its tilt can be trusted.
        bow = min(tilt_of(normal) for normal in normals)
        return tilt_of(up) - bow > _FALLEN_TILT
