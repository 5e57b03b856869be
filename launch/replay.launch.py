"""Show a bag in RViz or on the browser page: `ros2 launch polestep replay.launch.py bag:=DIR`.

Only what is displayed is played, and under the namespace `replay`. No command is ever published.
"""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import Shutdown
from launch_ros.actions import Node

from polestep.bags.settings import PlayerSettings
from polestep.launching import tools
from polestep.launching.launch_internals import surroundings
from polestep.rig.config.page_settings import WebSettings
from polestep.ros.startup.launch_plan import WALL_TIME, full_namespace, state_publisher_parameters
from polestep.ros.startup.rviz import rviz_file
from polestep.settings.conversion import truth
from polestep.settings.fields import build
from polestep.settings.keys import flatten
from polestep.settings.optional import require

ARGUMENTS = {
    "bag": (None, "A bag's folder, or one .db3 or .mcap file"),
    "offset": ("0", "Seconds into the bag at which to start"),
    "speed": ("1", "Seconds of the bag a second"),
    "loop": ("true", "Start again from the offset at the end"),
    "rig_namespace": ("", "Which rig to show, if the bag holds several; / is the root"),
    "namespace": ("", "Replay under NAMESPACE/replay, to show two bags at once"),
    **tools.RVIZ_ARGUMENTS,
    "web": ("false", "Serve the browser page, which then has no controls"),
    "web_port": ("8080", "TCP port of the page"),
    "lan": ("false", "Open the browser page to the local network"),
}


def replay(context: LaunchContext, given: dict[str, str]) -> list[Action]:
    """Check the arguments and the bag, then start the player and the viewers."""
    require("A replay", "rosbags")
    from polestep.bags.playback import BagPlayback
    from polestep.bags.reader import Bag

    player = build(PlayerSettings, given)
    page = build(WebSettings, {**given, "replay": True})
    with Bag(Path(player.bag).expanduser(), player.rig_namespace or None) as bag:
        BagPlayback(bag, player)  # which refuses an offset past the end
        rig = bag.rig
        urdf = bag.descriptions()["robot_description"]
    player_namespace = full_namespace(surroundings(context).pushed_namespace, given["namespace"])
    replay_namespace = f"{player_namespace}/replay".lstrip("/")

    publisher_parameters = state_publisher_parameters(urdf, replay_namespace) | WALL_TIME
    viewers = [tools.state_publisher(publisher_parameters)]
    if truth("rviz", given["rviz"]):
        rviz_config = rviz_file(rig, urdf, replay_namespace, given["rviz_config"])
        viewers.append(tools.rviz(rviz_config, WALL_TIME))
    if truth("web", given["web"]):
        viewers.append(tools.web_view(flatten(page)))
    return [
        Node(
            package="polestep",
            executable="bag_player",
            namespace=f"/{player_namespace}",
            parameters=[tools.typed(flatten(player) | WALL_TIME)],
            output="screen",
            on_exit=Shutdown(),
        ),
        tools.in_namespace(context, replay_namespace, viewers),
    ]


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments."""
    return tools.describe(ARGUMENTS, replay)
