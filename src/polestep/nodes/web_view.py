"""Serve the browser page of whichever rig runs in this namespace."""

import time
from functools import partial

from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from polestep.rig.config.loader import config_from_text
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.panel.common_controls import panel_of
from polestep.rig.panel.controls import Panel
from polestep.rig.panel.live_state import LiveState
from polestep.rig.registry import known_rigs
from polestep.rig.topics import DESCRIPTIONS
from polestep.ros.command_line import named_rig
from polestep.ros.diagnostics import Status
from polestep.ros.messages import message_class
from polestep.ros.node import FRESH, LATCHED, RigNode
from polestep.ros.page_link import PageLink
from polestep.ros.process import run
from polestep.ros.startup.run_plan import require_page

# Several nodes publish on these, so they need a longer queue. Like FRESH it is best effort, so
# that no publisher ever waits for the page or sends it anything twice.
_BUSY_TOPICS = ("joint_states", "/diagnostics")
_LONG_QUEUE = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_POLL_PERIOD = 0.5  # s between two readings of the rig's parameters


class WebView(RigNode[WebSettings]):
    """A client of the rig, which learns all that it shows from topics."""

    def __init__(self) -> None:
        super().__init__("web_view", WebSettings)
        lan_packages = ["qrcode"] if self.settings.lan else []
        require_page(*lan_packages)
        from polestep.page.feed import Feed
        from polestep.page.page import FRAME_RATE, Page

        self._descriptions: dict[str, str] = {}  # by topic
        self._own_rig = named_rig()
        live = LiveState()
        self._link = PageLink(self, live)
        self._page = Page(self.settings, live, self._link)

        for topic in DESCRIPTIONS:
            self.subscribe(String, topic, partial(self._on_description, topic), LATCHED)
        layouts = [rig.page for rig in known_rigs(self._own_rig)]
        feed = Feed(self._page, self.get_namespace(), layouts)
        for topic, kind in feed.types.items():
            qos = _LONG_QUEUE if topic in _BUSY_TOPICS else FRESH
            # A replay keeps even its diagnostics in its own namespace.
            name = topic.lstrip("/") if self.settings.replay else topic
            self.subscribe(message_class(kind), name, partial(feed.take, topic), qos)
        self.every(1 / FRAME_RATE, lambda: self._page.tick(time.monotonic()))
        self.every(_POLL_PERIOD, self._link.poll)

    def diagnose(self) -> Status:
        """Say whether there is a rig to show."""
        return Status(message="serving" if self._page.shown else "waiting for a rig")

    def close(self) -> None:
        """Stop serving."""
        self._page.close()

    def _on_description(self, topic: str, message: String) -> None:
        if self._descriptions.get(topic) == message.data:
            return
        self._descriptions[topic] = message.data
        if len(self._descriptions) == len(DESCRIPTIONS):
            self._show_rig()

    def _show_rig(self) -> None:
        config = config_from_text(self._descriptions["rig_config"], self._own_rig)
        if self.settings.replay:
            panel = Panel()
        else:
            self._link.connect(config)
            panel = panel_of(config)
        self._page.show(config.rig, self._descriptions["robot_description"], panel)


def main() -> None:
    """Run the node."""
    run(WebView)
