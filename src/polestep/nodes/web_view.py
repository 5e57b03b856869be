"""Serve the browser page of whichever rig runs in this namespace."""

from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from visualization_msgs.msg import MarkerArray

from polestep.rig.config.loader import config_from_text
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.panel.common_controls import panel_of
from polestep.rig.panel.controls import Panel
from polestep.rig.panel.live_state import Live
from polestep.rig.registry import known_rigs
from polestep.rig.topics import DESCRIPTIONS, ENERGIES, REPLAY_TIME
from polestep.ros.diagnostics import Status
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.page_link import PageLink
from polestep.ros.process import named_rig, run
from polestep.ros.startup.run_plan import require_page

# Best effort, so that no publisher ever waits for the page or sends it anything twice.
_WATCHING = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


class WebView(RigNode[WebSettings]):
    """Only a client of the rig: it learns all that it shows from topics."""

    def __init__(self) -> None:
        super().__init__("web_view", WebSettings)
        require_page(*(["qrcode"] if self.settings.lan else []))
        from polestep.page.feed import Feed
        from polestep.page.page import FRAME_RATE, Page

        live, self._texts, self._own_rig = Live(), dict[str, str](), named_rig()
        self._link = PageLink(self, live)
        self._page = Page(self.settings, live, self._link)
        feed = Feed(self._page, self.get_namespace())
        for topic in DESCRIPTIONS:
            self.subscribe(String, topic, partial(self._on_description, topic), LATCHED)
        for topic in ENERGIES[:3]:
            self.subscribe(Float64, topic, partial(feed.number, topic))
        self.subscribe(JointState, "joint_states", feed.state, _WATCHING)
        self.subscribe(MarkerArray, "markers", feed.markers)
        layouts = [rig.page for rig in known_rigs(self._own_rig)]
        for topic in {name for layout in layouts for name in layout.shows}:
            self.subscribe(PoseArray, topic, partial(feed.poses, topic))
        for topic in {layout.true_pose for layout in layouts if layout.true_pose}:
            self.subscribe(Odometry, topic, feed.true_pose)
        if self.settings.replay:
            self.subscribe(Float64, REPLAY_TIME, lambda time: feed.replay_time(time.data))
        diagnostics = "diagnostics" if self.settings.replay else "/diagnostics"
        self.subscribe(DiagnosticArray, diagnostics, feed.diagnostics, _WATCHING)
        self.every(1 / FRAME_RATE, self._page.tick)
        self.every(0.5, self._link.poll)

    def diagnose(self) -> Status:
        """Say whether there is a rig to show."""
        return Status(message="serving" if self._page.shown else "waiting for a rig")

    def close(self) -> None:
        """Stop serving."""
        self._page.close()

    def _on_description(self, topic: str, message: String) -> None:
        if self._texts.get(topic) != message.data:
            self._texts[topic] = message.data
            if len(self._texts) == len(DESCRIPTIONS):
                self._show_rig()

    def _show_rig(self) -> None:
        config = config_from_text(self._texts["rig_config"], self._own_rig)
        if not self.settings.replay:
            self._link.connect(config)
        panel = Panel() if self.settings.replay else panel_of(config)
        self._page.show(config.rig, self._texts["robot_description"], panel)


def main() -> None:
    """Run the node."""
    run(WebView)


if __name__ == "__main__":
    main()
