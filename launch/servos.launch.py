"""Any Kondo servos, given in params_file:=FILE. Add --show-args to list the arguments."""

from launch import LaunchDescription
from launch_ros.actions import Node

from polestep.launching import Run, describe_rig


def nodes(run: Run) -> list[Node]:
    return [
        Node(package="polestep", executable="krs3301_bridge", **run.options("krs3301_bridge")),
        Node(package="polestep", executable="servo_player", **run.options("servo_player")),
    ]


def generate_launch_description() -> LaunchDescription:
    """Add robot_state_publisher, RViz, the page and the recorder, as the arguments ask."""
    return describe_rig("servos", nodes)
