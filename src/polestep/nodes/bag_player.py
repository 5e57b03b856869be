"""Show a bag again: its display topics only, under `replay/`, where no controller listens."""

import time
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64, String

from polestep.bags.settings import PlayerSettings
from polestep.rig.definition import topic_types
from polestep.rig.topics import ONLOOKERS, PLAYER, REPLAY_TIME, node_in
from polestep.ros.diagnostics import Status
from polestep.ros.messages import message_class
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.process import run
from polestep.settings.errors import UserError
from polestep.settings.optional import require

_DISCOVERY = 2.0  # s to wait before playing, in which a controller under replay/ would show up


class BagPlayer(RigNode[PlayerSettings]):
    """To RViz and the page, a replay looks like a rig that runs now in the namespace `replay`."""

    def __init__(self) -> None:
        super().__init__("bag_player", PlayerSettings)
        require("A replay", "rosbags")
        from polestep.bags.playback import Playback
        from polestep.bags.reader import Bag

        if not self.settings.bag:
            raise UserError("Name the bag to play, with: --ros-args -p bag:=PATH")
        self._bag = Bag(Path(self.settings.bag).expanduser(), self.settings.rig_namespace or None)
        self._playback = Playback(self._bag, self.settings)
        for topic, text in self._bag.descriptions().items():
            self.create_publisher(String, f"replay/{topic}", LATCHED).publish(String(data=text))
        kinds = {topic: message_class(kind) for topic, kind in topic_types([self._bag.rig]).items()}
        self._out = {
            topic: self.create_publisher(kinds[topic], f"replay/{topic.lstrip('/')}", 100)
            for topic in self._playback.topics
        }
        self._time = self.create_publisher(Float64, f"replay/{REPLAY_TIME}", 10)
        self._commands = self.resolve_topic_name("replay/joint_commands")
        self._played_until = time.monotonic() + _DISCOVERY
        self.every(0.005, self._play)
        self.every(0.5, self._show_position)

    def diagnose(self) -> Status:
        """Say where in the bag the replay is."""
        return Status(message=self._playback.where())

    def close(self) -> None:
        """Close the bag."""
        self._bag.close()

    def _play(self) -> None:
        if self.count_publishers(self._commands):
            raise UserError(
                f"A controller publishes {self._commands}, and would answer the replayed states. "
                "Stop it, or replay in another namespace."
            )
        if (elapsed := time.monotonic() - self._played_until) > 0:
            self._played_until += elapsed
            for topic, data in self._playback.advance(elapsed):
                message = deserialize_message(bytes(data), self._out[topic].msg_type)
                self._move_here(topic, message)
                self._out[topic].publish(message)
                if topic == "joint_states":
                    self._time.publish(Float64(data=self._playback.time))

    def _move_here(self, topic: str, message: Any) -> None:
        """Give a message today's time, so that a loop never steps back, and the replay's names."""
        if topic == "markers":
            for marker in message.markers:
                marker.header.stamp.sec = marker.header.stamp.nanosec = 0
                link = marker.header.frame_id.rpartition("/")[2]
                marker.header.frame_id = self.frame(f"replay/{link}")
        elif hasattr(message, "header"):
            message.header.stamp = self.get_clock().now().to_msg()
        if topic == "/diagnostics":
            lines = [(node_in(self._bag.namespace, line.name), line) for line in message.status]
            lines = [(node, line) for node, line in lines if node and node not in ONLOOKERS]
            for node, line in lines:
                line.name = self.frame(f"replay/{node}")
            message.status = [line for _, line in lines]

    def _show_position(self) -> None:
        line = DiagnosticStatus(name=self.frame(f"replay/{PLAYER}"), message=self._playback.where())
        self._out["/diagnostics"].publish(DiagnosticArray(status=[line]))


def main() -> None:
    """Run the node."""
    run(BagPlayer)


if __name__ == "__main__":
    main()
