"""Decide whether an IMU's readings can be believed, and say why not. Time is an argument."""

import math

import numpy as np

from polestep.biped.imu import Attitude, ImuReading
from polestep.biped.robot import GRAVITY
from polestep.biped.rotations import from_angles
from polestep.biped.settings import OdometrySettings
from polestep.numerics.arrays import clip

STALE_AFTER = 0.1  # s
UPRIGHT_WITHIN = math.radians(30)

_MOST_RATE, _MOST_FORCE = 40.0, 300.0  # rad/s and m/s², which no IMU of this kind can measure
_GRAVITY_WITHIN = 2.5  # m/s²
_STEADY_AFTER = 0.5  # s of good readings


class ImuMonitor:
    """Passes good readings on to `attitude`, in the axes of `base_link`.

    An IMU that has never shown the body upright may as well be mounted wrongly, so it is not used.
    """

    def __init__(self, settings: OdometrySettings) -> None:
        self.attitude, self.mounting = Attitude(), from_angles(*settings.imu.mounting)
        self._is_wanted, self._has_been_upright = settings.use_imu, False
        self.reading: ImuReading | None = None  # the last good one
        self._heard = self._changed = self._steady_since = -math.inf
        self._fault = ""

    @property
    def is_upright(self) -> bool:
        """Whether the body was upright at the last reading."""
        return bool(self.attitude.up[2] > math.cos(UPRIGHT_WITHIN))

    def take(self, now: float, reading: ImuReading, is_still: bool = False) -> None:
        """Take a reading in the IMU's own axes. `is_still` says that the legs do not move."""
        if not self._is_wanted:
            return
        self._fault = _fault_in(reading)
        if self._fault:
            return
        last, reading = self.reading, reading.in_axes(self.mounting)
        dt = reading.time - last.time if last else 0.0
        if not 0 < dt <= STALE_AFTER:  # no stamps, or a gap
            dt = clip(now - self._heard, 0.0, STALE_AFTER) if last else 0.0
        self.reading, self._heard = reading, now
        if last and _are_the_same(reading, last):  # a sensor that hangs does not go on turning
            reading = reading._replace(rate=np.zeros(3))
        else:
            if now - self._changed > STALE_AFTER:
                self._steady_since = now
            self._changed = now
        self.attitude.update(reading, dt, is_still)
        self._has_been_upright |= self.is_upright and self._feels_gravity()

    def is_usable(self, now: float) -> bool:
        """Say whether `attitude` tells how the body lies."""
        return self._has_been_upright and now - self._heard <= STALE_AFTER

    def is_steady(self, now: float) -> bool:
        """Say whether it has been live for long enough to balance by."""
        is_live = now - self._changed <= STALE_AFTER
        return self.is_usable(now) and is_live and now - self._steady_since >= _STEADY_AFTER

    def problem(self, now: float) -> str:
        """Return what is wrong with the IMU, or nothing. To have none at all is no problem."""
        if now - self._heard > STALE_AFTER:
            return self._fault or ("it has gone silent; check its driver" if self.reading else "")
        if self.reading and not self._has_been_upright:
            if not self._feels_gravity():
                force = math.hypot(*self.reading.force)
                return f"it reads {force:.1f} for gravity, and not 9.8; its driver must give m/s²"
            tilt = math.degrees(math.acos(clip(self.attitude.up[2], -1.0, 1.0)))
            return (
                f"it shows the body {tilt:.0f}° from upright; stand the robot up, or if it stands, "
                "correct imu.mounting"
            )
        if now - self._changed > STALE_AFTER:
            return "it repeats one reading; check its wiring"
        return ""

    def _feels_gravity(self) -> bool:
        if self.reading is None or self.reading.orientation is not None:
            return True
        return abs(math.hypot(*self.reading.force) - GRAVITY) < _GRAVITY_WITHIN


def _fault_in(reading: ImuReading) -> str:
    rate, force = math.hypot(*reading.rate), math.hypot(*reading.force)
    orientation = 0.0 if reading.orientation is None else float(reading.orientation.sum())
    if not math.isfinite(rate + force + orientation):
        return "it gives NaN or infinity; check its driver"
    if rate > _MOST_RATE or force > _MOST_FORCE:
        return f"it gives {rate:.3g} rad/s and {force:.3g} m/s²; check its driver's units"
    return ""


def _are_the_same(a: ImuReading, b: ImuReading) -> bool:
    return np.array_equal(a.rate, b.rate) and np.array_equal(a.force, b.force)
