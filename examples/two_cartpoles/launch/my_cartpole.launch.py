"""polestep's cart-pole under our own controller. It takes all of polestep's launch arguments."""

from launch import LaunchDescription
from launch_ros.actions import Node

from polestep.launching import Run, describe_rig


def nodes(run: Run) -> list[Node]:
    return [
        Node(package="polestep", executable="cartpole_sim", **run.options("cartpole_sim")),
        Node(package="two_cartpoles", executable="my_controller", **run.options("my_controller")),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe_rig("cartpole", nodes)
