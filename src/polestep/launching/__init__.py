"""Write a rig's launch file as a list of nodes. This package needs launch and launch_ros."""

from polestep.launching.describe import Run, describe_rig

__all__ = ["Run", "describe_rig"]
