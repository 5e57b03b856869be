"""Read and write the stock messages that all the rigs use."""

import importlib
import math
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import JointState

from polestep.settings.errors import UserError, suggest

_LAST_STAMP = 2**31 * 1_000_000_000 - 1  # ns, in the year 2038


def message_class(kind: str) -> type:
    """Return the class of a type such as `std_msgs/msg/Float64`."""
    module, _, name = kind.rpartition("/")
    found: type = getattr(importlib.import_module(module.replace("/", ".")), name)
    return found


def to_nanoseconds(stamp: Time) -> int:
    """Return a Time or a Duration in nanoseconds, or raise UserError."""
    nanoseconds = int(stamp.sec * 1_000_000_000 + stamp.nanosec)
    if nanoseconds > _LAST_STAMP:
        raise UserError("its stamp is later than any ROS time; keep nanosec below 1,000,000,000")
    return nanoseconds


def to_stamp(nanoseconds: int) -> Time:
    """Return the Time for a whole number of nanoseconds, or the last that there is."""
    sec, nanosec = divmod(min(nanoseconds, _LAST_STAMP), 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


def message_kind(cls: type) -> str:
    """Return the type's name for a message's class, as `message_class` takes it."""
    return f"{cls.__module__.partition('.')[0]}/msg/{cls.__name__}"


def read_point(message: PointStamped, frame: str) -> tuple[float, float, float]:
    """Return a point (m), or raise UserError if it is in another frame than `frame`.

    The message may leave out the frame's prefix, or name no frame at all.
    """
    given = message.header.frame_id
    if given not in ("", frame, frame.rpartition("/")[2]):
        raise UserError(f"it is in the frame {given[:40]!r}; send it in {frame}")
    return message.point.x, message.point.y, message.point.z


def read_command(message: JointState, field: str, joints: Sequence[str]) -> dict[str, float]:
    """Return one field by joint name, or raise UserError. A subset in any order is fine."""
    values = read_joints(message, field, joints)
    if len(values) < len(message.name):
        for name in message.name:
            if name not in joints:
                raise UserError(f"{name[:40]!r} is not a joint here; {suggest(name[:40], joints)}")
        raise UserError("a joint is named twice; name each once")
    if not values:
        raise UserError(f"it names no joint; fill in name and {field}")
    return values


def read_angles(message: JointState, joints: Sequence[str]) -> dict[str, float]:
    """Return the angle (rad) of each of `joints` that the message has, or raise UserError."""
    angles = read_joints(message, "position", joints)
    for name, angle in angles.items():
        if abs(angle) > math.tau:
            raise UserError(f"the position of {name} is {angle:g}; send it in radians")
    return angles


def read_joints(message: JointState, field: str, joints: Sequence[str]) -> dict[str, float]:
    """Like `read_command`, but pass over other joints, since `joint_states` may be shared."""
    names = message.name
    values = getattr(message, field)
    if len(names) != len(values):
        raise UserError(f"name has {len(names)} entries and {field} {len(values)}; make them equal")
    found = {name: value for name, value in zip(names, values, strict=True) if name in joints}
    for name, value in found.items():
        if not math.isfinite(value):
            raise UserError(f"the {field} of {name} is {value}; send a finite number")
    return found
