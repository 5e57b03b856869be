"""Publish a bag's display topics under `replay/`, where no controller listens."""

import time
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64, String

from polestep.bags.settings import PlayerSettings
from polestep.ros.diagnostics import Status
from polestep.ros.messages import message_class
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.process import run
from polestep.settings.errors import UserError
from polestep.settings.optional import require

_DISCOVERY = 2.0  # s to wait before playing, in which a controller under replay/ would show up
_PLAY_PERIOD = 0.005  # s
_STATUS_PERIOD = 0.5  # s


class BagPlayer(RigNode[PlayerSettings]):
    """Makes a `BagPlayback` look like a rig that runs now, in the namespace `replay`."""

    def __init__(self) -> None:
        super().__init__("bag_player", PlayerSettings)
        require("A replay", "rosbags")
        from polestep.bags.playback import BagPlayback
        from polestep.bags.reader import Bag

        if not self.settings.bag:
            raise UserError("Name the bag to play, with: --ros-args -p bag:=PATH")
        self._bag = Bag(Path(self.settings.bag).expanduser(), self.settings.rig_namespace or None)
        self._playback = BagPlayback(self._bag, self.settings)

        for topic, text in self._bag.descriptions().items():
            self.create_publisher(String, f"replay/{topic}", LATCHED).publish(String(data=text))
        self._outputs = {}
        for topic, kind in self._playback.types.items():
            name = f"replay/{topic.lstrip('/')}"
            self._outputs[topic] = self.create_publisher(message_class(kind), name, 100)

        self._commands_topic = self.resolve_topic_name("replay/joint_commands")
        self._played_until = time.monotonic() + _DISCOVERY
        self.every(_PLAY_PERIOD, self._play)
        self.every(_STATUS_PERIOD, self._publish_status)

    def diagnose(self) -> Status:
        """Say where in the bag the replay is."""
        return Status(message=self._playback.where())

    def close(self) -> None:
        """Close the bag."""
        self._bag.close()

    def _play(self) -> None:
        if self.count_publishers(self._commands_topic):
            raise UserError(
                f"A controller publishes {self._commands_topic}, and would answer the replayed "
                "states. Stop it, or replay in another namespace."
            )
        elapsed = time.monotonic() - self._played_until
        if elapsed <= 0:
            return
        self._played_until += elapsed
        for topic, data in self._playback.advance(elapsed):
            self._publish(topic, data)

    def _publish_status(self) -> None:
        topic, data = self._playback.status()
        self._publish(topic, data)

    def _publish(self, topic: str, data: bytes) -> None:
        """Publish a message with the replay's names, and a present stamp that never goes back."""
        publisher = self._outputs[topic]
        if publisher.msg_type is Float64:  # it has nothing to change, so it need not be decoded
            publisher.publish(bytes(data))
            return
        message = deserialize_message(bytes(data), publisher.msg_type)
        if hasattr(message, "header"):
            message.header.stamp = self.get_clock().now().to_msg()
        if topic == "markers":
            for marker in message.markers:
                self._move_to_replay_frame(marker)
        elif topic == "/diagnostics":
            for line in message.status:
                line.name = self.frame(f"replay/{line.name}")
        publisher.publish(message)

    def _move_to_replay_frame(self, marker: Any) -> None:
        link = marker.header.frame_id.rpartition("/")[2]
        marker.header.frame_id = self.frame(f"replay/{link}")
        # With a stamp of zero, RViz uses the newest transform.
        marker.header.stamp.sec = 0
        marker.header.stamp.nanosec = 0


def main() -> None:
    """Run the node."""
    run(BagPlayer)
