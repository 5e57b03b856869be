"""Turn the page's commands into messages, service calls and parameter changes."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from geometry_msgs.msg import PointStamped, Pose, PoseArray, Twist, Vector3
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header, String
from std_srvs.srv import SetBool, Trigger

from polestep.config.rigs import RIGS
from polestep.nodes._base import RigNode
from polestep.nodes._markers import point
from polestep.nodes._types import message_class
from polestep.settings import specs
from polestep.view.page.live import Live, Point

_TOPICS = {
    "cartpole": ("disturbance", "cart_target"),
    "arm": ("tip_target",),
    "biped": ("cmd_vel", "motion", "foot_goals"),
}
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

    def connect(self, rig: str) -> None:
        """Reach out to a rig ahead of the first click, since discovery takes a moment."""
        self._controller = controller = RIGS[rig].controller
        self._live_keys = [k for k, spec in specs(RIGS[rig].nodes[controller]).items() if spec.live]
        for topic in set(_TOPICS[rig]) - self._publishers.keys():
            self._publishers[topic] = self._node.create_publisher(message_class(topic), topic, 10)
        kinds = {
            f"{controller}/{_SET}": SetParametersAtomically,
            f"{controller}/{_GET}": GetParameters,
        }
        for name, kind in (_SERVICES | kinds).items():
            if name not in self._clients:
                self._clients[name] = self._node.create_client(kind, name)

    def push(self, joint: str, effort: float) -> None:
        """Disturb a joint."""
        self._publishers["disturbance"].publish(JointState(name=[joint], effort=[float(effort)]))

    def aim_cart(self, x: float) -> None:
        """Send the cart's target."""
        self._publishers["cart_target"].publish(Float64(data=float(x)))

    def aim_tip(self, x: float, z: float) -> None:
        """Send the arm's target."""
        target = PointStamped(header=self._header("world"), point=point((x, 0.0, z)))
        self._publishers["tip_target"].publish(target)

    def place_feet(self, soles: Sequence[Point]) -> None:
        """Send the goals of both soles."""
        poses = [Pose(position=point(sole)) for sole in soles]
        self._publishers["foot_goals"].publish(
            PoseArray(header=self._header("base_link"), poses=poses)
        )

    def start_motion(self, name: str) -> None:
        """Choose the biped's motion."""
        self._publishers["motion"].publish(String(data=name))

    def walk(self, forward: float, left: float) -> None:
        """Send `cmd_vel`."""
        if publisher := self._publishers.get("cmd_vel"):
            publisher.publish(Twist(linear=Vector3(x=forward, y=left)))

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
