"""Read a JointTrajectory from its bytes, as whole columns.

rclpy would make several objects for each point. For 10,000 points that takes so long that the arm
is left without commands. But points of the same shape lie at even steps in the bytes, so numpy can
read them all at once.
"""

import struct
from typing import NamedTuple

import numpy as np

from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint, check_length
from polestep.numerics.arrays import SECOND, Array
from polestep.settings.errors import UserError

_HEADER_BYTES = 4  # before the message's own, from which alignment counts
_LISTS = 4  # in a point: positions, velocities, accelerations and effort
_MAX_NAMES = 1000


class _Cursor:
    """Steps through CDR, the encoding of ROS messages. A `code` is a format of `struct`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = _HEADER_BYTES
        is_little_endian = data[1] & 1
        self.byte_order = "<" if is_little_endian else ">"

    def numbers(self, code: str, count: int) -> tuple[float, ...]:
        size = struct.calcsize(code)
        if count > 0:  # A number starts at a multiple of its own size.
            self.offset += (_HEADER_BYTES - self.offset) % size
        values = struct.unpack_from(f"{self.byte_order}{count}{code}", self.data, self.offset)
        self.offset += size * count
        return values

    def integer(self, code: str = "I") -> int:
        return int(self.numbers(code, 1)[0])

    def floats(self) -> tuple[float, ...]:
        """Read a list of float64, which begins with its length."""
        return self.numbers("d", self.integer())

    def text(self) -> str:
        size = self.integer()  # with the zero byte at its end
        start = self.offset
        self.offset += size
        return self.data[start : self.offset - 1].decode(errors="replace")

    def nanoseconds(self) -> int:
        """Read a Time or a Duration."""
        seconds = self.integer("i")
        return seconds * SECOND + self.integer()

    def point(self) -> TrajectoryPoint:
        positions = self.floats()
        velocities = self.floats()
        accelerations = self.floats()
        self.floats()  # the efforts, which are not used
        return TrajectoryPoint(self.nanoseconds() / SECOND, positions, velocities, accelerations)


class _ListLayout(NamedTuple):
    """Where one of a point's lists lies in the bytes."""

    length: int
    length_offset: int
    values_offset: int


def read_trajectory(data: bytes) -> tuple[int, Trajectory]:
    """Return the stamp (ns) and the trajectory of a serialised message, or raise UserError."""
    cursor = _Cursor(data)
    stamp = cursor.nanoseconds()
    cursor.text()  # the frame, which is not used
    joints = cursor.integer()
    if joints > _MAX_NAMES:
        raise UserError(f"it names {joints:,} joints; name only this robot's")
    names = [cursor.text() for _ in range(joints)]
    count = cursor.integer()
    check_length(count)
    if count == 0:
        return stamp, Trajectory.from_points(names, [])

    first = cursor.point()
    after_first = cursor.offset
    if count > 1:
        trajectory = _read_as_columns(cursor, names, first, count - 1)
        if trajectory is not None:
            return stamp, trajectory
    cursor.offset = after_first
    others = [cursor.point() for _ in range(count - 1)]
    return stamp, Trajectory.from_points(names, [first, *others])


def _read_as_columns(
    cursor: _Cursor, names: list[str], first: TrajectoryPoint, count: int
) -> Trajectory | None:
    """Read the `count` points after the first, or return None if their shapes differ.

    The first point is read apart, because the names before it can change its padding.
    """
    start = cursor.offset
    layouts = []
    for _ in range(_LISTS):
        length = cursor.integer()
        length_offset = cursor.offset - 4
        cursor.numbers("d", length)
        layouts.append(_ListLayout(length, length_offset, cursor.offset - 8 * length))
    time_offset = cursor.offset
    point_bytes = time_offset + 8 - start
    if start + count * point_bytes > len(cursor.data):
        return None

    def columns(kind: str, offset: int, width: int = 1) -> Array:
        """Return a view of shape (count, width), with the numbers at this place in each point."""
        dtype = np.dtype(cursor.byte_order + kind)
        strides = (point_bytes, dtype.itemsize)
        return np.ndarray((count, width), dtype, cursor.data, offset, strides)

    for layout in layouts:
        if (columns("u4", layout.length_offset) != layout.length).any():
            return None
    tables = []
    first_rows = (first.positions, first.velocities, first.accelerations)
    for row, layout in zip(first_rows, layouts[:3], strict=True):
        if len(row) != layout.length:
            return None
        tables.append(np.vstack([row, columns("f8", layout.values_offset, layout.length)]))
    times = columns("i4", time_offset) + columns("u4", time_offset + 4) / SECOND
    return Trajectory(names, np.append(first.time, times), *tables)
