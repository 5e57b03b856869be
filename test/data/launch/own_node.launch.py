"""The cart-pole with a user's node, which only declares whatever it is given."""

import sys

from launch import LaunchDescription
from launch.actions import SetLaunchConfiguration
from launch_ros.actions import Node

from polestep.launching import describe_rig

PROGRAM = (
    "import rclpy; rclpy.init(); rclpy.spin(rclpy.create_node('my_controller', "
    "automatically_declare_parameters_from_overrides=True))"
)


def nodes(run):
    return [
        Node(package="polestep", executable="cartpole_sim", **run.options("cartpole_sim")),
        Node(executable=sys.executable, arguments=["-c", PROGRAM], **run.options("my_controller")),
    ]


def generate_launch_description():
    no_rviz = SetLaunchConfiguration("rviz", "false")
    return LaunchDescription([no_rviz, describe_rig("cartpole", nodes)])
