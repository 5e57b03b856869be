"""Tell when a recorder has a publisher's messages, so that a plant can wait for it."""

import time
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

PATIENCE = 15.0  # s
_RECORDERS = ("bag_recorder", "rosbag2_recorder")  # ours, and `ros2 bag record`


class RecorderWait:
    """Call `is_over` before each message, until it says yes."""

    def __init__(self, node: Node, publisher: Any) -> None:
        self._node, self._publisher = node, publisher
        self._deadline = time.monotonic() + PATIENCE
        self._sent_to_recorder = False

    def is_over(self) -> bool:
        """Say whether a recorder has acknowledged a message, or the patience is used up."""
        if time.monotonic() > self._deadline:
            self._node.get_logger().warning("No recorder has answered, so the run starts without.")
            return True
        if self._sent_to_recorder:
            return bool(self._publisher.wait_for_all_acked(Duration(nanoseconds=1)))
        subscribers = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        matched = self._publisher.get_subscription_count() >= len(subscribers)
        self._sent_to_recorder = matched and any(s.node_name in _RECORDERS for s in subscribers)
        return False
