"""Declares and pushes `namespace` as Nav2 does, sets parameters, and includes three rigs."""

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, LogInfo
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter


def cartpole(**arguments):
    path = f"{get_package_share_directory('polestep')}/launch/cartpole.launch.py"
    source = PythonLaunchDescriptionSource(path)
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def generate_launch_description():
    namespace = LaunchConfiguration("namespace")
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="r1"),
            DeclareLaunchArgument("rviz", default_value="false"),
            PushRosNamespace(namespace),
            SetParameter("use_sim_time", True),
            SetParameter("r", 0.7),
            cartpole(namespace="a", set="model.pole_length=0.5"),
            GroupAction([PushRosNamespace("b"), cartpole()]),
            GroupAction([PushRosNamespace("c"), cartpole(namespace="d")]),
            LogInfo(msg=["The namespace is still ", namespace, "."]),
        ]
    )
