"""`cmd_vel`, `motion`, `foot_goals` and `joint_trajectory` in, `foot_targets` out.

Saved motions and trajectories are angles already, so they go out on `joint_commands`.
"""

import math
import time
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Pose, PoseArray, Twist, TwistStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from polestep.biped.joints import JOINTS
from polestep.biped.messages import MeasuredAngles, read_feet
from polestep.biped.rig import RIG
from polestep.biped.settings import MotionSettings
from polestep.biped.sources import MotionSources
from polestep.biped.supervisor import STILL
from polestep.errors import UserError
from polestep.player.library import BUILT_IN
from polestep.ros.diagnostics import OK, WARN, Status
from polestep.ros.markers import to_point
from polestep.ros.messages import read_angles, to_stamp
from polestep.ros.node import RigNode
from polestep.ros.player_link import PlayerLink
from polestep.ros.process import run


class BipedMotion(RigNode[MotionSettings]):
    """Also listens to what becomes of its targets, so that it never runs ahead of the legs."""

    def __init__(self) -> None:
        super().__init__("biped_motion", MotionSettings, RIG)
        saved = "" if self.settings.motion in BUILT_IN else self.settings.motion
        self._sources = MotionSources(_without_a_saved_motion(self.settings))
        self._supervisor, self._link = (
            self._sources.supervisor,
            PlayerLink(self, self._sources, saved),
        )
        self._measured = MeasuredAngles()
        self._targets = self.create_publisher(PoseArray, "foot_targets", 10)
        self._commands = self.create_publisher(JointState, "joint_commands", 10)
        if self.settings.enable_stamped_cmd_vel:
            self.subscribe(TwistStamped, "cmd_vel", lambda m: self._on_velocity(m.twist))
        else:
            self.subscribe(Twist, "cmd_vel", self._on_velocity)
        other = str(not self.settings.enable_stamped_cmd_vel).lower()
        self.other_type_advice["cmd_vel"] = f", or start with enable_stamped_cmd_vel set to {other}"
        self.subscribe(String, "motion", self._on_motion, 1)  # sent once, so reliably
        self.subscribe(PoseArray, "foot_goals", self._on_goals, 1)
        self.subscribe(JointTrajectory, "joint_trajectory", self._link.on_trajectory, 10, raw=True)
        self.subscribe(DiagnosticArray, "/diagnostics", self._link.on_diagnostics, 20)
        self.subscribe(JointState, "joint_states", self._on_state)
        self.subscribe(JointState, "joint_commands", self._on_command)
        self.diagnostics.expect_rate(self.settings.rate)
        self.every(1 / self.settings.rate, self._tick)

    def _tick(self) -> None:
        self.diagnostics.count_cycle()
        if self.settings.motion not in BUILT_IN:  # it plays once
            self.set_parameters([Parameter("motion", value="stand")])
        feet, commands = self._sources.step(time.monotonic())
        self._link.send(self._commands, commands)
        if feet:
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
        if (name := message.data.strip()) in BUILT_IN:
            self._select(name)
            self._sources.hand_back(halt_extras=name == "stand")
            return
        motion = self._link.load(name)
        if not set(JOINTS).isdisjoint(motion.joints):
            self._select("stand")
        self._link.play(motion)

    def _select(self, name: str) -> None:
        result = self.set_parameters_atomically([Parameter("motion", value=name)])
        if not result.successful:
            raise UserError(result.reason)
        self._supervisor.go_to(None)

    def _on_goals(self, message: PoseArray) -> None:
        self._supervisor.go_to(read_feet(message))
        self._sources.hand_back()

    def _on_state(self, message: JointState) -> None:
        self._sources.measure(time.monotonic(), read_angles(message, self.settings.joint_names))
        if angles := self._measured.read(message):
            self._supervisor.measure(time.monotonic(), angles)

    def _on_command(self, message: JointState) -> None:
        if not set(JOINTS).isdisjoint(message.name):
            self._supervisor.answered(time.monotonic())

    def reconfigure(self, settings: MotionSettings) -> None:
        if settings.motion not in BUILT_IN and settings.motion != self.settings.motion:
            self._link.play(self._link.load(settings.motion))
        self._supervisor.configure(_without_a_saved_motion(settings))
        if settings.motion in BUILT_IN and self.settings.motion in set(BUILT_IN) - {
            settings.motion
        }:
            self._sources.hand_back()

    def diagnose(self) -> Status:
        doing = self._sources.doing
        values = self._progress() | self._link.values
        return Status(WARN if doing.startswith("waiting") else OK, doing, values)

    def close(self) -> None:
        self._link.close()

    def _progress(self) -> dict[str, object]:
        legs = self._sources
        return {"motion": legs.doing, "settled": legs.settled, "standing": legs.standing}


def _without_a_saved_motion(settings: MotionSettings) -> MotionSettings:
    return settings if settings.motion in BUILT_IN else replace(settings, motion="stand")


def main() -> None:
    run(BipedMotion)


if __name__ == "__main__":
    main()
