"""The parameters of a node that plays motions and trajectories on servos."""

from dataclasses import dataclass

from polestep.control.trajectory_goal import GoalSettings
from polestep.kondo.joints import JointSet
from polestep.kondo.settings import BridgeSettings
from polestep.settings import setting


@dataclass(frozen=True, kw_only=True)
class JointPlayerSettings(JointSet, GoalSettings):
    """`rate` and `max_speed` are the bridge's too."""

    rate: float = setting(BridgeSettings.rate, "Commands a second", "Hz", low=10, high=1000)
    max_speed: float = setting(
        BridgeSettings.max_speed, "A faster motion is refused", "rad/s", above=0, high=10
    )
    joint_speed: float = setting(
        1.0, "Peak speed on the way to a pose, or to a motion's start", "rad/s", low=0.01, high=10
    )
