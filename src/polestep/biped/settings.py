"""The parameters of the biped's nodes."""

from dataclasses import dataclass

from polestep.biped.joints import Joints
from polestep.settings import Settings


@dataclass(frozen=True, kw_only=True)
class RobotSettings(Settings):
    """The robot itself, shared by its nodes and its URDF."""

    joints: Joints = Joints()
