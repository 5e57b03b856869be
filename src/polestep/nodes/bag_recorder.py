"""Record a rig's topics as a rosbag2, where there is no `ros2 bag record`."""

import time
from pathlib import Path

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from polestep.bags.settings import RecorderSettings
from polestep.rig.definition import topic_types
from polestep.rig.registry import known_rigs
from polestep.rig.topics import DESCRIPTIONS
from polestep.ros.command_line import named_rig
from polestep.ros.diagnostics import ERROR, Status
from polestep.ros.messages import message_class
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.process import run
from polestep.settings.errors import UserError
from polestep.settings.optional import require

_FLUSH_PERIOD = 0.5  # s, and so about the most that a kill loses
_RELIABLE = QoSProfile(depth=2000)
_BEST_EFFORT = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)


class BagRecorder(RigNode[RecorderSettings]):
    """Subscribes to the topics of every known rig, so that it is ready before a rig starts."""

    def __init__(self) -> None:
        super().__init__("bag_recorder", RecorderSettings)
        require("Recording", "rosbags")
        from polestep.bags.writer import BagWriter

        directory = Path(self.settings.directory)
        self._bag = BagWriter(directory)
        self._has_logged_failure = False
        self._has_heard_a_state = False

        rigs = known_rigs(named_rig())
        self._types = topic_types(rigs, stamped=self.settings.enable_stamped_cmd_vel)
        self._reliable_subscriptions: dict[str, Subscription] = {}
        for topic in self._types:
            if topic in DESCRIPTIONS:
                self._record(topic, LATCHED)
            else:
                self._reliable_subscriptions[topic] = self._record(topic, _RELIABLE)
        self.every(_FLUSH_PERIOD, self._flush)
        self.every(_FLUSH_PERIOD, self._match_publishers)

        if self._bag.path != directory.expanduser().resolve():
            print(f"{self.settings.directory} is in use, and stays as it is.")
        print(f"Recording to {self._bag.path}", flush=True)

    def diagnose(self) -> Status:
        """Say whether messages still reach the disk."""
        if self._bag.failure:
            return Status(ERROR, self._bag.failure)
        return Status(message="recording")

    def close(self) -> None:
        """Finish the bag, or raise UserError if it lacks anything."""
        self._bag.close()
        if self._bag.failure:
            raise UserError(self._bag.failure)

    def _record(self, topic: str, qos: QoSProfile) -> Subscription:
        full_name = self.resolve_topic_name(topic)
        kind = self._types[topic]

        def write(data: bytes) -> None:
            self._bag.write(full_name, kind, time.time_ns(), data, latched=qos is LATCHED)
            if topic == "joint_states" and not self._has_heard_a_state:
                self._has_heard_a_state = True
                print("Recording joint_states", flush=True)

        return self.create_subscription(message_class(kind), topic, write, qos, raw=True)

    def _flush(self) -> None:
        self._bag.flush()
        if self._bag.failure and not self._has_logged_failure:  # the rig runs on, unrecorded
            self._has_logged_failure = True
            self.get_logger().error(self._bag.failure)

    def _match_publishers(self) -> None:
        """Switch a topic to best effort if a publisher uses that, so as to hear that one too."""
        for topic, subscription in list(self._reliable_subscriptions.items()):
            publishers = self.get_publishers_info_by_topic(subscription.topic_name)
            reliabilities = [publisher.qos_profile.reliability for publisher in publishers]
            if ReliabilityPolicy.BEST_EFFORT in reliabilities:
                del self._reliable_subscriptions[topic]
                self.destroy_subscription(subscription)
                self._record(topic, _BEST_EFFORT)


def main() -> None:
    """Run the node."""
    run(BagRecorder)
