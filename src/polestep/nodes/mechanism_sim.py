"""The simulated mechanism of a URDF: `joint_commands` and `disturbance` in, `joint_states` out.

It is the plant node for any rig, `rig_sim.py`, given the rig `mechanism`.
"""

from polestep.mechanism.rig import RIG
from polestep.nodes.rig_sim import RigSim
from polestep.ros.process import run


def main() -> None:
    """Run the node."""
    run(lambda: RigSim(RIG))
