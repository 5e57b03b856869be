"""The ROS side of a controller: each state is answered at once, under the state's own stamp."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from polestep.nodes._base import WARN, RigNode, Status
from polestep.nodes._messages import read_joints, to_nanoseconds
from polestep.nodes._wire import loop_layouts
from polestep.numerics.feedback import Feedback
from polestep.numerics.sensor import Reading
from polestep.numerics.settings import FeedbackSettings

S = TypeVar("S", bound=FeedbackSettings)
C = TypeVar("C", bound=Feedback)


class ControllerNode(RigNode[S], Generic[S, C]):
    """A subclass gives the controller, and describes what it is doing."""

    def __init__(self, name: str, schema: type[S], control: Callable[[S], C]) -> None:
        super().__init__(name, schema)
        self.controller = control(self.settings)
        self._joints, self._motors = self.controller.plant.joints, self.controller.plant._motors
        self._positions: dict[str, float] = {}
        self._velocities: dict[str, float] = {}
        self._heard, self._told_of_repeats = 0.0, False
        self._state, self._command = loop_layouts(self.controller.plant, self.settings.sensor)
        self._commands = self.create_publisher(JointState, "joint_commands", 10)
        self.subscribe(JointState, "joint_states", self._on_state, raw=True)

    def describe(self) -> Status:
        """Say what the controller is doing while states come."""
        return Status()

    def on_answer(self, stamp: int) -> None:
        """Do what can wait until the command is out."""

    def diagnose(self) -> Status:
        """Report a silent plant, or else `describe`."""
        status = self.describe()
        if time.monotonic() - self._heard > 1 + 1 / self.settings.rate:
            return Status(WARN, "waiting for joint_states", status.values)
        return status

    def _on_state(self, data: bytes) -> None:
        if usual := self._state.unpack(data):
            stamp, (q1, q2, v1, v2, *efforts) = usual
            self._answer(stamp, Reading((q1, q2), (v1, v2) if efforts else None))
        else:
            self._on_any_state(deserialize_message(data, JointState))

    def _on_any_state(self, message: JointState) -> None:
        positions, velocities, (first, second) = self._positions, self._velocities, self._joints
        named = read_joints(message, "position", self._joints)
        if message.velocity:
            velocities.update(read_joints(message, "velocity", self._joints))
        positions.update(named)
        if len(positions) < 2:  # the joints may come in a message each
            return
        velocity = (velocities[first], velocities[second]) if len(velocities) == 2 else None
        reading = Reading((positions[first], positions[second]), velocity)
        positions.clear()
        velocities.clear()
        self._answer(to_nanoseconds(message.header.stamp), reading)

    def _answer(self, stamp: int, reading: Reading) -> None:
        moment = stamp or self.get_clock().now().nanoseconds
        efforts = self.controller.answer(moment, reading)
        self._commands.publish(self._command.pack(stamp, efforts[: self._motors]))
        self._heard = time.monotonic()
        self.count_cycle()
        self.on_answer(moment)
        if self.controller.coarse_clock.active and not self._told_of_repeats:
            self._told_of_repeats = True
            self.warn(
                "stamps",
                "The stamps of joint_states repeat, so time is counted in states. "
                "Publish /clock at least as often as the states.",
            )
