"""Play a motion on the model alone, and see what it asks of the legs.

Balance is judged by the zero-moment point of all the masses, which must stay over the soles that
are on the floor. The servos are taken to follow exactly.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.biped.bench_motions import Bench, fade_time
from polestep.biped.legs.joints import JOINTS, LEG_JOINTS
from polestep.biped.legs.leg import Unreachable
from polestep.biped.legs.robot import GRAVITY, Feet, Robot
from polestep.biped.settings import MotionSettings
from polestep.biped.walking.gait import Velocity, Walker
from polestep.numerics.arrays import Array

_ON_FLOOR = 2e-4  # m
_AXES = [0 if joint.endswith("roll") else 1 for joint in LEG_JOINTS]  # x for a roll, y for a pitch


@dataclass(frozen=True)
class Worst:
    """The worst value of a figure: when it comes, and for which joint or on which feet."""

    value: float
    time: float
    where: str


def bench_script(settings: MotionSettings, motion: str) -> Iterator[Feet]:
    """Yield the foot targets of a bench motion: it fades in, runs a full cycle and fades out."""
    bench = Bench(settings)
    for _ in range(round((fade_time(settings) + settings.period) * settings.rate)):
        yield bench.step(motion, settings)
    while bench.moving:
        yield bench.step("stand", settings)


def walk_script(
    settings: MotionSettings, velocity: Velocity, lift_scale: float = 1.0
) -> Iterator[Feet]:
    """Yield the foot targets of five steps at a velocity, five at its opposite, and the stop."""
    walker = Walker(settings)
    for sign in (1, -1):
        for _ in range(round(5 * settings.gait.step_time * settings.rate)):
            yield walker.step(Velocity(*(sign * speed for speed in velocity)), lift_scale)
    while walker.walking:
        yield walker.step(None)


def march_script(settings: MotionSettings) -> Iterator[Feet]:
    """Yield the foot targets of ten steps on the spot, and the stop."""
    return walk_script(settings, Velocity(), settings.march_scale)


class Rehearsal:
    """One script's joint angles. If a target is refused, `fault` says why and `end` when."""

    def __init__(self, settings: MotionSettings, script: Iterable[Feet]) -> None:
        self._robot, self._rate = Robot(settings), settings.rate
        standing = self._robot.standing(settings.crouch)
        self._feet, self._angles = [standing], [self._robot.ik(standing)]
        self.fault = ""
        for feet in script:
            try:
                self._angles.append(self._robot.ik(feet))
            except Unreachable as error:
                self.fault = str(error)
                break
            self._feet.append(feet)
        self.end = len(self._feet) / self._rate

    def limit_margin(self) -> Worst:
        """Return the closest approach to a joint limit, in rad."""
        low, high = np.transpose([self._robot.limits[name] for name in self._robot.joints])
        return self._worst(np.minimum(self._angles - low, high - self._angles), np.argmin)

    def speed(self) -> Worst:
        """Return the highest joint speed, in rad/s."""
        steps = np.diff([self._angles[0], *self._angles], axis=0)
        return self._worst(np.abs(steps) * self._rate, np.argmax)

    def balance(self) -> Worst:
        """Return the least distance of the ZMP inside the support polygon, in m."""
        points, _, zmps = self._dynamics

        def at(tick: int) -> Worst:
            soles = points[tick, :, -1]
            down = soles[:, 2] < _ON_FLOOR
            corners = np.array(self._robot.support_polygon(soles[down].tolist()))
            (ex, ey), (px, py) = (np.roll(corners, -1, 0) - corners).T, (zmps[tick] - corners).T
            where = "both feet" if down.all() else f"the {'left' if down[0] else 'right'} foot"
            inside = (ex * py - ey * px) / np.hypot(ex, ey)
            return Worst(float(inside.min()), tick / self._rate, where)

        return min(map(at, range(len(zmps))), key=lambda worst: worst.value)

    def torque(self) -> Worst:
        """Return the highest torque that the floor's push puts on a joint, in N·m.

        The weight of the parts below the joint is not taken off, so it errs on the high side.
        """
        points, forces, zmps = self._dynamics
        soles = points[:, :, -1]
        # On both feet, the load is shared by the lever rule.
        left = np.clip((zmps[:, 1] - soles[:, 1, 1]) / (soles[:, 0, 1] - soles[:, 1, 1]), 0, 1)
        left = np.where(soles[:, 1, 2] < _ON_FLOOR, left * (soles[:, 0, 2] < _ON_FLOOR), 1)
        shares = np.transpose([left, 1 - left])[..., None]
        presses = soles.copy()
        presses[..., :2] += (zmps - (shares * soles).sum(axis=1)[:, :2])[:, None]
        levers = presses[:, :, None] - points[:, :, :-1]
        moments = np.cross(levers, (shares * forces[:, None])[:, :, None])
        about_axes = moments[:, :, range(len(LEG_JOINTS)), _AXES]
        return self._worst(np.abs(about_axes).reshape(-1, len(JOINTS)), np.argmax)

    @functools.cached_property
    def _dynamics(self) -> tuple[Array, Array, Array]:
        """For each tick, over the floor: each leg's joints and sole, the floor's force, the ZMP."""
        feet = np.array(self._feet)[..., :3]
        # From one tick to the next the base moves against the foot that stays lower.
        stance = (feet[1:, :, 2] + feet[:-1, :, 2]).argmin(axis=1)
        moves = np.diff(feet, axis=0)[np.arange(len(stance)), stance]
        base = -np.cumsum([feet[0].mean(axis=0), *moves], axis=0)
        points = base[:, None] + [self._robot.mass_points(angles) for angles in self._angles]
        accelerations = np.diff([points[0], *points, points[-1]], 2, axis=0) * self._rate**2
        forces = self._robot.masses[:, None] * (accelerations + np.array([0, 0, GRAVITY]))
        moments = points[..., :2] * forces[..., 2:] - points[..., 2:] * forces[..., :2]
        force = forces.sum(axis=1)
        zmps = moments.sum(axis=1) / np.maximum(force[:, 2:], 1e-9)
        in_a_leg = len(LEG_JOINTS) + 1
        return points[:, 1 : 1 + 2 * in_a_leg].reshape(len(points), 2, in_a_leg, 3), force, zmps

    def _worst(self, figures: Array, pick: Callable[[Array], Any]) -> Worst:
        tick, joint = divmod(int(pick(figures)), figures.shape[1])
        return Worst(float(figures[tick, joint]), tick / self._rate, self._robot.joints[joint])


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
