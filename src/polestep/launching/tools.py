"""The parts of a launch file that are not a rig's own: its arguments and the viewers."""

import shutil
from collections.abc import Callable, Mapping

import launch.logging
from ament_index_python import PackageNotFoundError, get_package_prefix
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node, PushRosNamespace
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from polestep.launching.launch_internals import with_own_arguments
from polestep.ros.startup.discovery import quick_discovery
from polestep.ros.startup.launch_plan import RVIZ, STATE_PUBLISHER
from polestep.ros.startup.parent_watch import starter_environment
from polestep.ros.startup.run_plan import require_page
from polestep.settings.errors import UserError

Arguments = Mapping[str, tuple[str | None, str]]  # by name, the default and the description

RVIZ_ARGUMENTS = {
    "rviz": ("true", "Start RViz"),
    "rviz_config": ("", "An RViz file that keeps what you save; a missing one is made"),
}
_WAYS_ROUND = {
    RVIZ: "pass rviz:=false",
    "ros2bag": "leave record:=true out",
    "joint_state_publisher_gui": "pass gui:=false",
}


def describe(
    arguments: Arguments, start: Callable[[LaunchContext, dict[str, str]], list[Action]]
) -> LaunchDescription:
    """Declare the arguments, and then run the actions that `start` makes of their values."""

    def start_with_values(context: LaunchContext) -> list[Action]:
        # This shows our notes among launch's own. Its format fills in no "%s", so use f-strings.
        launch.logging.get_logger("polestep")
        context.environment.update(starter_environment())
        return start(context, {name: context.launch_configurations[name] for name in arguments})

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    # The group keeps our changes of the environment from the rest of a parent's launch file.
    group = GroupAction([OpaqueFunction(function=start_with_values)])
    return with_own_arguments([*declarations, group])


def require_package(package: str) -> None:
    """Raise UserError unless a ROS package is installed."""
    try:
        get_package_prefix(package)
    except PackageNotFoundError:
        way_out = _WAYS_ROUND.get(package, "source its workspace")
        raise UserError(
            f"The ROS package {package} was not found, so nothing has started. "
            f"Install it with rosdep, or {way_out}."
        ) from None


def require_executables(context: LaunchContext, actions: list[Action]) -> None:
    """Raise an error now for a node that is missing. Later on, launch would abandon the others."""
    for node in actions:
        if isinstance(node, Node) and node.node_package and _will_start(context, node):
            package = normalize_to_list_of_substitutions(node.node_package)
            require_package(perform_substitutions(context, package))
            ExecutableInPackage(node.node_executable, package).perform(context)


def _will_start(context: LaunchContext, node: Node) -> bool:
    return node.condition is None or bool(node.condition.evaluate(context))


def in_namespace(context: LaunchContext, namespace: str, actions: list[Action]) -> GroupAction:
    """Run actions in a full namespace, which takes the place of any that was pushed."""
    require_executables(context, actions)
    return GroupAction([PushRosNamespace(f"/{namespace}"), *actions] if namespace else actions)


def typed(parameters: Mapping[str, object]) -> dict[str, object]:
    """Mark text as text, which launch would otherwise read as YAML. It refuses an empty list."""

    def marked(value: object) -> object:
        if isinstance(value, str):
            return ParameterValue(value, value_type=str)
        if isinstance(value, list) and isinstance(value[0], str):
            return ParameterValue(value, value_type=list[str])
        return value

    return {key: marked(value) for key, value in parameters.items() if value != []}


def ends_with_launch() -> str:
    """Return a command prefix that ends a program when launch has gone, as our own nodes do."""
    return "setpriv --pdeathsig TERM" if shutil.which("setpriv") else ""


def tool(name: str, parameters: Mapping[str, object], arguments: list[str] | None = None) -> Node:
    """Return a node of ROS's own, whose package and executable have the same name."""
    return Node(
        package=name,
        executable=name,
        exec_name=name,
        prefix=ends_with_launch(),
        arguments=arguments,
        parameters=[typed(parameters)],
        additional_env=quick_discovery(),
    )


def state_publisher(parameters: Mapping[str, object]) -> Node:
    """Return robot_state_publisher."""
    return tool(STATE_PUBLISHER, parameters)


def rviz(path: object, parameters: Mapping[str, object]) -> Node:
    """Return RViz, with the layout in a file."""
    return tool(RVIZ, parameters, ["-d", str(path)])


def web_view(parameters: Mapping[str, object], arguments: list[str] | None = None) -> Node:
    """Return the browser page's node, or raise UserError if its packages are missing."""
    require_page()
    return Node(
        package="polestep",
        executable="web_view",
        arguments=arguments,
        parameters=[typed(parameters)],
        output="screen",
    )
