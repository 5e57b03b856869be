"""A joint trajectory as checked tables of numbers, for any joints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError, suggest

MAX_POINTS = 10_000
_HUGE = 1e6  # rad, rad/s or rad/s²


class TrajectoryPoint(NamedTuple):
    """One point, in s, rad, rad/s and rad/s², in the order of the trajectory's joint names.

    The velocities and the accelerations may be empty.
    """

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The contents of a JointTrajectory message. Making a malformed one raises UserError.

    Attributes:
        names: The joints that it moves.
        times: Seconds from its start, with shape (points,).
        positions: In rad, with shape (points, joints).
        velocities: In rad/s, with shape (points, joints), or (points, 0) if they are not given.
        accelerations: In rad/s², with a shape as for the velocities.
    """

    names: Sequence[str]
    times: Array
    positions: Array
    velocities: Array
    accelerations: Array

    @classmethod
    def from_points(cls, names: Sequence[str], points: Sequence[TrajectoryPoint]) -> "Trajectory":
        """Gather points into tables, or raise UserError."""
        check_length(len(points))
        joints = len(names)
        return cls(
            names,
            np.array([point.time for point in points]),
            _as_table("positions", [point.positions for point in points], joints),
            _as_table("velocities", [point.velocities for point in points], joints),
            _as_table("accelerations", [point.accelerations for point in points], joints),
        )

    @classmethod
    def empty(cls) -> "Trajectory":
        """Return a trajectory with no points, which asks the joints to stop."""
        return cls.from_points((), ())

    def __post_init__(self) -> None:
        if self.is_empty:
            return
        if not self.names or len(set(self.names)) < len(self.names):
            raise UserError("joint_names must name one or more joints, each once")
        too_early = np.flatnonzero(np.diff(self.times, prepend=-1e-9) <= 0)
        if too_early.size:
            raise UserError(
                f"time_from_start must rise from 0 or more, and does not at point {too_early[0]}"
            )
        self._check_table("positions", self.positions)
        if self.velocities.size:
            self._check_table("velocities", self.velocities)
        if self.accelerations.size:
            self._check_table("accelerations", self.accelerations)

    @property
    def is_empty(self) -> bool:
        """Whether it has no points."""
        return len(self.times) == 0

    @property
    def is_a_pose(self) -> bool:
        """Whether it is a single point at time 0. The follower then chooses the speed."""
        return len(self.times) == 1 and bool(self.times[0] == 0)

    def first_pose(self) -> dict[str, float]:
        """Return each joint's position (rad) at the first point."""
        return dict(zip(self.names, self.positions[0].tolist(), strict=True))

    def check_joints(self, joints: Sequence[str]) -> None:
        """Raise UserError if it has points for a joint that is not among these."""
        if not self.is_empty:
            check_joint_names(self.names, joints)

    def _check_table(self, field: str, table: Array) -> None:
        _check_width(field, 0, table.shape[1], len(self.names))
        is_usable = np.abs(table) < _HUGE  # which is false for NaN
        bad_points = np.flatnonzero(~is_usable.all(axis=1))
        if bad_points.size:
            raise UserError(
                f"the {field} of point {bad_points[0]} are NaN or huge; send finite numbers"
            )


def check_length(count: int) -> None:
    """Raise UserError if a trajectory of `count` points is too long."""
    if count > MAX_POINTS:
        raise UserError(f"it has {count:,} points; send at most {MAX_POINTS:,}")


def check_joint_names(names: Sequence[str], joints: Sequence[str]) -> None:
    """Raise UserError unless each of the names is among the joints."""
    for name in names:
        if name not in joints:
            raise UserError(f"{name[:40]!r} is not a joint here; {suggest(name[:40], joints)}")


def _as_table(field: str, rows: Sequence[Sequence[float]], joints: int) -> Array:
    """Return the rows as an array. It has no columns if every row is empty."""
    is_given = any(len(row) for row in rows)
    width = joints if is_given else 0
    for point, row in enumerate(rows):
        _check_width(field, point, len(row), width)
    return np.array(rows, dtype=float).reshape(len(rows), width)


def _check_width(field: str, point: int, found: int, wanted: int) -> None:
    if found != wanted:
        raise UserError(f"point {point} has {found} {field} for {wanted} joints; give one each")
