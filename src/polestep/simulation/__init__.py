"""A plant of any number of joints, with its motors, sensors and clock. Nothing here knows ROS."""

from polestep.simulation.plant import Plant
from polestep.simulation.settings import LoopSettings, SimSettings

__all__ = ["LoopSettings", "Plant", "SimSettings"]
