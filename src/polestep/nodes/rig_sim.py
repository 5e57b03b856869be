"""The plant of a user's rig: `joint_commands` and `disturbance` in, `joint_states` out."""

from polestep.rig.definition import Rig
from polestep.ros.command_line import required_rig
from polestep.ros.main_loop import MainLoop
from polestep.ros.plant import PlantNode
from polestep.ros.process import run
from polestep.simulation.settings import SimSettings


class RigSim(PlantNode[SimSettings]):
    """Simulates any rig. It takes its name, its parameters and its equations from the rig."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig, publishes="joint_states")
        self.joints.subscribe_to_commands("joint_commands", self.timeline.command)
        self.joints.subscribe_to_pushes("disturbance", self.timeline.disturb)
        self.main_loop = MainLoop(self.timeline.period, self.timeline.tick)


def main() -> None:
    """Run the node for the rig that the first argument names."""
    run(lambda: RigSim(required_rig()))
