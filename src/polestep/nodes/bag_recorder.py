"""Record a rig's topics as a rosbag2, where there is no `ros2 bag record`."""

import time
from pathlib import Path
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from polestep.bags.settings import RecorderSettings
from polestep.rig.definition import topic_types
from polestep.rig.registry import known_rigs
from polestep.rig.topics import DESCRIPTIONS
from polestep.ros.diagnostics import ERROR, Status
from polestep.ros.messages import message_class
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.process import named_rig, run
from polestep.settings.errors import UserError
from polestep.settings.optional import require

_FLUSH_PERIOD = 0.5  # s, and so about the most that a kill loses
_RELIABLE = QoSProfile(depth=2000)
_BEST_EFFORT = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)


class BagRecorder(RigNode[RecorderSettings]):
    """Subscribes before the rig starts, so that the bag has the first messages too."""

    def __init__(self) -> None:
        super().__init__("bag_recorder", RecorderSettings)
        require("Recording", "rosbags")
        from polestep.bags.writer import BagWriter

        self._bag = BagWriter(Path(self.settings.directory))
        rigs = known_rigs(named_rig())
        self._types = topic_types(rigs, stamped=self.settings.enable_stamped_cmd_vel)
        self._failure_shown = self._rig_heard = False
        for topic in DESCRIPTIONS:
            self._record(topic, LATCHED)
        others = [topic for topic in self._types if topic not in DESCRIPTIONS]
        self._reliable = {topic: self._record(topic, _RELIABLE) for topic in others}
        self.every(_FLUSH_PERIOD, self._flush)
        self.every(_FLUSH_PERIOD, self._match_publishers)
        if self._bag.path != Path(self.settings.directory).expanduser().resolve():
            print(f"{self.settings.directory} is in use, and stays as it is.")
        print(f"Recording to {self._bag.path}", flush=True)

    def diagnose(self) -> Status:
        """Say whether messages still reach the disk."""
        return (
            Status(ERROR, self._bag.failure) if self._bag.failure else Status(message="recording")
        )

    def close(self) -> None:
        """Finish the bag, or raise UserError if it lacks anything."""
        self._bag.close()
        if self._bag.failure:
            raise UserError(self._bag.failure)

    def _record(self, topic: str, qos: Any) -> Any:
        name, kind = self.resolve_topic_name(topic), self._types[topic]

        def write(data: bytes) -> None:
            self._bag.write(name, kind, time.time_ns(), data, latched=qos is LATCHED)
            if topic == "joint_states" and not self._rig_heard:
                self._rig_heard = True
                print("Recording joint_states", flush=True)

        return self.create_subscription(message_class(kind), topic, write, qos, raw=True)

    def _flush(self) -> None:
        self._bag.flush()
        if self._bag.failure and not self._failure_shown:  # the rig runs on without its recording
            self._failure_shown = True
            self.get_logger().error(self._bag.failure)

    def _match_publishers(self) -> None:
        """A reliable subscription hears nothing of a best-effort publisher, such as a user's."""
        for topic, subscription in list(self._reliable.items()):
            publishers = self.get_publishers_info_by_topic(subscription.topic_name)
            if any(p.qos_profile.reliability == _BEST_EFFORT.reliability for p in publishers):
                self.destroy_subscription(self._reliable.pop(topic))
                self._record(topic, _BEST_EFFORT)


def main() -> None:
    """Run the node."""
    run(BagRecorder)


if __name__ == "__main__":
    main()
