"""What the IMU may be used for: to see a fall at once, and to balance once it is checked."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.biped.imu import Attitude, ImuReading
from polestep.biped.imu_monitor import ImuMonitor
from polestep.biped.nod import Nod, NodResult
from polestep.biped.robot import Feet, Robot
from polestep.biped.rotations import angle_between
from polestep.biped.settings import MotionSettings

_FALLEN_TILT = math.radians(45)
_FALL_LASTS = 0.03  # s, so that one wild reading is no fall
_RETRY_AFTER = 10.0  # s
_UP = np.array([0.0, 0.0, 1.0])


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

    @property
    def is_checked(self) -> bool:
        """Whether a nod has shown that the IMU is mounted as the settings say."""
        return self._result is not None and not self._result.problem

    def take(self, now: float, reading: ImuReading, is_still: bool) -> None:
        """Take a reading in the IMU's own axes. `is_still` says that the legs do not move."""
        before = self.monitor.reading
        self.monitor.take(now, reading, is_still)
        if self.nod and self.monitor.reading and self.monitor.reading is not before:
            self.nod.watch(now, self.monitor.reading)
        if not self._is_tipped_over():
            self._up_at = now

    def measure(self, now: float, angles: Sequence[float]) -> None:
        """Take the legs' angles."""
        self._angles = angles
        if self.nod:
            left, right = self._robot.sole_rotations(angles)
            self.nod.measure(now, left[:, 2] + right[:, 2])

    def attitude(self, now: float) -> Attitude | None:
        """Return the body's attitude, if it is fit to balance by."""
        return self.monitor.attitude if self.is_checked and self.monitor.is_steady(now) else None

    def sees_a_fall(self, now: float) -> bool:
        """Say whether the robot has tipped over."""
        lasts = now - self._up_at >= _FALL_LASTS
        return self.monitor.is_usable(now) and lasts and self._is_tipped_over()

    def problem(self, now: float) -> str:
        """Return why an IMU is not used to balance, or nothing."""
        return self.monitor.problem(now) or (self._result.problem if self._result else "")

    def wants_a_nod(self, now: float, may_retry: bool) -> bool:
        """Say whether it is time to check the IMU."""
        is_due = self._result is None or (
            may_retry and not self._result.certain and now - self._checked_at > _RETRY_AFTER
        )
        return is_due and self.monitor.is_steady(now)

    def step_nod(self, now: float) -> Feet:
        """Begin the nod or go on with it, and return its foot targets."""
        self.nod = nod = self.nod or Nod(self._standing, self._dt)
        feet = nod.step()
        if nod.is_over:
            self.nod, self._result, self._checked_at = None, nod.result(self.monitor.mounting), now
        return feet

    def start_over(self) -> None:
        """Drop a nod that is under way, and give an IMU that has failed another chance."""
        self.nod = None
        if not self.is_checked:
            self._result = None

    def _is_tipped_over(self) -> bool:
        """The body's tilt alone would not do, since a bow leans it. So the soles must tilt too."""
        up = self.monitor.attitude.up
        if up[2] > math.cos(_FALLEN_TILT):
            return False
        normals = [rotation[:, 2] for rotation in self._robot.sole_rotations(self._angles)]
        if self.is_checked:
            return min(angle_between(up, normal) for normal in normals) > _FALLEN_TILT
        # It may be turned about the vertical, so only the size of its tilt can be trusted.
        bow = min(angle_between(_UP, normal) for normal in normals)
        return angle_between(up, _UP) - bow > _FALLEN_TILT
