"""Which nodes make up each rig, and the settings that each one takes."""

from dataclasses import dataclass

from polestep.arm.settings import ArmControllerSettings, ArmSimSettings
from polestep.biped.settings import (
    IkSettings,
    LegBridgeSettings,
    MotionSettings,
    PhysicsSettings,
    RobotSettings,
)
from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.settings import Settings


@dataclass(frozen=True)
class Rig:
    """A rig's executables, in the order in which they start."""

    nodes: dict[str, type[Settings]]
    controller: str  # the node that `controller:=none` leaves out
    description: tuple[str, type[Settings]]  # whose keys feed the URDF, read as which class
    physics: str = ""  # the node that only `physics:=true` starts


RIGS = {
    "cartpole": Rig(
        nodes={"cartpole_sim": CartPoleSimSettings, "cartpole_lqr": LqrSettings},
        controller="cartpole_lqr",
        description=("cartpole_sim", CartPoleSimSettings),
    ),
    "arm": Rig(
        nodes={"arm_dynamics": ArmSimSettings, "arm_controller": ArmControllerSettings},
        controller="arm_controller",
        description=("arm_dynamics", ArmSimSettings),
    ),
    "biped": Rig(
        nodes={
            "biped_sim": PhysicsSettings,
            "krs3301_bridge": LegBridgeSettings,
            "leg_ik": IkSettings,
            "biped_motion": MotionSettings,
            "biped_odometry": RobotSettings,
        },
        controller="biped_motion",
        description=("biped_sim", RobotSettings),
        physics="biped_sim",
    ),
}
