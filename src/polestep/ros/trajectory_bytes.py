"""Read a JointTrajectory from its bytes, as whole columns.

rclpy would make several objects for each point. For 10,000 points that takes so long that the arm
is left without commands. Points of one shape lie at even steps in the bytes, for numpy to read.
"""

import struct

import numpy as np

from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint, check_length
from polestep.numerics.arrays import SECOND
from polestep.settings.errors import UserError

_START = 4  # bytes before the message's own, from which alignment counts
_LISTS = 4  # in a point: positions, velocities, accelerations and effort
_MAX_NAMES = 1000


class _Cursor:
    """Steps through CDR, the encoding of ROS messages."""

    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, _START
        self.order = "<" if data[1] & 1 else ">"

    def take(self, code: str, count: int = 1) -> tuple[float, ...]:
        size = struct.calcsize(code)
        if count:
            self.offset += (_START - self.offset) % size
        values = struct.unpack_from(f"{self.order}{count}{code}", self.data, self.offset)
        self.offset += size * count
        return values

    def whole(self, code: str = "I") -> int:
        return int(self.take(code)[0])

    def text(self) -> str:
        size = self.whole()
        self.offset += size
        return self.data[self.offset - size : self.offset - 1].decode(errors="replace")

    def nanoseconds(self) -> int:
        return self.whole("i") * SECOND + self.whole()

    def point(self) -> TrajectoryPoint:
        positions, velocities, accelerations, _ = (
            self.take("d", self.whole()) for _ in range(_LISTS)
        )
        return TrajectoryPoint(self.nanoseconds() / SECOND, positions, velocities, accelerations)


def read_trajectory(data: bytes) -> tuple[int, Trajectory]:
    """Return the stamp in nanoseconds and the trajectory, or raise UserError."""
    cursor = _Cursor(data)
    stamp, _frame = cursor.nanoseconds(), cursor.text()
    if (joints := cursor.whole()) > _MAX_NAMES:
        raise UserError(f"it names {joints:,} joints; name only this robot's")
    names = [cursor.text() for _ in range(joints)]
    check_length(count := cursor.whole())
    points = [cursor.point() for _ in range(min(count, 1))]
    after_first = cursor.offset
    if count > 1 and (trajectory := _as_columns(cursor, names, points[0], count - 1)):
        return stamp, trajectory
    cursor.offset = after_first
    points += [cursor.point() for _ in range(count - 1)]
    return stamp, Trajectory.from_points(names, points)


def _as_columns(
    cursor: _Cursor, names: list[str], first: TrajectoryPoint, count: int
) -> Trajectory | None:
    """Read the `count` points after the first, or return None if their shapes differ.

    The first point stands apart because the names before it can shift its padding.
    """
    start, lists = cursor.offset, []
    for _ in range(_LISTS):
        size = cursor.whole()
        size_at = cursor.offset - 4
        cursor.take("d", size)
        lists.append((size, size_at, cursor.offset - 8 * size))
    time_at = cursor.offset
    step = time_at + 8 - start
    if start + count * step > len(cursor.data):
        return None

    def columns(kind: str, offset: int, width: int = 1) -> np.ndarray:
        dtype = np.dtype(cursor.order + kind)
        return np.ndarray((count, width), dtype, cursor.data, offset, (step, dtype.itemsize))

    if any((columns("u4", size_at) != size).any() for size, size_at, _ in lists):
        return None
    tables = []
    for row, (size, _, values_at) in zip(first[1:], lists, strict=False):
        if len(row) != size:
            return None
        tables.append(np.vstack([row, columns("f8", values_at, size)]))
    times = columns("i4", time_at) + columns("u4", time_at + 4) / SECOND
    return Trajectory(names, np.append(first.time, times), *tables)
