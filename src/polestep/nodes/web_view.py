"""Serve the browser page of whichever rig runs in this namespace."""

import math
import time
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from visualization_msgs.msg import MarkerArray

from polestep.config.loader import config_from_text
from polestep.config.plan import require_page
from polestep.config.web import WebSettings
from polestep.page.live import Live, NodeStatus
from polestep.rigs import known_rigs
from polestep.ros.diagnostics import Status
from polestep.ros.messages import to_nanoseconds
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.page_link import PageLink
from polestep.ros.process import named_rig, run
from polestep.topics import DESCRIPTIONS, ENERGIES, node_in

FRAME_RATE = 30.0  # Hz
# Best effort, so that no publisher ever waits for the page or sends it anything twice.
_WATCHING = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_MAX_SIGNALS = 500


class WebView(RigNode[WebSettings]):
    """Only a client of the rig: it learns all that it shows from topics."""

    def __init__(self) -> None:
        super().__init__("web_view", WebSettings)
        require_page(*(["qrcode"] if self.settings.lan else []))
        from polestep.page.page import Page

        self._live, self._texts = Live(), dict[str, str]()
        self._own_rig = named_rig()
        self._link = PageLink(self, self._live)
        self._page = Page(self.settings, self._live, self._link)
        for topic in DESCRIPTIONS:
            self.subscribe(String, topic, partial(self._on_description, topic), LATCHED)
        for topic in ENERGIES[:3]:
            self.subscribe(Float64, topic, partial(self._on_energy, topic))
        self.subscribe(JointState, "joint_states", self._on_state, _WATCHING)
        self.subscribe(MarkerArray, "markers", self._on_markers)
        for topic in {name for rig in known_rigs(self._own_rig) for name in rig.page.shows}:
            self.subscribe(PoseArray, topic, partial(self._on_poses, topic))
        diagnostics = "diagnostics" if self.settings.replay else "/diagnostics"
        self.subscribe(DiagnosticArray, diagnostics, self._on_diagnostics, _WATCHING)
        self.every(1 / FRAME_RATE, self._page.tick)
        self.every(0.5, self._link.poll)

    def diagnose(self) -> Status:
        """Say whether there is a rig to show."""
        return Status(message="serving" if self._page.rig else "waiting for a rig")

    def close(self) -> None:
        """Stop serving."""
        self._page.close()

    def _on_description(self, topic: str, message: String) -> None:
        if self._texts.get(topic) != message.data:
            self._texts[topic] = message.data
            if len(self._texts) == len(DESCRIPTIONS):
                config = config_from_text(self._texts["rig_config"], self._own_rig)
                self._page.show(config, self._texts["robot_description"])
                if not self.settings.replay:
                    self._link.connect(config)

    def _on_state(self, message: JointState) -> None:
        for kind in ("position", "velocity", "effort"):
            for joint, value in zip(message.name, getattr(message, kind), strict=False):
                self._signal(f"{kind}/{joint}", value)
        if (rig := self._page.rig) and set(message.name).intersection(rig.config.rig.joints):
            stamp = to_nanoseconds(message.header.stamp) or time.time_ns()
            rig.history.sample(stamp / 1e9, self._live.signals)

    def _on_energy(self, topic: str, message: Float64) -> None:
        self._signal(topic, message.data)

    def _signal(self, name: str, value: float) -> None:
        signals = self._live.signals
        if math.isfinite(value) and (name in signals or len(signals) < _MAX_SIGNALS):
            signals[name] = value

    def _on_markers(self, message: MarkerArray) -> None:
        if self._page.rig:
            self._page.rig.scene.markers.take(message.markers)

    def _on_poses(self, topic: str, message: PoseArray) -> None:
        points = (pose.position for pose in message.poses)
        self._live.poses[topic] = [(point.x, point.y, point.z) for point in points]

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            node = node_in(self.get_namespace(), status.name)
            if node and node != self.get_name():
                values, now = {pair.key: pair.value for pair in status.values}, time.monotonic()
                self._live.hear(node, NodeStatus(status.level[0], status.message, values, now))
                if "hardware" in values:
                    self._page.access.hear_bridge(values["hardware"], now)


def main() -> None:
    """Run the node."""
    run(WebView)


if __name__ == "__main__":
    main()
