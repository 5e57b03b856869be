"""Turn the page's commands into messages, service calls and parameter changes."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from geometry_msgs.msg import PointStamped, Pose, PoseArray, Twist, TwistStamped, Vector3
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header, String
from std_srvs.srv import SetBool, Trigger

from polestep.config.loader import Config
from polestep.page.live import Live
from polestep.rig import topic_types
from polestep.ros.markers import to_point
from polestep.ros.messages import message_class
from polestep.ros.node import RigNode
from polestep.settings import specs

_SERVICES = {"reset": Trigger, "pause": SetBool, "stop": Trigger, "enable": SetBool}
_SET, _GET = "set_parameters_atomically", "get_parameters"


class PageLink:
    """Has no publisher or client until `connect`, which a replay never calls."""

    def __init__(self, node: RigNode[Any], live: Live) -> None:
        self._node, self._live = node, live
        self._publishers: dict[str, Any] = {}
        self._clients: dict[str, Any] = {}
        self._pending: dict[str, Any] = {}
        self._controller, self._live_keys = "", list[str]()
        self._stamped = False

    def connect(self, config: Config) -> None:
        """Reach out to a rig ahead of the first click, since discovery takes a moment."""
        rig, self._stamped = config.rig, config.stamped
        self._controller = controller = rig.controller
        self._live_keys = [k for k, spec in specs(rig.nodes[controller]).items() if spec.live]
        for topic in set(rig.page.sends) - self._publishers.keys():
            kind = message_class(topic_types([rig], self._stamped)[topic])
            self._publishers[topic] = self._node.create_publisher(kind, topic, 10)
        kinds = {
            f"{controller}/{_SET}": SetParametersAtomically,
            f"{controller}/{_GET}": GetParameters,
        }
        for name, kind in (_SERVICES | kinds).items():
            if name not in self._clients:
                self._clients[name] = self._node.create_client(kind, name)

    def send_effort(self, topic: str, joint: str, effort: float) -> None:
        """Publish a JointState with one effort."""
        self._send(topic, JointState(name=[joint], effort=[float(effort)]))

    def send_number(self, topic: str, number: float) -> None:
        """Publish a Float64."""
        self._send(topic, Float64(data=float(number)))

    def send_text(self, topic: str, text: str) -> None:
        """Publish a String."""
        self._send(topic, String(data=text))

    def send_point(self, topic: str, frame: str, point: Sequence[float]) -> None:
        """Publish a PointStamped."""
        self._send(topic, PointStamped(header=self._header(frame), point=to_point(point)))

    def send_poses(self, topic: str, frame: str, points: Sequence[Sequence[float]]) -> None:
        """Publish a PoseArray of positions."""
        poses = [Pose(position=to_point(point)) for point in points]
        self._send(topic, PoseArray(header=self._header(frame), poses=poses))

    def send_velocity(self, topic: str, forward: float, left: float) -> None:
        """Publish a Twist or a TwistStamped, whichever the rig takes."""
        twist = Twist(linear=Vector3(x=forward, y=left))
        stamped = TwistStamped(header=self._header("base_link"), twist=twist)
        self._send(topic, stamped if self._stamped else twist)

    def call(self, service: str, flag: bool | None = None) -> None:
        """Call a Trigger, or with a flag a SetBool."""
        request = Trigger.Request() if flag is None else SetBool.Request(data=flag)
        self._ask(service, request, lambda reply: self._check(reply.success, reply.message))

    def configure(self, values: Mapping[str, Any]) -> None:
        """Change the controller's parameters."""
        changes = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
        self._ask(
            f"{self._controller}/{_SET}",
            SetParametersAtomically.Request(parameters=changes),
            lambda reply: self._check(reply.result.successful, reply.result.reason),
        )

    def poll(self) -> None:
        """Fetch the controller's live parameters, which anyone may have changed."""
        keys, service = self._live_keys, f"{self._controller}/{_GET}"

        def store(reply: Any) -> None:
            values = zip(keys, map(parameter_value_to_python, reply.values), strict=False)
            self._live.parameters.update((k, v) for k, v in values if v is not None)

        if keys and self._clients[service].service_is_ready():
            self._ask(service, GetParameters.Request(names=keys), store)

    def _send(self, topic: str, message: Any) -> None:
        if publisher := self._publishers.get(topic):
            publisher.publish(message)

    def _ask(self, service: str, request: Any, on_reply: Callable[[Any], None]) -> None:
        client = self._clients[service]
        self._check(client.service_is_ready(), f"No node offers {service}, so nothing was done.")
        if (last := self._pending.get(service)) and not last.done():
            client.remove_pending_request(last)  # a dead node would let them pile up
        self._pending[service] = client.call_async(request)
        self._pending[service].add_done_callback(lambda future: on_reply(future.result()))

    def _check(self, fine: bool, reason: str) -> None:
        if not fine:
            self._live.complain(reason, time.monotonic())

    def _header(self, frame: str) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._node.frame(frame))
