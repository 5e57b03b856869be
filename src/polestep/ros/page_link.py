"""Turn the page's commands into messages, service calls and parameter changes."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped, Pose, PoseArray, Twist, TwistStamped, Vector3
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header, String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from polestep.rig.config.loader import Config
from polestep.rig.definition import topic_types
from polestep.rig.panel.commands import CallService, Command, Publish, SetParameter, answered
from polestep.rig.panel.live_state import Live
from polestep.ros.markers import to_point
from polestep.ros.messages import message_class
from polestep.ros.node import RigNode
from polestep.settings.fields import specs

_SERVICES = {"reset": Trigger, "pause": SetBool, "stop": Trigger, "enable": SetBool}
_SET, _GET = "set_parameters_atomically", "get_parameters"


def _twist(velocity: Any) -> Twist:
    forward, left, turn = velocity
    return Twist(linear=Vector3(x=forward, y=left), angular=Vector3(z=turn))


# By a topic's type, the message for a command's value and a header.
_MESSAGES: dict[type, Callable[[Any, Header], Any]] = {
    Float64: lambda number, _: Float64(data=float(number)),
    String: lambda text, _: String(data=text),
    JointState: lambda efforts, _: JointState(name=list(efforts), effort=list(efforts.values())),
    JointTrajectory: lambda pose, _: JointTrajectory(
        joint_names=list(pose), points=[JointTrajectoryPoint(positions=list(pose.values()))]
    ),
    PointStamped: lambda point, header: PointStamped(header=header, point=to_point(point)),
    PoseArray: lambda points, header: PoseArray(
        header=header, poses=[Pose(position=to_point(point)) for point in points]
    ),
    Twist: lambda velocity, _: _twist(velocity),
    TwistStamped: lambda velocity, header: TwistStamped(header=header, twist=_twist(velocity)),
}


class PageLink:
    """Has no publisher or client until `connect`, which a replay never calls."""

    def __init__(self, node: RigNode[Any], live: Live) -> None:
        self._node, self._live = node, live
        self._publishers: dict[str, Any] = {}
        self._clients: dict[str, Any] = {}
        self._pending: dict[str, Any] = {}
        self._live_keys: dict[str, list[str]] = {}  # by node
        self._changes = 0  # how often the page has set a parameter

    def connect(self, config: Config) -> None:
        """Reach out to a rig ahead of the first click, since discovery takes a moment."""
        rig, services = config.rig, dict(_SERVICES)
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
        types = topic_types([rig], config.stamped)
        self._publishers = {
            topic: self._node.create_publisher(message_class(types[topic]), topic, 10)
            for topic in rig.page.sends
        }
        self._live_keys = {}
        for node in (rig.controller, rig.plant):
            self._live.parameters[node] = config.parameters(node)
            settings = config.settings(node, rig.nodes[node])
            self._live_keys[node] = [key for key, spec in specs(settings).items() if spec.live]
            services |= {f"{node}/{_SET}": SetParametersAtomically, f"{node}/{_GET}": GetParameters}
        for name, kind in services.items():
            if name not in self._clients:
                self._clients[name] = self._node.create_client(kind, name)

    def send(self, command: Command) -> Future[str] | None:
        """Return the coming reason for a refusal, or None if no node is there to hear it."""
        if isinstance(command, Publish):
            return self._publish(command)
        if isinstance(command, CallService):
            return self._call(command)
        return self._set(command)

    def poll(self) -> None:
        """Fetch the live parameters, which anyone may have changed."""
        for node, keys in self._live_keys.items():
            if keys:
                store = partial(self._store, node, keys, self._changes)
                self._ask(f"{node}/{_GET}", GetParameters.Request(names=keys), store)

    def _publish(self, command: Publish) -> Future[str] | None:
        publisher = self._publishers[command.topic]
        if not publisher.get_subscription_count():
            return None
        stamp = self._node.get_clock().now().to_msg()
        header = Header(stamp=stamp, frame_id=self._node.frame(command.frame))
        publisher.publish(_MESSAGES[publisher.msg_type](command.value, header))
        return answered()

    def _call(self, call: CallService) -> Future[str] | None:
        def refusal(reply: Any) -> str:
            return "" if reply.success else reply.message or f"{call.service} was refused."

        request = Trigger.Request() if call.flag is None else SetBool.Request(data=call.flag)
        return self._ask(call.service, request, refusal)

    def _set(self, change: SetParameter) -> Future[str] | None:
        def refusal(reply: Any) -> str:
            if not reply.result.successful:
                return reply.result.reason or f"{change.node} refused that {change.key}."
            self._live.parameters[change.node][change.key] = change.value
            self._changes += 1
            return ""

        parameter = Parameter(change.key, value=change.value).to_parameter_msg()
        request = SetParametersAtomically.Request(parameters=[parameter])
        return self._ask(f"{change.node}/{_SET}", request, refusal)

    def _store(self, node: str, keys: list[str], changes: int, reply: Any) -> str:
        if changes == self._changes:  # or the reply may be older than what the page has set since
            values = zip(keys, map(parameter_value_to_python, reply.values), strict=False)
            self._live.parameters[node].update((k, v) for k, v in values if v is not None)
        return ""

    def _ask(self, service: str, request: Any, read: Callable[[Any], str]) -> Future[str] | None:
        client = self._clients[service]
        if not client.service_is_ready():
            return None
        if (last := self._pending.get(service)) and not last.done():
            client.remove_pending_request(last)  # a dead node would let them pile up
        answer: Future[str] = Future()
        self._pending[service] = client.call_async(request)
        self._pending[service].add_done_callback(lambda f: answer.set_result(read(f.result())))
        return answer
