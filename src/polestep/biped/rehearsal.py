"""Play a motion on the model alone, and see what it asks of the legs.

Balance is judged by the zero-moment point of all the masses, which must stay over the soles that
are on the floor. The servos are taken to follow exactly.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from polestep.biped.gait import Velocity, Walker
from polestep.biped.joints import JOINTS
from polestep.biped.leg import Unreachable
from polestep.biped.motions import Bench
from polestep.biped.robot import GRAVITY, Feet, Robot
from polestep.biped.settings import MotionSettings

_ON_FLOOR = 2e-4  # m


@dataclass(frozen=True)
class Worst:
    """The worst value of a figure: when it comes, and for which joint or on which feet."""

    value: float
    time: float
    where: str


def bench_script(settings: MotionSettings, motion: str) -> Iterator[Feet]:
    """Yield the foot targets of a bench motion: it fades in, runs a full cycle and fades out."""
    bench = Bench(settings)
    for _ in range(round((4 + settings.period) * settings.rate)):
        yield bench.step(motion, settings)
    while bench.moving:
        yield bench.step("stand", settings)


def walk_script(settings: MotionSettings, velocity: Velocity) -> Iterator[Feet]:
    """Yield the foot targets of five steps at a velocity, five at its opposite, and the stop."""
    walker = Walker(settings)
    for sign in (1, -1):
        for _ in range(round(5 * settings.gait.step_time * settings.rate)):
            yield walker.step((sign * velocity[0], sign * velocity[1]))
    while walker.walking:
        yield walker.step(None)


class Rehearsal:
    """One script's joint angles. If a target is refused, `fault` says why and `end` when."""

    def __init__(self, settings: MotionSettings, script: Iterable[Feet]) -> None:
        self._robot, self._rate = Robot(settings), settings.rate
        standing = self._robot.standing(settings.crouch)
        self._feet, self._angles = [standing] * 2, [self._robot.ik(standing)] * 2
        self.fault = ""
        for feet in script:
            try:
                self._angles.append(self._robot.ik(feet))
            except Unreachable as error:
                self.fault = str(error)
                break
            self._feet.append(feet)
        self.end = self._time(len(self._feet))

    def limit_margin(self) -> Worst:
        """Return the closest approach to a joint limit, in rad."""
        low, high = np.transpose(self._robot.limits)
        margins = np.minimum(self._angles - low, high - self._angles)
        tick, joint = divmod(int(margins.argmin()), len(JOINTS))
        return Worst(float(margins.min()), self._time(tick), JOINTS[joint])

    def speed(self) -> Worst:
        """Return the highest joint speed, in rad/s."""
        speeds = np.abs(np.diff(self._angles, axis=0)) * self._rate
        tick, joint = divmod(int(speeds.argmax()), len(JOINTS))
        return Worst(float(speeds.max()), self._time(tick + 1), JOINTS[joint])

    def balance(self) -> Worst:
        """Return the least distance of the ZMP inside the support polygon, in m."""
        feet = np.array([*self._feet, self._feet[-1]])
        heights = feet[..., 2] - feet[..., 2].min(axis=1, keepdims=True)
        # From one tick to the next the base moves against the foot that stays lower.
        stance = (heights[1:] + heights[:-1]).argmin(axis=1)
        moves = np.diff(feet, axis=0)[np.arange(len(stance)), stance]
        base = -np.cumsum([feet[0].mean(axis=0), *moves], axis=0)[:, None]
        points = base + [self._robot.mass_points(q) for q in (*self._angles, self._angles[-1])]
        accelerations = np.diff(points, 2, axis=0) * self._rate**2 + (0, 0, GRAVITY)
        forces, points = self._robot.masses[:, None] * accelerations, points[1:-1]
        moments = points[..., :2] * forces[..., 2:] - points[..., 2:] * forces[..., :2]
        zmps = moments.sum(axis=1) / np.maximum(forces[..., 2:].sum(axis=1), 1e-9)

        def at(tick: int) -> Worst:
            down = heights[tick] < _ON_FLOOR
            corners = np.array(
                self._robot.support_polygon((feet[tick] + base[tick])[down].tolist())
            )
            (ex, ey), (px, py) = (np.roll(corners, -1, 0) - corners).T, (zmps[tick - 1] - corners).T
            where = "both feet" if down.all() else f"the {'left' if down[0] else 'right'} foot"
            inside = (ex * py - ey * px) / np.hypot(ex, ey)
            return Worst(float(inside.min()), self._time(tick), where)

        return min(map(at, range(1, len(self._feet))), key=lambda worst: worst.value)

    def _time(self, tick: int) -> float:
        return max(tick - 1, 0) / self._rate


def fastest(passes: Callable[[float], bool], ceiling: float) -> float | None:
    """Return the highest speed up to `ceiling` that passes, to 1 mm/s, or None if 0 fails."""
    if passes(ceiling):
        return ceiling
    if not passes(0.0):
        return None
    low, high = 0, round(ceiling * 1000)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(middle / 1000) else (low, middle)
    return low / 1000
