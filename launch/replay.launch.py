"""Show a bag in RViz or on the browser page: `ros2 launch polestep replay.launch.py bag:=DIR`.

Only what is displayed is played, and under the namespace `replay`. No command is ever published.
"""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch_ros.actions import Node, PushRosNamespace

from polestep.bags.settings import PlayerSettings
from polestep.config.plan import clean_namespace, require_page
from polestep.config.web import WebSettings
from polestep.launching import rviz, state_publisher, typed
from polestep.optional import require
from polestep.settings import build, flatten, truth

ARGUMENTS = {
    "offset": ("0", "Seconds into the bag at which to start"),
    "speed": ("1", "Seconds of the bag a second"),
    "loop": ("true", "Start again from the offset at the end"),
    "rig_namespace": ("", "Which rig to show, if the bag holds several; / is the root"),
    "namespace": ("", "Replay under NAMESPACE/replay, to show two bags at once"),
    "rviz": ("true", "Start RViz"),
    "web": ("false", "Serve the browser page, which then has no controls"),
    "web_port": ("8080", "TCP port of the page"),
    "lan": ("false", "Open the browser page to the local network"),
}


def replay(context: LaunchContext) -> list[Any]:
    """Check the arguments and the bag, then start the player and the viewers."""
    require("A replay", "rosbags")
    from polestep.bags.playback import Playback
    from polestep.bags.reader import Bag

    given = context.launch_configurations
    player, page = build(PlayerSettings, given), build(WebSettings, {**given, "replay": True})
    with Bag(Path(player.bag).expanduser(), player.rig_namespace or None) as bag:
        Playback(bag, player)  # which refuses an offset past the end
        rig, urdf = bag.rig, bag.descriptions()["robot_description"]
    outer = clean_namespace(given["namespace"])
    inner = f"{outer}/replay".lstrip("/")

    viewers = [state_publisher(urdf, inner, sim_time=False)]
    if truth("rviz", given["rviz"]):
        viewers.append(rviz(rig, inner, sim_time=False))
    if truth("web", given["web"]):
        require_page()
        parameters = [typed(flatten(page))]
        viewers.append(
            Node(package="polestep", executable="web_view", parameters=parameters, output="screen")
        )
    return [
        Node(
            package="polestep",
            executable="bag_player",
            namespace=f"/{outer}",
            parameters=[typed(flatten(player))],
            output="screen",
            on_exit=Shutdown(),
        ),
        GroupAction([PushRosNamespace(inner), *viewers]),
    ]


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag's folder, or one .db3 or .mcap file"),
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=replay),
        ]
    )
