"""Check a user's joint trajectory, and turn it into a spline from where the arm is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polestep.arm.model import Arm
from polestep.arm.paths import Spline, Waypoint, travel_time
from polestep.errors import UserError, suggest
from polestep.numerics.plant import Array

MAX_POINTS = 10_000
MAX_SPEED = 50.0  # rad/s
NEAR = 0.02  # rad; a trajectory that starts further away than this gets a lead-in


class Point(NamedTuple):
    """One point, in the order of the trajectory's joint names. The rates may be empty."""

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


def check_length(count: int) -> None:
    """Refuse an empty or an overlong trajectory."""
    if not 0 < count <= MAX_POINTS:
        raise UserError(f"it has {count:,} points; send 1 to {MAX_POINTS:,}")


def plan_trajectory(
    start: Waypoint, names: Sequence[str], points: Sequence[Point], speed: float, wait: float = 0.0
) -> Spline:
    """Return the motion, with its time 0 `wait` seconds away. A joint left out stays put."""
    check_length(len(points))
    columns = _columns(names)
    times = np.array([point.time for point in points])
    if (early := np.flatnonzero(np.diff(times, prepend=-1e-9) <= 0)).size:
        raise UserError(
            f"time_from_start must rise from 0 or more, and does not at point {early[0]}"
        )
    q = np.tile(start.position, (len(points), 1))
    q[:, columns] = _table(points, "positions", len(names))
    if times[0] == 0 and np.abs(q[0] - start.position).max() > NEAR:
        wait = max(wait, travel_time(start, (q[0, 0], q[0, 1]), speed))
    times = times + wait
    lead = [start] if times[0] > 0 else []
    spans = np.diff(times, prepend=0.0 if lead else -1.0)[:, None]
    slopes = np.diff(q, axis=0, prepend=[start.position]) / spans
    v, a = np.zeros_like(q), np.zeros_like(q)
    if any(len(point.velocities) for point in points):
        v[:, columns] = _table(points, "velocities", len(names))
    else:  # the harmonic mean of the slopes on both sides, which never overshoots a point
        product = slopes[:-1] * slopes[1:]
        np.divide(2 * product, slopes[:-1] + slopes[1:], out=v[:-1], where=product > 0)
        v[0] *= points[0].time > 0
    if quintic := any(len(point.accelerations) for point in points):
        a[:, columns] = _table(points, "accelerations", len(names))
    if (fast := np.flatnonzero(np.maximum(abs(slopes), abs(v)).max(axis=1) > MAX_SPEED)).size:
        raise UserError(
            f"point {fast[0]} needs over {MAX_SPEED:g} rad/s; use radians, or more time"
        )
    rows = np.column_stack([times, q, v, a]).tolist()
    return Spline(
        lead
        + [
            Waypoint(t, (q1, q2), (v1, v2), (a1, a2) if quintic else None)
            for t, q1, q2, v1, v2, a1, a2 in rows
        ]
    )


def _columns(names: Sequence[str]) -> list[int]:
    for name in names:
        if name not in Arm.joints:
            raise UserError(f"{name[:40]!r} is not a joint here; {suggest(name[:40], Arm.joints)}")
    if not names or len(set(names)) < len(names):
        raise UserError("joint_names must name shoulder, elbow or both, each once")
    return [Arm.joints.index(name) for name in names]


def _table(points: Sequence[Point], field: str, width: int) -> Array:
    rows = [getattr(point, field) for point in points]
    for index, row in enumerate(rows):
        if len(row) != width:
            raise UserError(
                f"point {index} has {len(row)} {field} for {width} joints; give one each"
            )
    table = np.array(rows, dtype=float)
    if (bad := np.flatnonzero(~(np.abs(table) < 1e6).all(axis=1))).size:
        raise UserError(f"the {field} of point {bad[0]} are NaN or huge; send finite numbers")
    return table
