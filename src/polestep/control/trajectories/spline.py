"""Smooth motions of any joints, as functions of time, which starts at 0."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polestep.control.trajectories.curve import BRAKING_TIME, Curve, Knot


class Waypoint(NamedTuple):
    """The joints at one moment."""

    position: tuple[float, ...]
    velocity: tuple[float, ...]
    acceleration: tuple[float, ...]

    @classmethod
    def at_rest(cls, position: Sequence[float]) -> "Waypoint":
        """Return the joints standing still in a pose."""
        still = (0.0,) * len(position)
        return cls(tuple(position), still, still)

    def knots(self, time: float) -> list[Knot]:
        """Return each joint's part, as a point of its curve."""
        return [Knot(time, *joint) for joint in zip(*self, strict=True)]


def travel_time(start: Waypoint, goal: Sequence[float], speed: float) -> float:
    """Return the time in which a quintic from rest peaks at this joint speed."""
    distance = max(abs(b - a) for a, b in zip(start.position, goal, strict=True))
    return max(0.5, 1.875 * distance / speed)


class Spline:
    """A curve for each joint. At their ends the joints rest."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self.curves = curves
        self.goal = [curve.goal for curve in curves]
        self.duration = max(curve.duration for curve in curves)

    @classmethod
    def between(cls, start: Waypoint, end: Waypoint, duration: float) -> "Spline":
        """Return the motion from one waypoint to another."""
        pairs = zip(start.knots(0.0), end.knots(duration), strict=True)
        return cls([Curve(first, np.array([last])) for first, last in pairs])

    @classmethod
    def to_rest(cls, start: Waypoint, duration: float = BRAKING_TIME) -> "Spline":
        """Return the motion that brakes each joint."""
        rest = [knot.after_braking(duration).position for knot in start.knots(0.0)]
        return cls.between(start, Waypoint.at_rest(rest), duration)

    def at(self, time: float) -> Waypoint:
        """Return the joints at a time."""
        return Waypoint(*zip(*[curve.at(time) for curve in self.curves], strict=True))
