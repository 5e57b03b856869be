"""Show a rig's URDF in RViz, with a slider for each joint. Nothing is simulated or driven."""

from launch import Action, LaunchContext, LaunchDescription

from polestep.launching import tools
from polestep.launching.launch_internals import surroundings
from polestep.rig.config.urdf import build_urdf
from polestep.rig.registry import SHIPPED, find_rig
from polestep.ros.startup.launch_plan import (
    WALL_TIME,
    display_config,
    full_namespace,
    state_publisher_parameters,
)
from polestep.ros.startup.rviz import rviz_file
from polestep.settings.conversion import truth

ARGUMENTS = {
    "rig": ("cartpole", f"{', '.join(SHIPPED)}, or your own as module:NAME"),
    "params_file": ("", "A YAML file with the parameters that you change"),
    "set": ("", "Overrides with spaces between them: 'KEY=VALUE KEY=VALUE'"),
    "namespace": ("", "Namespace of the nodes, and prefix of the frames"),
    "gui": ("true", "Show the sliders; without them every joint stays at zero"),
    **tools.RVIZ_ARGUMENTS,
}


def display(context: LaunchContext, given: dict[str, str]) -> list[Action]:
    """Start the sliders, robot_state_publisher and RViz."""
    rig = find_rig(given["rig"])
    around = surroundings(context)
    namespace = full_namespace(around.pushed_namespace, given["namespace"])
    urdf = build_urdf(display_config(rig, given, around), fixed_base=True)
    sliders = "joint_state_publisher_gui" if truth("gui", given["gui"]) else "joint_state_publisher"
    nodes = [
        tools.tool(sliders, WALL_TIME),
        tools.state_publisher(state_publisher_parameters(urdf, namespace) | WALL_TIME),
    ]
    if truth("rviz", given["rviz"]):
        nodes.append(tools.rviz(rviz_file(rig, urdf, namespace, given["rviz_config"]), WALL_TIME))
    return [tools.in_namespace(context, namespace, nodes)]


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments."""
    return tools.describe(ARGUMENTS, display)
