"""Check an IMU's mounting by a nod: the body leans forward and back, and then to the side.

Gravity cannot show an IMU that is turned about the vertical, and feedback from that one would push
the wrong way. But with the feet flat on the floor, the joints tell how the body leans. So fit

    what the IMU saw = G lean(t − delay) + offset + drift × t

where `lean` is the joints' roll and pitch. G should be the identity.
"""

import math
from typing import NamedTuple

import numpy as np

from polestep.biped.imu import ImuReading
from polestep.biped.robot import Feet, Sole
from polestep.biped.rotations import from_angles, lean_of, to_angles
from polestep.numerics.arrays import Array, wrap

_DEPTH = math.radians(5)
_LEAN_TIME, _PAUSE = 0.6, 0.15  # s for each of the two leans, and for the legs to come to rest
_LEAST_GAIN, _MOST_GAIN = 0.5, 1.7
_LEAST_PULL = 0.2  # of gravity's gain, which the nod's own acceleration blurs
_MOST_TURN = math.radians(25)
_MOST_DELAY = 0.06  # s
_LEAST_RATE = 40.0  # Hz
_DELAYS = [step / 100 for step in range(-4, 31)]  # s, of which the fit takes the best


class NodResult(NamedTuple):
    """What is wrong with the IMU, if anything. A result that is not `certain` is worth a retry."""

    problem: str = ""
    certain: bool = True


class Nod:
    """One nod. Call `step` each period and `watch` for each reading, until it `is_over`."""

    def __init__(self, standing: Feet, dt: float) -> None:
        self._standing, self._dt, self._time = standing, dt, 0.0
        self._leans: list[tuple[float, float, float]] = []  # time, roll and pitch, by the joints
        self._readings: list[tuple[float, ImuReading]] = []

    @property
    def is_over(self) -> bool:
        """Whether the robot stands again."""
        return self._time >= 2 * _LEAN_TIME + _PAUSE

    def step(self) -> Feet:
        """Return the next foot targets. The body turns about the hips, so its mass hardly moves."""
        self._time += self._dt
        lean, phase = divmod(self._time / _LEAN_TIME, 1)
        angle = _DEPTH * math.sin(math.pi * phase) ** 2
        roll, pitch = angle * (lean == 1), angle * (lean == 0)
        to_body = from_angles(roll, pitch).T
        places = ((to_body @ sole[:3]).tolist() for sole in self._standing)
        left, right = (Sole(x, y, z, -roll, -pitch) for x, y, z in places)
        return left, right

    def measure(self, now: float, floor_normal: Array) -> None:
        """Take the way up in `base_link`, as the joints have it."""
        self._leans.append((now, *lean_of(floor_normal)))

    def watch(self, now: float, reading: ImuReading) -> None:
        """Take a reading, in the axes that it is supposed to have."""
        self._readings.append((now, reading))

    def result(self, mounting: Array) -> NodResult:
        """Judge the IMU. `mounting` is how it was supposed to sit."""
        rate = len(self._readings) / self._time
        if rate < _LEAST_RATE:
            return NodResult(f"it gave {rate:.0f} readings a second; set it to 100", False)
        joint_rate, gait_rate = len(self._leans) / self._time, 1 / self._dt
        if joint_rate < gait_rate / 2:
            return NodResult(
                f"it could not be checked, since joint_states came at only {joint_rate:.0f} Hz; "
                "close other programs, or look at the bridge's rate",
                False,
            )
        gyro, delay, gravity = self._fit()
        sizes = np.linalg.norm(gyro, axis=0)
        if sizes.min() < _LEAST_GAIN:
            return NodResult("it did not feel the nod; stand the robot on the floor", False)
        if sizes.max() > _MOST_GAIN:
            return NodResult(
                f"it felt the nod {sizes.max():.1f} times over; is it in rad/s?", False
            )
        turn = math.atan2(gyro[0, 1] - gyro[1, 0], gyro[0, 0] + gyro[1, 1])
        if np.linalg.det(gyro) > 0 and abs(turn) > _MOST_TURN:
            return NodResult(_turned(turn, mounting))
        if np.linalg.det(gyro) <= 0 or np.diag(gravity).min() < _LEAST_PULL:
            return NodResult("one of its axes has the wrong sign; its driver must follow REP-145")
        if delay > _MOST_DELAY:
            return NodResult(f"it is {delay * 1000:.0f} ms late; shorten its filter", False)
        return NodResult()

    def _fit(self) -> tuple[Array, float, Array]:
        """Return G and the delay for the gyro's integral, and G for the measured way up."""
        times, *lean = np.transpose(self._leans)
        arrivals = np.array([now for now, _ in self._readings])
        readings = [reading for _, reading in self._readings]
        # Readings come evenly, though they may arrive in bunches.
        even = np.linspace(arrivals[0], arrivals[-1], len(arrivals))
        turned = np.cumsum([reading.rate[:2] for reading in readings], axis=0) * (even[1] - even[0])
        ups = [r.force if r.orientation is None else r.orientation[2] for r in readings]
        seen = np.column_stack([turned, [lean_of(up) for up in ups]])

        def fit_for(delay: float) -> tuple[float, Array]:
            leans = [np.interp(even - delay, times, angle) for angle in lean]
            causes = np.column_stack([*leans, np.ones(len(even)), even - even[0]])
            fit = np.linalg.lstsq(causes, seen, rcond=None)[0]
            return float(np.sum((causes @ fit - seen)[:, :2] ** 2)), fit.T

        delay = min(_DELAYS, key=lambda delay: fit_for(delay)[0])
        _, fit = fit_for(delay)
        return fit[:2, :2], delay, fit[2:, :2]


def _turned(turn: float, mounting: Array) -> str:
    """Name the mounting that would be right, to the nearest eighth of a turn."""
    turn = round(turn / (math.pi / 4)) * math.pi / 4
    angles = to_angles(from_angles(yaw=turn) @ mounting)
    advice = ", ".join(f"{round(angle, 4) + 0.0:g}" for angle in angles)
    degrees = abs(math.degrees(wrap(turn)))
    return f"it is turned by about {degrees:.0f}°; set imu.mounting to [{advice}]"
