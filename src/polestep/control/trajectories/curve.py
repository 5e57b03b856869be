"""One joint's motion through given points, by Hermite interpolation."""

import bisect
import math
from typing import NamedTuple, TypeVar

import numpy as np

from polestep.numerics.arrays import Array

BRAKING_TIME = 0.35  # s
_HARMLESS = 0.02  # rad by which a curve may stray, beyond what braking would take

T = TypeVar("T", float, Array)


class Knot(NamedTuple):
    """The joint at one moment. If the acceleration is NaN, the curve is cubic and not quintic."""

    time: float
    position: float
    velocity: float = 0.0
    acceleration: float = 0.0

    def after_braking(self, duration: float = BRAKING_TIME) -> "Knot":
        """Return when and where the joint is at rest, if it brakes now."""
        return Knot(self.time + duration, self.position + self.velocity * duration / 2)


class Curve:
    """Leaves `start` at time 0, passes through `knots` (a row for each), and rests at the last."""

    def __init__(self, start: Knot, knots: Array) -> None:
        first = Knot(*knots[0].tolist())
        lead = [start, *_stop_on_the_way(start, first)] if first.time > 0 else []
        self._knots = np.vstack([*lead, knots])
        self._times = self._knots[:, 0].tolist()
        self.duration, self.goal = float(knots[-1, 0]), float(knots[-1, 1])

    def at(self, time: float) -> tuple[float, float, float]:
        """Return the position, the velocity and the acceleration."""
        index = bisect.bisect_right(self._times, time)
        if index == len(self._times):
            return self.goal, 0.0, 0.0
        before, after = self._knots[index - 1 : index + 1].tolist()
        return _between(Knot(*before), Knot(*after), time)

    def sampled(self, count: int) -> tuple[Array, Array]:
        """Return positions and velocities, with a row of `count` for each piece between knots."""
        time, position, velocity, acceleration = self._knots.T
        span = np.diff(time)
        rise = np.diff(position)
        c1, end = velocity[:-1] * span, velocity[1:] * span
        c2, bend = acceleration[:-1] * span**2 / 2, acceleration[1:] * span**2 / 2
        cubic = np.column_stack(_cubic(rise, c1, end))
        quintic = np.column_stack(_quintic(rise, c1, end, c2, bend))
        higher = np.where(np.isnan(quintic).any(axis=1, keepdims=True), cubic, quintic)
        coefficients = np.column_stack([position[:-1], c1, higher])
        powers = np.vander(np.linspace(0, 1, count), 6, increasing=True).T
        derivative = coefficients[:, 1:] * np.arange(1, 6) / span[:, None]
        return coefficients @ powers, derivative @ powers[:-1]


def _stop_on_the_way(start: Knot, end: Knot) -> list[Knot]:
    """Return where a moving joint must first come to rest, if it would swing wide otherwise.

    One polynomial keeps its starting speed for a fixed share of its time. So on the way to a slow
    goal, it can carry the joint whole radians out of the span from start to goal.
    """
    if end.time <= 1.5 * BRAKING_TIME:
        return []
    stray = _stray(start, end)
    if stray > 0 and start.velocity and not end.velocity:
        early = Knot(2 * (end.position - start.position) / start.velocity, end.position)
        if BRAKING_TIME <= early.time < end.time and _stray(start, early) < _HARMLESS:
            return [early]  # it slows down evenly, and so is at the goal before its time
    stop = start.after_braking()
    return [stop] if stray > abs(stop.position - start.position) + _HARMLESS else []


def _stray(start: Knot, end: Knot) -> float:
    """Return how far the polynomial between two knots leaves the span between their positions."""
    low, high = sorted((start.position, end.position))
    samples = [_between(start, end, end.time * k / 16)[0] for k in range(1, 16)]
    return max(low - min(samples), max(samples) - high)


def _between(a: Knot, b: Knot, time: float) -> tuple[float, float, float]:
    """Evaluate q = q₀ + c₁ s + ... + c₅ s⁵ and its rates, where s runs from 0 at a to 1 at b."""
    span = b.time - a.time
    s = (time - a.time) / span
    rise = b.position - a.position
    c1, end = a.velocity * span, b.velocity * span
    if math.isnan(a.acceleration + b.acceleration):
        c2, c3, c4, c5 = _cubic(rise, c1, end)
    else:
        start_bend, end_bend = a.acceleration * span**2 / 2, b.acceleration * span**2 / 2
        c2, c3, c4, c5 = _quintic(rise, c1, end, start_bend, end_bend)
    return (
        a.position + s * (c1 + s * (c2 + s * (c3 + s * (c4 + s * c5)))),
        (c1 + s * (2 * c2 + s * (3 * c3 + s * (4 * c4 + s * 5 * c5)))) / span,
        (2 * c2 + s * (6 * c3 + s * (12 * c4 + s * 20 * c5))) / span**2,
    )


def _cubic(rise: T, c1: T, end: T) -> tuple[T, T, T, T]:
    """Return c₂ to c₅, from q(1) − q(0) and from dq/ds at both ends."""
    none = 0 * rise
    return 3 * rise - 2 * c1 - end, c1 + end - 2 * rise, none, none


def _quintic(rise: T, c1: T, end: T, c2: T, bend: T) -> tuple[T, T, T, T]:
    """Return c₂ to c₅, as `_cubic` does, and with ½ d²q/ds² at both ends."""
    c3 = 10 * rise - 6 * c1 - 4 * end - 3 * c2 + bend
    c4 = -15 * rise + 8 * c1 + 7 * end + 3 * c2 - 2 * bend
    c5 = 6 * rise - 3 * c1 - 3 * end - c2 + bend
    return c2, c3, c4, c5
