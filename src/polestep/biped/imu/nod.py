"""Check an IMU by a nod: the body leans forward, then to the side, and then twists to the left.

Gravity cannot show an IMU that is turned about the vertical, and feedback from that one would push
the wrong way. But with the feet flat on the floor, the joints tell how the body leans. So fit

    what the IMU saw = G lean(t − delay) + h twist(t − delay) + offset + drift × t

where `lean` is the joints' roll and pitch. G should be the identity. How far the body twists
depends on the floor, so only the sign of h counts: it shows which way round the gyro's z is.
The floor is taken to be level, so a lean that the IMU shows all along is that of a crooked board.
"""

import math
from typing import NamedTuple

import numpy as np

from polestep.biped.imu.attitude import ImuReading
from polestep.biped.legs.robot import Feet, Sole
from polestep.biped.legs.rotations import from_angles, lean_of, to_angles
from polestep.numerics.arrays import Array, Pair, wrap

_DEPTH = math.radians(5)
_SHEAR = 0.25  # of the hips' width, by which the feet part lengthwise if there is no hip yaw
_SHEAR_BACK = 0.35  # of that, the other way, so that feet that slip end as they began
_MOVE_TIME, _PAUSE = 0.6, 0.15  # s for each of the three moves, and for the legs to come to rest
_LONGEST_WAIT = 3.0  # s for the rest in which the gyro's offset is learnt

_UNFELT_GAIN, _DEGREES_GAIN = 0.15, 10.0
_LEAST_GAIN, _MOST_GAIN = 0.7, 1.5  # a gyro that is set to the wrong range has 0.5 or 2
_LEAST_PULL = 0.2  # of gravity's gain, which the nod's own acceleration blurs
_LEAST_TWIST = math.radians(0.5)
_MOST_TURN = math.radians(25)
_MOST_DELAY = 0.06  # s
_LEAST_RATE = 40.0  # Hz
_DELAYS = [step / 100 for step in range(-4, 31)]  # s, of which the fit takes the best


class NodResult(NamedTuple):
    """What is wrong with the IMU, or if nothing is, how its readings are to be corrected."""

    problem: str = ""
    certain: bool = True  # or it is worth a retry
    shows_falls: bool = False  # in spite of the problem, since its readings themselves are sound
    is_z_reversed: bool = False
    crookedness: Pair = (0.0, 0.0)  # the board's roll and pitch on the body, in rad


class _NodFit(NamedTuple):
    """How the IMU's readings followed the body."""

    gyro: Array  # G of the gyro's integral, 2 × 2
    gravity: Array  # G of the measured way up, 2 × 2
    delay: float  # s
    twist: float  # h of the integral of the gyro's z, in rad
    twist_misfit: float  # the root mean square of what the fit leaves of that integral, in rad
    crookedness: Pair  # rad


