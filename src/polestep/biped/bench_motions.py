"""The bench motions, sway, squat and foot, which fade in and out of the standing pose."""

import math

import numpy as np
from numpy.typing import ArrayLike

from polestep.biped.legs.robot import Feet, Robot, Sole
from polestep.biped.settings import MotionSettings
from polestep.numerics.arrays import Array

_LAG = 0.07  # s
_FADE_SPEED = 0.05  # m/s
_TEARDROP = 4 / (3 * math.sqrt(3))  # scales sin φ (1 − cos φ) to ±1


class Smooth:
    """Follows a target along a straight line, at a bounded speed, with continuous acceleration.

    It is a ramp and then three lags. So it only ever averages its targets, and never overshoots.
    """

    def __init__(self, start: ArrayLike, speed: float, dt: float) -> None:
        self._stages = np.tile(np.asarray(start, dtype=float), (4, 1))
        self._stride, self._share = speed * dt, 1 - math.exp(-dt / _LAG)
        self._near = speed * 1e-3

    @property
    def value(self) -> Array:
        """Where it is."""
        return np.asarray(self._stages[-1])

    def at(self, target: ArrayLike) -> bool:
        """Return whether it rests on the target."""
        return bool((self._stages == target).all())

    def step(self, target: ArrayLike) -> Array:
        """Advance by one period."""
        stages = self._stages
        if np.abs(stages - target).max() < self._near:
            stages[:] = target
        else:
            gap = target - stages[0]
            stages[0] += gap * self._stride / max(np.abs(gap).max(), self._stride)
            for k in (1, 2, 3):
                stages[k] += self._share * (stages[k - 1] - stages[k])
        return self.value


def fade_time(settings: MotionSettings) -> float:
    """Return a time within which any bench motion has reached its full size."""
    foot = settings.weight_shift + max(settings.foot_reach, settings.foot_lift)
    return max(settings.sway_amplitude, settings.squat_depth, foot) / _FADE_SPEED + 20 * _LAG


class Bench:
    """Plays the motion that each step's settings name. Any of them may change at any time."""

    def __init__(self, settings: MotionSettings) -> None:
        self._standing = Robot(settings).standing(settings.crouch)
        self._dt = 1 / settings.rate
        self.reset()

    def reset(self) -> None:
        """Stand."""
        self._body = Smooth((0, 0, 0), _FADE_SPEED, self._dt)  # sway, squat, weight shift
        self._foot = Smooth((0, 0), _FADE_SPEED, self._dt)  # reach, lift
        self._phase = 0.0

    @property
    def moving(self) -> bool:
        """Whether any motion has yet to fade out."""
        return not (self._body.at(0) and self._foot.at(0))

    def step(self, motion: str, settings: MotionSettings) -> Feet:
        """Return the next foot targets. Any other name than the three fades out."""
        self._phase = (self._phase + math.tau * self._dt / settings.period) % math.tau
        # The right foot leaves the floor after the weight has left it, and is back before it.
        shifted = (0.0, 0.0, settings.weight_shift)
        body = {
            "sway": (settings.sway_amplitude, 0.0, 0.0),
            "squat": (0.0, settings.squat_depth, 0.0),
        }.get(motion, (0.0, 0.0, 0.0))
        if motion == "foot" or not self._foot.at(0):
            body = shifted
        lifted = motion == "foot" and np.abs(self._body.value - shifted).max() < 0.002
        sway, squat, shift = self._body.step(body).tolist()
        reach, lift = self._foot.step(
            (settings.foot_reach, settings.foot_lift) if lifted else (0.0, 0.0)
        ).tolist()

        wave, dip = math.sin(self._phase), (1 - math.cos(self._phase)) / 2
        left, right = self._standing
        y, z = shift + sway * wave, left.z + squat * dip
        swung = reach * 2 * _TEARDROP * wave * dip  # a teardrop, so that it meets the floor at rest
        return Sole(0.0, left.y - y, z), Sole(swung, right.y - y, z + lift * dip)
