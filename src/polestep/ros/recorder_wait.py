"""Find out when a recorder gets a publisher's messages, so that a plant can wait for it."""

import time

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher

PATIENCE = 15.0  # s
_RECORDERS = ("bag_recorder", "rosbag2_recorder")  # ours, and `ros2 bag record`


class RecorderWait:
    """Call `is_over` before publishing each message, until it returns True."""

    def __init__(self, node: Node, publisher: Publisher) -> None:
        self._node = node
        self._publisher = publisher
        self._deadline = time.monotonic() + PATIENCE
        self._has_sent_to_recorder = False

    def is_over(self) -> bool:
        """Return whether a recorder has acknowledged a message, or PATIENCE has passed."""
        if time.monotonic() > self._deadline:
            self._node.get_logger().warning("No recorder has answered, so the run starts without.")
            return True
        if self._has_sent_to_recorder:
            return bool(self._publisher.wait_for_all_acked(Duration(nanoseconds=1)))
        # The caller's next message reaches the recorder only if DDS has already matched it.
        subscribers = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        has_a_recorder = any(subscriber.node_name in _RECORDERS for subscriber in subscribers)
        all_are_matched = self._publisher.get_subscription_count() >= len(subscribers)
        self._has_sent_to_recorder = has_a_recorder and all_are_matched
        return False
