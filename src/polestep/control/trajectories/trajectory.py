"""A joint trajectory as checked tables of numbers, for any joints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError, suggest

MAX_POINTS = 10_000


class TrajectoryPoint(NamedTuple):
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
    def from_points(cls, names: Sequence[str], points: Sequence[TrajectoryPoint]) -> "Trajectory":
        """Gather points into tables, or raise UserError."""
        check_length(len(points))
        tables = []
        for field in TrajectoryPoint._fields[1:]:
            rows = [getattr(point, field) for point in points]
            width = len(names) if any(map(len, rows)) else 0
            for index, row in enumerate(rows):
                _check_width(field, index, len(row), width)
            tables.append(np.array(rows, dtype=float).reshape(len(rows), width))
        return cls(names, np.array([point.time for point in points]), *tables)

    def __post_init__(self) -> None:
        if not len(self.times):
            return
        if not self.names or len(set(self.names)) < len(self.names):
            raise UserError("joint_names must name one or more joints, each once")
        if (early := np.flatnonzero(np.diff(self.times, prepend=-1e-9) <= 0)).size:
            raise UserError(
                f"time_from_start must rise from 0 or more, and does not at point {early[0]}"
            )
        for field in TrajectoryPoint._fields[1:]:
            table = getattr(self, field)
            if table.size or field == "positions":
                _check_width(field, 0, table.shape[1], len(self.names))
            if (bad := np.flatnonzero(~(np.abs(table) < 1e6).all(axis=1))).size:
                raise UserError(
                    f"the {field} of point {bad[0]} are NaN or huge; send finite numbers"
                )

    @property
    def is_a_pose(self) -> bool:
        """Whether it is one point with no time, so that the follower chooses the speed."""
        return len(self.times) == 1 and bool(self.times[0] == 0)

    def check_joints(self, joints: Sequence[str]) -> None:
        """Raise UserError if the points are for a joint that is not among these."""
        for name in self.names if len(self.times) else ():
            if name not in joints:
                raise UserError(f"{name[:40]!r} is not a joint here; {suggest(name[:40], joints)}")


def _check_width(field: str, point: int, found: int, wanted: int) -> None:
    if found != wanted:
        raise UserError(f"point {point} has {found} {field} for {wanted} joints; give one each")
