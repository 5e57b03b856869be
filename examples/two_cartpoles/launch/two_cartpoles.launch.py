"""Two cart-poles in one RViz: polestep's controller in `left`, and ours in `right`."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node, PushRosNamespace

OURS = Path(get_package_share_directory("two_cartpoles"))
POLESTEP = Path(get_package_share_directory("polestep"))


def rig(namespace: str, launch_file: Path, x: float) -> GroupAction:
    """Include a rig under a namespace, and put its `world` frame x metres along the table."""
    arguments = {"params_file": str(OURS / "config" / "params.yaml"), "rviz": "false"}
    place = ["--x", str(x), "--frame-id", "table", "--child-frame-id", f"{namespace}/world"]
    return GroupAction(
        [
            PushRosNamespace(namespace),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(launch_file)), launch_arguments=arguments.items()
            ),
            Node(package="tf2_ros", executable="static_transform_publisher", arguments=place),
        ]
    )


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("rviz", default_value="true", description="Start RViz"),
            rig("left", POLESTEP / "launch" / "cartpole.launch.py", x=-1.6),
            rig("right", OURS / "launch" / "my_cartpole.launch.py", x=1.6),
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(OURS / "config" / "two_cartpoles.rviz")],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
