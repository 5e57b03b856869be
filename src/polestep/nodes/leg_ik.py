"""`foot_targets` in, `joint_commands` out."""

from geometry_msgs.msg import PoseArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState

from polestep.biped.joints import JOINTS
from polestep.biped.messages import read_feet
from polestep.biped.rig import RIG
from polestep.biped.robot import Angles, Robot
from polestep.biped.settings import IkSettings
from polestep.errors import UserError
from polestep.ros.diagnostics import Status
from polestep.ros.node import FRESH, RigNode
from polestep.ros.process import run


class LegIk(RigNode[IkSettings]):
    """Answers every target: with its angles, or with the last good ones and a warning."""

    def __init__(self) -> None:
        super().__init__("leg_ik", IkSettings, RIG)
        self._robot = Robot(self.settings)
        self._angles: Angles = ()
        self._commands = self.create_publisher(JointState, "joint_commands", 10)
        newest = QoSProfile(depth=1, reliability=FRESH.reliability)  # no backlog after a freeze
        self.subscribe(PoseArray, "foot_targets", self._on_targets, newest)

    def _on_targets(self, message: PoseArray) -> None:
        self.diagnostics.count_cycle()
        try:
            self._angles = self._robot.ik(read_feet(message), approximate=self.settings.approximate)
        except UserError as error:
            self.warn("foot_targets", f"Keeping the last good command: {error}")
        if self._angles:
            command = JointState(name=JOINTS, position=self._angles)
            command.header.stamp = message.header.stamp
            self._commands.publish(command)

    def diagnose(self) -> Status:
        return Status(message="running" if self._angles else "waiting for foot_targets")


def main() -> None:
    run(LegIk)


if __name__ == "__main__":
    main()
