"""Moves the arm by computed torque: round a circle, to `tip_target`, or along a trajectory."""

import importlib.util
from array import array
from typing import TYPE_CHECKING

from geometry_msgs.msg import PointStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from polestep.arm.controller import ArmController
from polestep.arm.rig import RIG
from polestep.arm.settings import ArmControllerSettings
from polestep.control.feedback import Feedback
from polestep.control.trajectories.goal import GoalKeeper
from polestep.control.trajectories.spline import Waypoint
from polestep.numerics.arrays import SECOND
from polestep.ros.controller import ControllerHealth
from polestep.ros.controller_file import ControllerFile
from polestep.ros.diagnostics import OK, WARN, Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.messages import read_point, to_stamp
from polestep.ros.node import RigNode
from polestep.ros.process import run
from polestep.ros.trajectory_bytes import read_trajectory
from polestep.simulation.sensor import Reading

if TYPE_CHECKING:
    from polestep.ros.trajectory_action import TrajectoryAction

_DOING = {
    "circle": "drawing a circle",
    "hold": "following its target",
    "gravity": "cancelling gravity",
    "off": "off",
}


class ArmControllerNode(RigNode[ArmControllerSettings]):
    """A target or a trajectory switches `mode` to `hold`.

    With `--controller FILE`, that file takes the place of computed torque.
    """

    def __init__(self) -> None:
        super().__init__("arm_controller", ArmControllerSettings, RIG)
        self._controller = ArmController(self.settings)
        self._target = self._controller.target
        self._file = ControllerFile.if_named(
            self, self._target, law_keys=("kp", "kd", "ki"), target_inputs=("mode", "tip_target")
        )
        self._feedback = Feedback(self._file or self._controller, self.settings)
        self._health = ControllerHealth(self.diagnostics, self._feedback, self.settings.rate)
        self._reference = JointState(name=self.settings.model.joints)
        self._delay = round(SECOND * self.settings.delay_periods / self.settings.rate)

        self._joints = JointChannel(self, publishes="joint_commands")
        self._references = self.create_publisher(JointState, "joint_reference", 10)
        self._joints.subscribe_to_states("joint_states", self._on_state)
        self.subscribe(PointStamped, "tip_target", self._on_target, qos=1)
        self.subscribe(JointTrajectory, "joint_trajectory", self._on_trajectory, qos=10, raw=True)
        self._action = self._serve_goals() if importlib.util.find_spec("control_msgs") else None

    def reconfigure(self, settings: ArmControllerSettings) -> None:
        """Pass the change on."""
        if self._file:
            self._file.refuse_changes(settings)
        self._controller.configure(settings)

    def diagnose(self) -> Status:
        """Give the mode and the tip's target, and say if a motor is at its limit."""
        mode, saturated = self.settings.mode, self._controller.saturated
        message = _DOING[mode] + (", at the torque limit" if saturated else "")
        values: dict[str, object] = {"mode": mode}
        if target := self._target.reference.tip_target:
            values["target_x"], values["target_z"] = (round(metres, 6) for metres in target)
        if self._file:
            return self._health.status(self._file.status(values))
        values["law"] = "computed torque"
        return self._health.status(Status(WARN if saturated else OK, message, values))

    def close(self) -> None:
        """Stop serving goals."""
        if self._action:
            self._action.close()

    def _on_state(self, stamp: int, reading: Reading) -> None:
        time = stamp or self.now()
        self._joints.publish_command(stamp, self._feedback.answer(time, reading))
        self._health.note_answer()
        self._publish_reference(time)
        self._announce_target()
        if self._action:
            self._action.update()

    def _serve_goals(self) -> "TrajectoryAction":
        """Offer FollowJointTrajectory, whose package is not everywhere."""
        from polestep.ros.trajectory_action import TrajectoryAction

        keeper = GoalKeeper(self._target, self.settings.model.joints)
        return TrajectoryAction(self, keeper, on_start=self._show_hold)

    def _publish_reference(self, stamp: int) -> None:
        """Publish where the joints should be when the command acts."""
        reference = self._target.reference
        if reference.dropped:
            self.warn("joint_trajectory", f"Stopped at joint_trajectory: {reference.dropped}")
            reference.dropped = ""
        if (goal := reference.now) and self._references.get_subscription_count():
            self._reference.header.stamp = to_stamp(stamp + self._delay)
            if self._file and reference.goal:  # a file is handed the goal, and not the path to it
                goal = Waypoint.at_rest(reference.goal)
            self._reference.position = array("d", goal.position)
            self._reference.velocity = array("d", goal.velocity)
            self._references.publish(self._reference)

    def _on_target(self, message: PointStamped) -> None:
        x, _, z = read_point(message, self.frame("world"))
        self._target.go_to((x, z))
        self._show_hold()

    def _on_trajectory(self, data: bytes) -> None:
        stamp, trajectory = read_trajectory(data)
        self._target.follow(trajectory, wait=(stamp - self.now()) / SECOND)
        self._show_hold()

    def _show_hold(self) -> None:
        if self.settings.mode != "hold":
            self.set_parameters([Parameter("mode", value="hold")])
        self._announce_target()

    def _announce_target(self) -> None:
        self.diagnostics.announce(self._target.reference.tip_target)


def main() -> None:
    """Run the node."""
    run(ArmControllerNode)


if __name__ == "__main__":
    main()
