"""The biped's joints: their names, and their order in a list of angles.

A list of angles is in the order of JOINTS, followed by HIP_YAWS on a robot that has those. Code
that needs one leg's takes them by name, from `split_legs`. Every angle is zero with the leg
straight down.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class LegPose(NamedTuple):
    """One leg's angles in rad, from the hip down."""

    hip_roll: float
    hip_pitch: float
    knee: float
    ankle_pitch: float
    ankle_roll: float


LEG_JOINTS = LegPose._fields
LEFT_LEG = tuple(f"l_{joint}" for joint in LEG_JOINTS)
RIGHT_LEG = tuple(f"r_{joint}" for joint in LEG_JOINTS)
JOINTS = LEFT_LEG + RIGHT_LEG
HIP_YAWS = ("l_hip_yaw", "r_hip_yaw")  # optional; about +z, through the hip roll axes


def split_legs(angles: Sequence[float]) -> tuple[LegPose, LegPose]:
    """Return the left and the right leg's angles."""
    left = LegPose(*angles[: len(LEFT_LEG)])
    right = LegPose(*angles[len(LEFT_LEG) : len(JOINTS)])
    return left, right


def hip_yaws(angles: Sequence[float]) -> tuple[float, float]:
    """Return the left and the right hip's yaw, which is 0 for legs without that joint."""
    if len(angles) == len(JOINTS):
        return 0.0, 0.0
    left, right = angles[len(JOINTS) :]
    return left, right


def join_legs(left: Iterable[float], right: Iterable[float]) -> tuple[float, ...]:
    """Return both legs' angles in the order of JOINTS."""
    return (*left, *right)


class MeasuredAngles:
    """Gathers the angles of `joints` from measurements that may each name only some of them."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._angles: dict[str, float] = {}

    def update(self, angles: Mapping[str, float]) -> list[float] | None:
        """Return the angles of all the joints, or None if none is new or some are still unknown."""
        news = {name: angles[name] for name in self._joints if name in angles}
        self._angles |= news
        if not news or len(self._angles) < len(self._joints):
            return None
        return [self._angles[name] for name in self._joints]
