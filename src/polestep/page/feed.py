"""Put a rig's messages on the page. They may be rclpy's, or those that are read from a bag."""

import time
from typing import Any

import trimesh

from polestep.page.page import Page
from polestep.rig.panel.live_state import TRUE_POSE
from polestep.rig.topics import ONLOOKERS, node_in

_transforms: Any = trimesh.transformations


class Feed:
    """Has a method for each kind of message. `namespace` is the rig's."""

    def __init__(self, page: Page, namespace: str) -> None:
        self._page, self._live, self._namespace = page, page.live, namespace

    def state(self, message: Any) -> None:
        """Take a JointState."""
        for kind in ("position", "velocity", "effort"):
            for joint, value in zip(message.name, getattr(message, kind), strict=False):
                self._live.set_signal(f"{kind}/{joint}", value)
        shown = self._page.shown
        if shown and not self._page.replay and set(message.name).intersection(shown.rig.joints):
            self._live.last_state, stamp = time.monotonic(), message.header.stamp
            shown.history.sample(stamp.sec + stamp.nanosec / 1e9 or time.time(), self._live.signals)

    def replay_time(self, seconds: float) -> None:
        """Take the time in a bag that the messages have reached."""
        if self._page.shown:
            self._page.shown.history.sample_at(seconds, self._live.signals)

    def number(self, topic: str, message: Any) -> None:
        """Take a Float64."""
        self._live.set_signal(topic, message.data)

    def markers(self, message: Any) -> None:
        """Take a MarkerArray."""
        self._page.viewer.take_markers(message.markers)

    def poses(self, topic: str, message: Any) -> None:
        """Take a PoseArray."""
        points = (pose.position for pose in message.poses)
        self._live.poses[topic] = [(point.x, point.y, point.z) for point in points]

    def true_pose(self, message: Any) -> None:
        """Take a simulator's Odometry of a walking base."""
        at, turn = message.pose.pose.position, message.pose.pose.orientation
        angles = _transforms.euler_from_quaternion([turn.w, turn.x, turn.y, turn.z], "rzyx")
        names = ("x", "y", "z", "yaw", "pitch", "roll")
        for name, value in zip(names, (at.x, at.y, at.z, *angles), strict=True):
            self._live.set_signal(f"{TRUE_POSE}/base_{name}", value)

    def diagnostics(self, message: Any) -> None:
        """Take a DiagnosticArray."""
        hidden = ONLOOKERS if self._page.replay else ("web_view",)
        for status in message.status:
            node = node_in(self._namespace, status.name)
            if node and node not in hidden:
                values, now = {pair.key: pair.value for pair in status.values}, time.monotonic()
                level = status.level[0] if isinstance(status.level, bytes) else int(status.level)
                self._live.hear(node, level, status.message, values, now)
                if "hardware" in values and not self._page.replay:
                    self._page.access.hear_bridge(values["hardware"], now)
