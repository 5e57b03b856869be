"""An IMU's readings, and the attitude of the body that follows from them."""

import math
from typing import NamedTuple

import numpy as np

from polestep.biped.imu.rest import Rest, RestDetector
from polestep.biped.legs.robot import GRAVITY
from polestep.biped.legs.rotations import (
    angle_between,
    from_angles,
    from_vector,
    lean_of,
    to_angles,
)
from polestep.numerics.arrays import Array, wrap

_LEAN_TIME = 2.0  # s in which the accelerometer corrects the lean; this is τ
_FIRST_LEAN_TIME = 0.02  # s; τ starts short, since one reading is a poor guess
_BIAS_TIME = 3.0  # s of rest that the gyro's bias is averaged over
_BIAS_DRIFTS_BY = 0.02  # rad/s; a steady rate that is further from the bias may be a real turn
_NEW_BIAS_AFTER = 3.0  # s of rest at such a rate, after which it is the bias after all
# The accelerometer shows the way up only while the body turns slowly, and hardly accelerates.
_STEADY_RATE = 0.3  # rad/s
_STEADY_FORCE = 1.0  # m/s² more or less than gravity
# An estimate that disagrees with the readings by this angle, for this long, is started again.
_LOST_ANGLE = math.radians(10)
_LOST_TIME = 0.2  # s


class ImuReading(NamedTuple):
    """One reading, as sensor_msgs/Imu has it (REP-145)."""

    time: float  # s
    rate: Array  # (3,), in rad/s
    force: Array  # (3,), in m/s²; at rest it points up
    orientation: Array | None = None  # (3, 3), from an IMU that has a filter of its own

    @property
    def up(self) -> Array:
        """The way up by this reading alone, without the gyro. At rest its length is 1."""
        if self.orientation is None:
            return self.force / GRAVITY
        return np.asarray(self.orientation[2])

    def in_axes(self, mounting: Array) -> "ImuReading":
        """Return it in the body's axes. `mounting` is the IMU's 3 × 3 rotation on the body."""
        orientation = None if self.orientation is None else self.orientation @ mounting.T
        return ImuReading(self.time, mounting @ self.rate, mounting @ self.force, orientation)


class GyroBias:
    """What the gyro reads at rest, in rad/s.

    The first rest gives only a guess, since a robot that settles on its feet still turns a little.
    The second takes its place, and from then on the bias `is_known`.
    """

    def __init__(self) -> None:
        self.value = np.zeros(3)
        self._has_a_guess = False
        self._rested = 0.0  # s of rest that `value` is the mean of
        self._other_rate = np.zeros(3)  # a steady rate that is not the bias
        self._other_lasted = 0.0  # s

    @property
    def is_known(self) -> bool:
        """Whether `value` is more than a guess."""
        return self._rested > 0

    def learn(self, rest: Rest) -> bool:
        """Take a time of rest. Return whether it has replaced the bias, and not only refined it."""
        if not self._has_a_guess:
            self._has_a_guess = True
            self.value = rest.rate
            return True
        if self.is_known and math.dist(rest.rate, self.value) < _BIAS_DRIFTS_BY:
            self._rested = min(self._rested + rest.duration, _BIAS_TIME)
            self.value = self.value + (rest.rate - self.value) * rest.duration / self._rested
            self._other_lasted = 0.0
            return False
        if math.dist(rest.rate, self._other_rate) >= _BIAS_DRIFTS_BY:
            self._other_rate = rest.rate
            self._other_lasted = 0.0
        self._other_lasted += rest.duration
        if self.is_known and self._other_lasted < _NEW_BIAS_AFTER:
            return False
        self.value = rest.rate
        self._rested = rest.duration
        self._other_lasted = 0.0
        return True


class Attitude:
    """A complementary filter: the gyro turns the estimate, and gravity slowly pulls it upright.

        Ṙ = R [ω − bias + (f / g) × up / τ]×

    Here ω is the measured rate, f the measured force, and `up` the last row of R. If a reading has
    an orientation, its roll and pitch take the filter's place.

    `heading` starts at 0 and never wraps. It comes from the gyro alone, since an IMU's own yaw may
    grow clockwise, leap, drift with an offset that its driver never learnt, or follow a servo's
    magnet.
    """

    def __init__(self) -> None:
        self.rotation = np.eye(3)
        self.rate = np.zeros(3)  # rad/s, without the bias
        self.heading = 0.0  # rad
        self.bias = GyroBias()
        self._rest = RestDetector()
        self._has_begun = False
        self._lean_time = _FIRST_LEAN_TIME  # τ, in s
        self._lost = 0.0  # s for which the readings have disagreed with the estimate

    @property
    def up(self) -> Array:
        """The way up, in the body's axes."""
        return np.asarray(self.rotation[2])

    def update(self, reading: ImuReading, dt: float, is_still: bool = False) -> None:
        """Take a reading, `dt` s after the last. `is_still` says that the legs do not move."""
        self.rate = reading.rate - self.bias.value
        if not self._has_begun or self._has_lost_track(reading, dt):
            self._set_lean(reading.up)
            self._lean_time = _FIRST_LEAN_TIME
        elif reading.orientation is None:
            self._lean_time = min(self._lean_time + dt / 2, _LEAN_TIME)
            pull = _cross(reading.up, self.up)
            self._turn((self.rate + pull / self._lean_time) * dt)
        else:
            self._turn(self.rate * dt)
            if angle_between(reading.up, self.up) <= _LOST_ANGLE:  # or it is a wild reading
                self._set_lean(reading.up)
        self._has_begun = True
        if is_still:
            self._learn_the_bias(reading, dt)
        else:
            self._rest.start_over()

    def change_axes(self, gyro_signs: Array, turn: Array) -> None:
        """Keep the estimate valid when the readings get a new correction.

        From now on, their rates are multiplied by `gyro_signs`, of shape (3,), and they are then
        rotated by the 3 × 3 matrix `turn`.
        """
        self.bias.value = turn @ (gyro_signs * self.bias.value)
        self._set_lean(turn @ self.up)
        self._rest.start_over()

    def _turn(self, turn: Array) -> None:
        roll, pitch, yaw = to_angles(self.rotation @ from_vector(turn))
        self.heading += wrap(yaw - self.heading)
        self.rotation = from_angles(roll, pitch, self.heading)

    def _set_lean(self, up: Array) -> None:
        self.rotation = from_angles(*lean_of(up), self.heading)

    def _learn_the_bias(self, reading: ImuReading, dt: float) -> None:
        rest = self._rest.add(reading.rate, GRAVITY * reading.up, dt)
        if rest is not None and self.bias.learn(rest):
            self._set_lean(rest.force)  # the wrong bias has dragged the estimate away

    def _has_lost_track(self, reading: ImuReading, dt: float) -> bool:
        """Return whether the way up keeps disagreeing with the estimate, as after a hard fall."""
        turns_slowly = math.hypot(*self.rate.tolist()) < _STEADY_RATE
        feels_only_gravity = abs(math.hypot(*reading.force.tolist()) - GRAVITY) < _STEADY_FORCE
        shows_the_way_up = reading.orientation is not None or (turns_slowly and feels_only_gravity)
        disagrees = shows_the_way_up and angle_between(reading.up, self.up) > _LOST_ANGLE
        self._lost = self._lost + dt if disagrees else 0.0
        if self._lost < _LOST_TIME:
            return False
        self._lost = 0.0
        return True


def _cross(a: Array, b: Array) -> Array:
    """Return a × b. For one pair of vectors, `np.cross` is many times slower."""
    ax, ay, az = a.tolist()
    bx, by, bz = b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
