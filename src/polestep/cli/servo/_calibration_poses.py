"""What `calibrate` asks the user to do with each kind of joint."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from polestep.kondo.joints import Joint
from polestep.kondo.motions.mirroring import side_of, words_of
from polestep.numerics.arrays import Array


class Poses(NamedTuple):
    """How to hold a joint at zero, and how to turn it from there."""

    zero: str
    turn: str
    sign: int = 1  # of the angle in that turn
    is_in_an_arm: bool = False  # then the turns on the left and the right are mirror images
    is_in_a_leg: bool = False  # then the name tells how it is mirrored


_ANY_ZERO = "it where its angle is to be 0"
_LEG = {  # for each joint, how to hold it at zero and how to turn it
    "hip_yaw": ("the toes straight ahead", "turn the toes to the robot's left"),
    "hip_roll": ("the leg straight down, seen from the front", "swing the leg to the robot's left"),
    "hip_pitch": ("the thigh straight down, seen from the side", "swing the thigh backwards"),
    "knee": ("the shank in line with the thigh", "bend the knee, so that the foot goes backwards"),
    "ankle_pitch": ("the sole square to the shank, seen from the side", "point the toes down"),
    "ankle_roll": (
        "the sole square to the shank, seen from the front",
        "lift the edge of the sole that is on the robot's left",
    ),
}
_SEEN_FROM = {  # the side of the robot to which each axis points
    "+x": "the front",
    "-x": "behind",
    "+y": "its left",
    "-y": "its right",
    "+z": "above",
    "-z": "below",
}


def poses_for(name: str, joint: Joint, urdf_axes: Mapping[str, Array]) -> Poses:
    """Return a joint's poses. A URDF decides first, since its limits assume its own directions."""
    if name in urdf_axes:
        return _as_in_the_urdf(urdf_axes[name])
    if name[:2] in ("l_", "r_") and name[2:] in _LEG:
        zero, turn = _LEG[name[2:]]
        return Poses(zero, turn, is_in_a_leg=True)
    arm = _arm_poses(name, joint)
    if arm:
        roomier = _roomier_side(joint)
        sign = roomier if roomier != 0 else arm.sign
        return arm._replace(sign=sign, is_in_an_arm=True)
    return Poses(_ANY_ZERO, "turn it the way in which its angle is to grow")


def _arm_poses(name: str, joint: Joint) -> Poses | None:
    """Each turn leads away from the body. Roll and pitch have the signs that the hips have."""
    side = side_of(name)
    part = {word.lower() for word in words_of(name)} - {"l", "r", "left", "right", "joint"}
    if not side:
        return None
    if part == {"shoulder", "pitch"}:
        return Poses("the arm straight down, seen from the side", "raise the arm forwards", -1)
    if part == {"shoulder", "roll"}:
        if side == "left":
            sign = 1
        elif joint.mirror != 0:
            sign = joint.mirror
        else:
            sign = -1
        return Poses(
            "the arm straight down, seen from the front",
            f"swing the arm out to the robot's {side}, away from the body",
            sign,
        )
    if part in ({"elbow"}, {"elbow", "pitch"}):
        return Poses("the forearm in line with the upper arm", "bend the elbow")
    return None


def _roomier_side(joint: Joint) -> int:
    """Return the sign of the angles that the limits clearly favour, or else 0.

    An arm has more room away from the body, so such limits show which sign the user means.
    """
    low, high = joint.limits
    if high > 2 * abs(low):
        return 1
    if -low > 2 * abs(high):
        return -1
    return 0


def _as_in_the_urdf(axis: Array) -> Poses:
    """An angle grows anticlockwise, seen from where its axis points to."""
    index = int(np.abs(axis).argmax())
    sign = "+" if axis[index] > 0 else "-"
    direction = sign + "xyz"[index]
    view = _SEEN_FROM[direction]
    return Poses(
        "the robot as its URDF has it when all angles are 0",
        f"turn it anticlockwise, seen from {view} (the URDF's {direction})",
    )
