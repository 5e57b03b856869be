"""Check a user's joint trajectory, and turn it into a spline from where the arm is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polestep.arm.curve import Curve
from polestep.arm.model import Arm
from polestep.arm.paths import Spline, Waypoint, travel_time
from polestep.errors import UserError, suggest
from polestep.numerics.plant import Array, wrap

MAX_POINTS = 10_000
MAX_SPEED = 50.0  # rad/s
NEAR = 0.02  # rad; a trajectory that starts further away than this gets a lead-in
_AT_ONCE = 0.25  # s; a first point that is due this soon is where the plan starts, and no goal
_SAME_POSE = 0.5  # rad


class Point(NamedTuple):
    """One point, in the order of the trajectory's joint names. The rates may be empty."""

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


def check_length(count: int) -> None:
    """Refuse an overlong trajectory."""
    if count > MAX_POINTS:
        raise UserError(f"it has {count:,} points; send at most {MAX_POINTS:,}")


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Each table has a row for each time, and a column for each name or, if left out, none."""

    names: Sequence[str]
    times: Array
    positions: Array
    velocities: Array
    accelerations: Array

    @classmethod
    def from_points(cls, names: Sequence[str], points: Sequence[Point]) -> "Trajectory":
        """Gather points into tables, or raise UserError."""
        check_length(len(points))
        tables = []
        for field in Point._fields[1:]:
            rows = [getattr(point, field) for point in points]
            width = len(names) if any(map(len, rows)) else 0
            for index, row in enumerate(rows):
                _check_width(field, index, len(row), width)
            tables.append(np.array(rows, dtype=float).reshape(len(rows), width))
        return cls(names, np.array([point.time for point in points]), *tables)

    def __post_init__(self) -> None:
        if not len(self.times):
            return
        _check_names(self.names)
        if (early := np.flatnonzero(np.diff(self.times, prepend=-1e-9) <= 0)).size:
            raise UserError(
                f"time_from_start must rise from 0 or more, and does not at point {early[0]}"
            )
        for field in Point._fields[1:]:
            table = getattr(self, field)
            if table.size or field == "positions":
                _check_width(field, 0, table.shape[1], len(self.names))
            if (bad := np.flatnonzero(~(np.abs(table) < 1e6).all(axis=1))).size:
                raise UserError(
                    f"the {field} of point {bad[0]} are NaN or huge; send finite numbers"
                )


def plan_trajectory(start: Waypoint, trajectory: Trajectory, speed: float) -> Spline:
    """Return the motion from `start`, or raise UserError. A joint left out comes to rest."""
    columns = [Arm.joints.index(name) for name in trajectory.names]
    times, here = trajectory.times, np.array(start.position)[columns]
    positions = trajectory.positions + _whole_turns(trajectory, here)
    if times[0] == 0 and np.abs(positions[0] - here).max() > NEAR:
        first = np.array(start.position)
        first[columns] = positions[0]
        times = times + travel_time(start, first.tolist(), speed)
    spans = np.diff(times, prepend=0.0 if times[0] > 0 else -1.0)[:, None]
    slopes = np.diff(positions, axis=0, prepend=[here]) / spans
    velocities = trajectory.velocities
    if not velocities.size:
        velocities = _velocities_with_no_overshoot(slopes, rest_first=trajectory.times[0] == 0)
    if (fast := np.flatnonzero(np.maximum(abs(slopes), abs(velocities)).max(1) > MAX_SPEED)).size:
        raise UserError(
            f"point {fast[0]} needs over {MAX_SPEED:g} rad/s; use radians, or more time"
        )
    accelerations = trajectory.accelerations
    if not accelerations.size:
        accelerations = np.full_like(positions, math.nan)
    curves = []
    for joint, knot in enumerate(start.knots(0.0)):
        if joint in columns:
            tables = (t[:, columns.index(joint)] for t in (positions, velocities, accelerations))
            curves.append(Curve(knot, np.column_stack([times, *tables])))
        else:
            curves.append(Curve(knot, np.array([knot.after_braking()])))
    return Spline(curves)


def _whole_turns(trajectory: Trajectory, here: Array) -> Array:
    """Return what to add to a plan that starts in the arm's pose, but whole turns away."""
    offset = here - trajectory.positions[0]
    is_a_plan = len(trajectory.times) > 1 and trajectory.times[0] <= _AT_ONCE
    same_pose = is_a_plan & (np.abs(wrap(offset)) < _SAME_POSE)
    return np.asarray(same_pose * math.tau * np.round(offset / math.tau))


def _velocities_with_no_overshoot(slopes: Array, rest_first: bool) -> Array:
    """Take the harmonic mean of the slopes on both sides of a point, or 0 at a turning point."""
    velocities, product = np.zeros_like(slopes), slopes[:-1] * slopes[1:]
    np.divide(2 * product, slopes[:-1] + slopes[1:], out=velocities[:-1], where=product > 0)
    if rest_first:
        velocities[0] = 0.0
    return velocities


def _check_names(names: Sequence[str]) -> None:
    for name in names:
        if name not in Arm.joints:
            raise UserError(f"{name[:40]!r} is not a joint here; {suggest(name[:40], Arm.joints)}")
    if not names or len(set(names)) < len(names):
        raise UserError("joint_names must name shoulder, elbow or both, each once")


def _check_width(field: str, point: int, found: int, wanted: int) -> None:
    if found != wanted:
        raise UserError(f"point {point} has {found} {field} for {wanted} joints; give one each")
