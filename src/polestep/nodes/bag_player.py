"""Show a bag again: its display topics only, under `replay/`, where no controller listens."""

import time
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from polestep.bags.settings import PlayerSettings
from polestep.errors import UserError
from polestep.optional import require
from polestep.ros.diagnostics import Status
from polestep.ros.messages import message_class
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.process import run
from polestep.topics import DISPLAYS, node_in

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
        self._out = {
            topic: self.create_publisher(message_class(kind), f"replay/{topic.lstrip('/')}", 100)
            for topic, kind in DISPLAYS.items()
        }
        self._commands = self.resolve_topic_name("replay/joint_commands")
        self._played_until = time.monotonic() + _DISCOVERY
        self.every(0.005, self._play)
        self.every(0.5, self._show_position)

    def diagnose(self) -> Status:
        """Say where in the bag the replay is."""
        return Status(
            message=f"at {self._playback.position:.1f} of {self._playback.duration:.1f} s"
        )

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
            message.status = [s for s in message.status if node_in(self._bag.namespace, s.name)]
            for line in message.status:
                line.name = self.frame(f"replay/{node_in(self._bag.namespace, line.name)}")

    def _show_position(self) -> None:
        line = DiagnosticStatus(name=self.frame("replay/replay"), message=self.diagnose().message)
        self._out["/diagnostics"].publish(DiagnosticArray(status=[line]))


def main() -> None:
    """Run the node."""
    run(BagPlayer)


if __name__ == "__main__":
    main()
