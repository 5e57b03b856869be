"""The parts of a launch file that are not a rig's own: its arguments and the viewers."""

from collections.abc import Callable, Mapping
from typing import Any

import launch.logging
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node, PushRosNamespace
from launch_ros.parameter_descriptions import ParameterValue

from polestep.config.discovery import quick_discovery
from polestep.config.launch_plan import RVIZ, STATE_PUBLISHER
from polestep.config.plan import require_page
from polestep.launch_internals import with_own_arguments

Arguments = Mapping[str, tuple[str | None, str]]  # by name, the default and the description

RVIZ_ARGUMENTS = {
    "rviz": ("true", "Start RViz"),
    "rviz_config": ("", "An RViz file that keeps what you save; a missing one is made"),
}


def describe(
    arguments: Arguments, start: Callable[[LaunchContext, dict[str, str]], list[Any]]
) -> LaunchDescription:
    """Declare the arguments, and then run the actions that `start` makes of their values."""

    def start_with_values(context: LaunchContext) -> list[Any]:
        # This shows our notes among launch's own. Its format fills in no "%s", so use f-strings.
        launch.logging.get_logger("polestep")
        return start(context, {name: context.launch_configurations[name] for name in arguments})

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return with_own_arguments([*declarations, OpaqueFunction(function=start_with_values)])


def in_namespace(namespace: str, actions: list[Any]) -> GroupAction:
    """Run actions in a full namespace, which takes the place of any that was pushed."""
    return GroupAction([PushRosNamespace(f"/{namespace}"), *actions] if namespace else actions)


def typed(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Mark text as text, which launch would otherwise read as YAML. It refuses an empty list."""

    def marked(value: Any) -> Any:
        if isinstance(value, str):
            return ParameterValue(value, value_type=str)
        if isinstance(value, list) and isinstance(value[0], str):
            return ParameterValue(value, value_type=list[str])
        return value

    return {key: marked(value) for key, value in parameters.items() if value != []}


def state_publisher(parameters: Mapping[str, Any]) -> Node:
    """Return robot_state_publisher."""
    return Node(
        package=STATE_PUBLISHER,
        executable=STATE_PUBLISHER,
        parameters=[typed(parameters)],
        additional_env=quick_discovery(),
    )


def rviz(path: object, parameters: Mapping[str, Any]) -> Node:
    """Return RViz, with the layout in a file."""
    return Node(
        package=RVIZ,
        executable=RVIZ,
        arguments=["-d", str(path)],
        parameters=[typed(parameters)],
        additional_env=quick_discovery(),
    )


def web_view(parameters: Mapping[str, Any], arguments: list[str] | None = None) -> Node:
    """Return the browser page's node, or raise UserError if its packages are missing."""
    require_page()
    return Node(
        package="polestep",
        executable="web_view",
        arguments=arguments,
        parameters=[typed(parameters)],
        output="screen",
    )
