"""A user's launch file, with a node whose package is not installed."""

from launch_ros.actions import Node

from polestep.launching import describe_rig


def nodes(run):
    return [
        Node(package="polestep", executable="cartpole_sim", **run.options("cartpole_sim")),
        Node(package="no_such_package", executable="my_node", **run.options("my_node")),
    ]


def generate_launch_description():
    return describe_rig("cartpole", nodes)
