"""The biped, on emulated servos unless a port is given. Add --show-args to list the arguments."""

from launch import LaunchDescription
from launch_ros.actions import Node

from polestep.launching import Run, describe_rig


def nodes(run: Run) -> list[Node]:
    return [
        Node(package="polestep", executable="biped_sim", **run.options("biped_sim")),
        Node(package="polestep", executable="krs3301_bridge", **run.options("krs3301_bridge")),
        Node(package="polestep", executable="leg_ik", **run.options("leg_ik")),
        Node(package="polestep", executable="biped_motion", **run.options("biped_motion")),
        Node(package="polestep", executable="biped_odometry", **run.options("biped_odometry")),
    ]


def generate_launch_description() -> LaunchDescription:
    """Add robot_state_publisher, RViz, the page and the recorder, as the arguments ask."""
    return describe_rig("biped", nodes)