class Nod:
    """One nod. Call `step` each period and `watch` for each reading, until it `is_over`."""

    def __init__(self, standing: Feet, dt: float, has_hip_yaw: bool) -> None:
        self._standing = standing
        self._dt = dt
        self._has_hip_yaw = has_hip_yaw
        self._waited = 0.0  # s
        self._time = 0.0  # s since it began to move
        self._twist = 0.0  # as a share of the whole twist
        self._moves: list[tuple[float, float, float, float]] = []  # time, roll, pitch and twist
        self._readings: list[tuple[float, ImuReading]] = []

    @property
    def is_waiting(self) -> bool:
        """Whether the robot still stands, for the gyro's offset to be learnt."""
        return self._time == 0

    @property
    def is_over(self) -> bool:
        """Whether the robot stands again, or has waited in vain."""
        return self._time >= 3 * _MOVE_TIME + _PAUSE or self._waited >= _LONGEST_WAIT

    def step(self, knows_the_offset: bool) -> Feet:
        """Return the next foot targets. The body turns about the hips, so its mass hardly moves."""
        if not knows_the_offset:
            self._waited += self._dt
            return self._standing
        self._time += self._dt
        move, phase = divmod(self._time / _MOVE_TIME, 1)
        there_and_back = math.sin(math.pi * phase) ** 2
        if move == 0:
            return self._with_the_body_at(pitch=_DEPTH * there_and_back)
        if move == 1:
            return self._with_the_body_at(roll=_DEPTH * there_and_back)
        if move > 2:
            self._twist = 0.0
            return self._standing
        if self._has_hip_yaw:
            self._twist = there_and_back
            return self._with_the_body_at(yaw=_DEPTH * self._twist)
        return self._sheared(phase)

    def measure(self, now: float, floor_normal: Array) -> None:
        """Take the way up in `base_link`, as the joints have it."""
        if not self.is_waiting:
            self._moves.append((now, *lean_of(floor_normal), self._twist))

    def watch(self, now: float, reading: ImuReading) -> None:
        """Take a reading, in the axes that it is supposed to have."""
        if not self.is_waiting:
            self._readings.append((now, reading))

    def result(self, mounting: Array) -> NodResult:
        """Judge the IMU. `mounting` is how it was supposed to sit."""
        if self.is_waiting:
            return _try_again("it never came to rest; stand the robot on the floor, and let go")
        rate = len(self._readings) / self._time
        if rate < _LEAST_RATE:
            return _try_again(f"it gave {rate:.0f} readings a second; set it to 100")
        joint_rate, gait_rate = len(self._moves) / self._time, 1 / self._dt
        if joint_rate < gait_rate / 2:
            return _try_again(
                f"it could not be checked, since joint_states came at only {joint_rate:.0f} Hz; "
                "close other programs, or look at the bridge's rate"
            )
        return _judge(self._fit(), mounting)

    def _with_the_body_at(self, roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Feet:
        to_body = from_angles(roll, pitch, yaw).T
        places = ((to_body @ sole[:3]).tolist() for sole in self._standing)
        left, right = (Sole(x, y, z, -roll, -pitch, -yaw) for x, y, z in places)
        return left, right

    def _sheared(self, phase: float) -> Feet:
        """Push the left foot forward and the right one back, as a turn by sliding does."""
        if phase < 2 / 3:
            self._twist = math.sin(1.5 * math.pi * phase) ** 2
        else:
            self._twist = -_SHEAR_BACK * math.sin(3 * math.pi * phase) ** 2
        left, right = self._standing
        shear = _SHEAR * (left.y - right.y) * self._twist
        return left._replace(x=shear / 2), right._replace(x=-shear / 2)

    def _fit(self) -> _NodFit:
        times, *moves = np.transpose(self._moves)
        readings = [reading for _, reading in self._readings]
        # Readings come evenly, though they may arrive in bunches.
        even = np.linspace(self._readings[0][0], self._readings[-1][0], len(readings))
        turned = np.cumsum([reading.rate for reading in readings], axis=0) * (even[1] - even[0])
        leans = np.array([lean_of(reading.up) for reading in readings])
        usual = np.median(leans, axis=0)
        leans = np.clip(leans, usual - 3 * _DEPTH, usual + 3 * _DEPTH)  # tames a wild reading

        def causes_for(delay: float) -> Array:
            """Return the columns roll, pitch, twist, 1 and t."""
            late = [np.interp(even - delay, times, move) for move in moves]
            return np.column_stack([*late, np.ones(len(even)), even - even[0]])

        def misfit_for(delay: float) -> float:
            _, misfit = _least_squares(causes_for(delay), turned[:, :2])
            return float(np.sum(misfit**2))

        delay = min(_DELAYS, key=misfit_for)
        causes = causes_for(delay)
        gyro, misfit = _least_squares(causes, turned)
        gravity, _ = _least_squares(causes, leans)
        roll, pitch = np.mean(leans - causes[:, :2], axis=0).tolist()
        return _NodFit(
            gyro=gyro[:2, :2],
            gravity=gravity[:, :2],
            delay=delay,
            twist=float(gyro[2, 2]),
            twist_misfit=float(misfit[2]),
            crookedness=(roll, pitch),
        )


def _least_squares(causes: Array, effects: Array) -> tuple[Array, Array]:
    """Return a row of gains for each column of `effects`, and the r.m.s. of what is left of it."""
    gains = np.linalg.lstsq(causes, effects, rcond=None)[0]
    misfit = np.sqrt(np.mean((causes @ gains - effects) ** 2, axis=0))
    return np.asarray(gains.T, dtype=float), misfit


def _judge(fit: _NodFit, mounting: Array) -> NodResult:
    gyro = fit.gyro
    # The play in the gears adds a lean that the joints do not see, so the lesser gain is the truer.
    gain, greater_gain = sorted(np.linalg.norm(gyro, axis=0).tolist())
    if gain > _DEGREES_GAIN:
        return NodResult(f"it felt the nod {gain:.0f} times over; its driver must give rad/s")
    if gain < _UNFELT_GAIN:
        return NodResult("it did not feel the nod; stand the robot on the floor", certain=False)
    if not _LEAST_GAIN <= gain <= _MOST_GAIN or greater_gain > 2 * gain:
        return NodResult(
            f"it felt {gain:.1f} to {greater_gain:.1f} times the nod; if the robot stood freely, "
            "check that the driver gives rad/s for the range that the gyro is set to",
            certain=False,
        )
    turn = math.atan2(gyro[0, 1] - gyro[1, 0], gyro[0, 0] + gyro[1, 1])
    if np.linalg.det(gyro) > 0 and abs(turn) > _MOST_TURN:
        return NodResult(_turned(turn, mounting), shows_falls=True)
    if np.linalg.det(gyro) <= 0 or np.diag(fit.gravity).min() < _LEAST_PULL:
        return NodResult("one of its axes has the wrong sign; its driver must follow REP-145")
    if fit.delay > _MOST_DELAY:
        return _try_again(f"it is {fit.delay * 1000:.0f} ms late; shorten its filter")
    if abs(fit.twist) < max(_LEAST_TWIST, 2 * fit.twist_misfit):
        return _try_again("it did not feel the body twist; let the robot stand on a smooth floor")
    return NodResult(is_z_reversed=fit.twist < 0, crookedness=fit.crookedness)


def _try_again(problem: str) -> NodResult:
    """Return the result of a nod that could not pass the IMU, but found no wrong reading."""
    return NodResult(problem, certain=False, shows_falls=True)


def _turned(turn: float, mounting: Array) -> str:
    """Name the mounting that would be right, to the nearest eighth of a turn."""
    turn = round(turn / (math.pi / 4)) * math.pi / 4
    angles = to_angles(from_angles(yaw=turn) @ mounting)
    advice = ", ".join(f"{round(angle, 4) + 0.0:g}" for angle in angles)
    degrees = abs(math.degrees(wrap(turn)))
    return f"it is turned by about {degrees:.0f}°; set imu.mounting to [{advice}]"
