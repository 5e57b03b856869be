"""An IMU's readings, and the attitude of the body that follows from them."""

import math
from typing import NamedTuple

import numpy as np

from polestep.biped.robot import GRAVITY
from polestep.biped.rotations import (
    angle_between,
    from_angles,
    from_vector,
    lean_of,
    to_angles,
)
from polestep.numerics.arrays import Array, wrap

_LEAN_TIME = 2.0  # s in which the accelerometer corrects the lean
_FIRST_LEAN_TIME = 0.02  # s; it starts short, since one reading is a poor guess
_BIAS_TIME = 3.0  # s of rest that the gyro's bias is averaged over
_BIAS_TRUSTED_AFTER = 0.5  # s of rest; less is little evidence, and counts only in part
_AT_REST = 0.03  # rad/s
_REST_BEGINS = 0.3  # s
_STEADY_RATE, _STEADY_FORCE = 0.3, 1.0  # rad/s, and m/s² from gravity's
_LOST_ANGLE, _LOST_TIME = math.radians(10), 0.2  # rad, for so many s


class ImuReading(NamedTuple):
    """One reading, as sensor_msgs/Imu has it (REP-145)."""

    time: float  # s
    rate: Array  # rad/s
    force: Array  # m/s², which at rest points up
    orientation: Array | None = None

    def in_axes(self, mounting: Array) -> "ImuReading":
        """Return it in the axes of the body on which the IMU is mounted."""
        orientation = None if self.orientation is None else self.orientation @ mounting.T
        return ImuReading(self.time, mounting @ self.rate, mounting @ self.force, orientation)


class Attitude:
    """A complementary filter: the gyro turns the estimate, and gravity slowly pulls it upright.

        Ṙ = R [ω − bias + (f / g) × up / τ]×

    Here ω is the measured rate, f the measured force, and `up` the last row of R. A reading's own
    orientation takes the filter's place. Either way, `heading` starts at 0 and never wraps.
    """

    def __init__(self) -> None:
        self.rotation, self.rate, self.heading = np.eye(3), np.zeros(3), 0.0
        self.has_begun = False
        self._bias, self._rate_at_rest = np.zeros(3), np.zeros(3)
        self._given_yaw: float | None = None
        self._lean_time = _FIRST_LEAN_TIME
        self._rested = self._resting = self._lost = 0.0  # s

    @property
    def up(self) -> Array:
        """The way up, in the body's axes."""
        return np.asarray(self.rotation[2])

    def update(self, reading: ImuReading, dt: float, is_still: bool = False) -> None:
        """Take a reading, `dt` after the last. `is_still` says that the legs do not move."""
        self._learn_bias(reading.rate, dt, is_still)
        self.rate = reading.rate - self._bias
        if reading.orientation is not None:
            roll, pitch, yaw = to_angles(reading.orientation)
            self.heading += 0.0 if self._given_yaw is None else wrap(yaw - self._given_yaw)
            self.rotation, self._given_yaw = from_angles(roll, pitch, self.heading), yaw
        elif not self.has_begun or self._has_lost_track(reading.force, dt):
            self.rotation = from_angles(*lean_of(reading.force), self.heading)
            self._lean_time = _FIRST_LEAN_TIME
        else:
            self._lean_time = min(self._lean_time + dt / 2, _LEAN_TIME)
            (fx, fy, fz), (ux, uy, uz) = reading.force.tolist(), self.up.tolist()
            pull = np.array([fy * uz - fz * uy, fz * ux - fx * uz, fx * uy - fy * ux])
            turn = (self.rate + pull / (GRAVITY * self._lean_time)) * dt
            roll, pitch, yaw = to_angles(self.rotation @ from_vector(turn))
            self.heading += wrap(yaw - self.heading)
            self.rotation, self._given_yaw = from_angles(roll, pitch, self.heading), None
        self.has_begun = True

    def _learn_bias(self, rate: Array, dt: float, is_still: bool) -> None:
        """What the gyro reads at rest is its bias."""
        is_at_rest = is_still and math.hypot(*(rate - self._bias)) < _AT_REST
        self._resting = self._resting + dt if is_at_rest else 0.0
        if self._resting > _REST_BEGINS and dt:
            self._rested = min(self._rested + dt, _BIAS_TIME)
            self._rate_at_rest += (rate - self._rate_at_rest) * dt / self._rested
            self._bias = self._rate_at_rest * min(self._rested / _BIAS_TRUSTED_AFTER, 1)

    def _has_lost_track(self, force: Array, dt: float) -> bool:
        """Say whether a steady gravity disagrees with the estimate, as after a hard fall."""
        is_steady = (
            math.hypot(*self.rate) < _STEADY_RATE
            and abs(math.hypot(*force) - GRAVITY) < _STEADY_FORCE
        )
        disagrees = is_steady and angle_between(force, self.up) > _LOST_ANGLE
        self._lost = self._lost + dt if disagrees else 0.0
        return self._lost >= _LOST_TIME
