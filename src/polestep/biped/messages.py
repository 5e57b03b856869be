"""Read and write the messages that the biped's nodes share."""

import math
from typing import Any

from geometry_msgs.msg import PoseArray, Quaternion, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from polestep.biped.joints import JOINTS
from polestep.biped.odometry import yaw_pitch_roll
from polestep.biped.robot import Feet
from polestep.errors import UserError
from polestep.ros.markers import to_point
from polestep.ros.messages import read_angles
from polestep.ros.node import RigNode


def read_feet(message: PoseArray) -> Feet:
    """Return the two soles' positions, or raise UserError. The soles stay level."""
    if len(message.poses) != 2:
        raise UserError(f"it has {len(message.poses)} poses; send two, the left sole and the right")
    if (frame := message.header.frame_id).rpartition("/")[2] not in ("", "base_link"):
        raise UserError(f"it is in the frame {frame[:40]!r}; give the soles in base_link")
    left, right = (pose.position for pose in message.poses)
    return (left.x, left.y, left.z), (right.x, right.y, right.z)


class MeasuredAngles:
    """Gathers the legs' angles from `joint_states`, where a message may name only some."""

    def __init__(self) -> None:
        self._angles: dict[str, float] = {}

    def read(self, message: JointState) -> list[float] | None:
        """Return all the angles, if the message has news of them and none is still unknown."""
        news = read_angles(message, JOINTS)
        self._angles |= news
        complete = news and len(self._angles) == len(JOINTS)
        return [self._angles[name] for name in JOINTS] if complete else None


def odometry_message(node: RigNode[Any], stamp: Any, base: Any) -> Odometry:
    """Describe `base_link` in `odom`. `base` has a position, a rotation and a twist."""
    message = Odometry(child_frame_id=node.frame("base_link"))
    message.header.stamp, message.header.frame_id = stamp, node.frame("odom")
    message.pose.pose.position = to_point(base.position)
    halves = [angle / 2 for angle in yaw_pitch_roll(base.rotation)]
    (cy, cp, cr), (sy, sp, sr) = map(math.cos, halves), map(math.sin, halves)
    message.pose.pose.orientation = Quaternion(
        x=cy * cp * sr - sy * sp * cr,
        y=cy * sp * cr + sy * cp * sr,
        z=sy * cp * cr - cy * sp * sr,
        w=cy * cp * cr + sy * sp * sr,
    )
    vx, vy, vz, wx, wy, wz = base.twist.tolist()
    message.twist.twist.linear = Vector3(x=vx, y=vy, z=vz)
    message.twist.twist.angular = Vector3(x=wx, y=wy, z=wz)
    return message
