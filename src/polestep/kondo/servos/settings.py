"""The parameters of `servo_player`."""

from dataclasses import dataclass

from polestep.kondo.default_robot import DEFAULT_JOINT_NAMES, DEFAULT_JOINTS
from polestep.kondo.joints import Joints
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.settings.fields import setting


@dataclass(frozen=True, kw_only=True)
class ServoPlayerSettings(JointPlayerSettings):
    """The player has the same joints as the bridge, with the same defaults."""

    joint_names: tuple[str, ...] = setting(DEFAULT_JOINT_NAMES, "The joints that it may move")
    joints: Joints = DEFAULT_JOINTS
    motion: str = setting("", "A saved motion to play once, when the servos are first enabled")
    urdf: str = setting("", "A URDF or xacro file to show, and to take limits from", is_file=True)
    xacro_args: str = setting("", "Arguments of the xacro, as NAME:=VALUE NAME:=VALUE")
