"""The biped's joints: their names, and the servo that drives each unless you say otherwise.

A list of angles is in the order of JOINTS, followed by HIP_YAWS on a robot that has those. Code
that needs one leg's takes them by name, from `split_legs`. Every angle is zero with the leg
straight down.
"""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from polestep.kondo.default_robot import DEFAULT_JOINTS as DEFAULT_JOINTS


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

_pick_left, _pick_right = (itemgetter(*map(JOINTS.index, leg)) for leg in (LEFT_LEG, RIGHT_LEG))


def split_legs(angles: Sequence[float]) -> tuple[LegPose, LegPose]:
    """Return the left and the right leg's angles."""
    return LegPose(*_pick_left(angles)), LegPose(*_pick_right(angles))


def hip_yaws(angles: Sequence[float]) -> tuple[float, float]:
    """Return the left and the right hip's yaw, which is 0 for legs without that joint."""
    left, right = angles[len(JOINTS) :] if len(angles) > len(JOINTS) else (0.0, 0.0)
    return left, right


def join_legs(left: Iterable[float], right: Iterable[float]) -> tuple[float, ...]:
    """Return both legs' angles in the order of JOINTS."""
    return (*left, *right)
