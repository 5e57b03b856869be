"""What the launch files share: the arguments, robot_state_publisher, RViz and the recorder."""

import atexit
import itertools
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node, PushRosNamespace
from launch_ros.parameter_descriptions import ParameterValue

from polestep.config.discovery import quick_discovery
from polestep.config.plan import Plan, clean_namespace, plan, require_page
from polestep.config.rviz import rviz_text
from polestep.config.urdf import build_urdf
from polestep.errors import UserError, suggest
from polestep.rig import Rig
from polestep.rigs import find_rig
from polestep.settings import truth

__all__ = ["Run", "describe_rig"]

# Name: (default, description). An empty default leaves the parameter file in charge.
_ARGUMENTS = {
    "namespace": ("", "Namespace of the nodes, and prefix of the frames"),
    "params_file": ("", "A YAML file with the parameters that you change"),
    "set": ("", "Overrides with spaces between them: 'KEY=VALUE NODE.KEY=VALUE'"),
    "controller": ("default", "'none' leaves the plant to a node of your own"),
    "rviz": ("true", "Start RViz"),
    "web": ("false", "Serve the browser page"),
    "lan": ("", "Open the browser page to the local network, with a PIN"),
    "record": ("false", "Record a new bag in the current folder"),
    "use_sim_time": ("", "Put every node on /clock, which a simulated plant then publishes"),
}
_PHYSICS_ARGUMENT = ("false", "Put MuJoCo behind the emulated servos")


@dataclass(frozen=True)
class Run:
    """The outcome of the launch arguments."""

    _plan: Plan

    def options(self, executable: str) -> dict[str, Any]:
        """Return the parameters and the condition of one of the rig's nodes, for `Node(...)`."""
        options = {
            "parameters": [typed(self._plan.parameters(executable))],
            "condition": IfCondition(str(executable in self._plan.nodes)),
            "output": "screen",
        }
        if self._plan.arguments:
            options["arguments"] = self._plan.arguments
        return options


def describe_rig(rig: str, nodes: Callable[[Run], list[Node]]) -> LaunchDescription:
    """Return a launch description of `nodes`, with the arguments and tools that every rig has."""
    found = find_rig(rig)
    declared = _ARGUMENTS | {name: ("", text) for name, text in found.options.items()}
    if found.physics:
        declared["physics"] = _PHYSICS_ARGUMENT

    def start(context: LaunchContext) -> list[Any]:
        return _actions(
            found, nodes, {name: context.launch_configurations[name] for name in declared}
        )

    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def typed(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Mark text as text, which launch would otherwise read as YAML."""
    return {
        key: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for key, value in parameters.items()
    }


def state_publisher(urdf: str, namespace: str, sim_time: bool) -> Node:
    """Return robot_state_publisher, passing on every state whatever its stamp."""
    parameters = {
        "robot_description": urdf,
        "frame_prefix": f"{namespace}/" if namespace else "",
        "ignore_timestamp": True,
        "use_sim_time": sim_time,
    }
    name = "robot_state_publisher"
    return Node(
        package=name,
        executable=name,
        parameters=[typed(parameters)],
        additional_env=quick_discovery(),
    )


def rviz(rig: Rig, namespace: str, sim_time: bool) -> Node:
    """Return RViz, set up for a rig in a namespace."""
    arguments = []
    if rig.rviz:
        folder = tempfile.TemporaryDirectory(prefix="polestep-")
        atexit.register(folder.cleanup)
        path = Path(folder.name, rig.rviz.name)
        path.write_text(rviz_text(rig.rviz, namespace), encoding="utf-8")
        arguments = ["-d", str(path)]
    parameters = [{"use_sim_time": sim_time}]
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=arguments,
        parameters=parameters,
        additional_env=quick_discovery(),
    )


def _actions(rig: Rig, nodes: Callable[[Run], list[Node]], given: dict[str, str]) -> list[Any]:
    def flag(name: str) -> bool:
        return truth(name, given.get(name, "false"))

    namespace = clean_namespace(given["namespace"])
    controllers = ("default", "none", rig.controller)
    if given["controller"] not in controllers:
        raise UserError(f"unknown controller; {suggest(given['controller'], controllers)}")
    direct = [f"{name}={given[name]}" for name in (*rig.options, "lan") if given.get(name)]
    planned = plan(
        rig,
        Path(given["params_file"]).expanduser() if given["params_file"] else None,
        # A space after a comma is inside a list, not between two overrides.
        [*shlex.split(re.sub(r",\s+", ",", given["set"])), *direct],
        namespace=namespace,
        controller=given["controller"] != "none",
        physics=flag("physics"),
        record=flag("record"),
        use_sim_time=flag("use_sim_time") if given["use_sim_time"] else None,
    )
    config = planned.config
    sim_time = config.parameters("web_view").get("use_sim_time", False)
    info = {"rig_config": config.text(), "describe": False}
    actions = [
        *nodes(Run(planned)),
        Node(
            package="polestep",
            executable="rig_info",
            arguments=planned.arguments,
            parameters=[typed(info)],
        ),
        state_publisher(build_urdf(config), namespace, sim_time),
    ]
    if flag("rviz"):
        actions.append(rviz(rig, namespace, sim_time))
    if flag("web"):
        require_page()
        page = [typed(config.parameters("web_view"))]
        actions.append(
            Node(package="polestep", executable="web_view", parameters=page, output="screen")
        )
    group = GroupAction([PushRosNamespace(namespace), *actions] if namespace else actions)
    if not flag("record"):
        return [group]
    # The rig starts on the recorder's first words, so that the bag holds the start of the run.
    recorder, pending = _recorder(rig.name, namespace), [group]

    def heard(_: object) -> GroupAction | None:
        return pending.pop() if pending else None

    wait = OnProcessIO(target_action=recorder, on_stdout=heard, on_stderr=heard)
    return [RegisterEventHandler(wait), recorder]


def _recorder(rig: str, namespace: str) -> ExecuteProcess:
    stem = "_".join(filter(None, [rig, *namespace.split("/"), time.strftime("%Y%m%d_%H%M%S")]))
    names = (f"{stem}_{n}" if n > 1 else stem for n in itertools.count(1))
    folder = next(name for name in names if not Path(name).exists())
    here = f"/{namespace}" if namespace else ""
    topics = f"^({here}(/energy)?/[^/]+|/tf|/tf_static|/diagnostics|/clock)$"
    # These options exist in every distribution, and sqlite3 can be reindexed after a crash.
    command = ["ros2", "bag", "record", "-e", topics, "-o", folder, "-s", "sqlite3"]
    return ExecuteProcess(cmd=command, output="screen", additional_env=quick_discovery())
