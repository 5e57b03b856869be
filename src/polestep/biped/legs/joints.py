"""The biped's joints: their names, and the servo that drives each unless you say otherwise.

A list of angles is in the order of JOINTS, followed by HIP_YAWS on a robot that has those. Code
that needs one leg's takes them by name, from `split_legs`. Every angle is zero with the leg
straight down.
"""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from polestep.kondo.joints import Joint, Joints


class LegPose(NamedTuple):
    """One leg's angles in rad, from the hip down."""

    hip_roll: float
    hip_pitch: float
    knee: float
    ankle_pitch: float
    ankle_roll: float


_ROLL, _PITCH, _KNEE = (-0.7, 0.7), (-1.7, 1.2), (0.0, 2.3)  # rad; assumed, so check your frame
_YAW = (-0.6, 0.6)
_OPTIONAL = {"l_hip_yaw": Joint(id=11, limits=_YAW), "r_hip_yaw": Joint(id=12, limits=_YAW)}


class _BipedJoints(Joints):
    def new_member(self, name: str) -> Joint:
        return _OPTIONAL.get(name, Joint())


DEFAULT_JOINTS = _BipedJoints(
    {
        "l_hip_roll": Joint(id=1, limits=_ROLL),
        "l_hip_pitch": Joint(id=2, limits=_PITCH),
        "l_knee": Joint(id=3, limits=_KNEE),
        "l_ankle_pitch": Joint(id=4, limits=_PITCH),
        "l_ankle_roll": Joint(id=5, limits=_ROLL),
        "r_hip_roll": Joint(id=6, limits=_ROLL),
        "r_hip_pitch": Joint(id=7, limits=_PITCH),
        "r_knee": Joint(id=8, limits=_KNEE),
        "r_ankle_pitch": Joint(id=9, limits=_PITCH),
        "r_ankle_roll": Joint(id=10, limits=_ROLL),
    }
)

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
