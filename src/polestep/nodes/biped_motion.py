"""`cmd_vel`, `motion` and `foot_goals` in, `foot_targets` out."""

import math
import time

from geometry_msgs.msg import Pose, PoseArray, Twist, TwistStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from polestep.biped.messages import MeasuredAngles, read_feet
from polestep.biped.rig import RIG
from polestep.biped.settings import MotionSettings
from polestep.biped.supervisor import STILL, MotionSupervisor
from polestep.errors import UserError
from polestep.ros.diagnostics import OK, WARN, Status
from polestep.ros.markers import to_point
from polestep.ros.messages import to_stamp
from polestep.ros.node import RigNode
from polestep.ros.process import run


class BipedMotion(RigNode[MotionSettings]):
    """Also listens to what becomes of its targets, so that it never runs ahead of the legs."""

    def __init__(self) -> None:
        super().__init__("biped_motion", MotionSettings, RIG)
        self._supervisor = MotionSupervisor(self.settings)
        self._measured = MeasuredAngles()
        self._targets = self.create_publisher(PoseArray, "foot_targets", 10)
        if self.settings.enable_stamped_cmd_vel:
            self.subscribe(TwistStamped, "cmd_vel", lambda m: self._on_velocity(m.twist))
        else:
            self.subscribe(Twist, "cmd_vel", self._on_velocity)
        other = str(not self.settings.enable_stamped_cmd_vel).lower()
        self.other_type_advice["cmd_vel"] = f", or start with enable_stamped_cmd_vel set to {other}"
        self.subscribe(String, "motion", self._on_motion, 1)  # sent once, so reliably
        self.subscribe(PoseArray, "foot_goals", lambda m: self._supervisor.go_to(read_feet(m)), 1)
        self.subscribe(JointState, "joint_states", self._on_state)
        self.subscribe(JointState, "joint_commands", self._on_command)
        self.diagnostics.expect_rate(self.settings.rate)
        self.every(1 / self.settings.rate, self._tick)

    def _tick(self) -> None:
        self.diagnostics.count_cycle()
        if feet := self._supervisor.step(time.monotonic()):
            message = PoseArray(poses=[Pose(position=to_point(foot)) for foot in feet])
            message.header.stamp = to_stamp(time.time_ns())  # the bridge goes by wall time
            message.header.frame_id = self.frame("base_link")
            self._targets.publish(message)
        self.diagnostics.announce(self._progress())

    def _on_velocity(self, message: Twist) -> None:
        asked = (message.linear.x, message.linear.y)
        given = self._supervisor.drive(time.monotonic(), *asked)
        if math.dist(given, asked) >= STILL:
            self.warn(
                "speed",
                f"cmd_vel of ({asked[0]:.3g}, {asked[1]:.3g}) m/s is beyond the legs, "
                f"and is limited to ({given[0]:.3g}, {given[1]:.3g}) m/s.",
            )
        if abs(message.angular.z) >= STILL:
            self.warn(
                "turn",
                "angular.z is not used: the legs have no yaw joint, so they cannot turn. Step "
                "sideways with linear.y (Shift+J and Shift+L in teleop_twist_keyboard).",
            )
        elif math.hypot(message.linear.z, message.angular.x, message.angular.y) >= STILL:
            self.warn("turn", "Only linear.x and linear.y of cmd_vel are used.")

    def _on_motion(self, message: String) -> None:
        result = self.set_parameters_atomically([Parameter("motion", value=message.data.strip())])
        if not result.successful:
            raise UserError(result.reason)
        self._supervisor.go_to(None)

    def _on_state(self, message: JointState) -> None:
        if angles := self._measured.read(message):
            self._supervisor.measure(time.monotonic(), angles)

    def _on_command(self, _: JointState) -> None:
        self._supervisor.answered(time.monotonic())

    def reconfigure(self, settings: MotionSettings) -> None:
        self._supervisor.configure(settings)

    def diagnose(self) -> Status:
        doing = self._supervisor.doing
        return Status(WARN if doing.startswith("waiting") else OK, doing, self._progress())

    def _progress(self) -> dict[str, object]:
        legs = self._supervisor
        return {"motion": legs.doing, "settled": legs.settled, "standing": legs.standing}


def main() -> None:
    run(BipedMotion)


if __name__ == "__main__":
    main()
