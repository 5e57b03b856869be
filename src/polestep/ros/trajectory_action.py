"""Serve FollowJointTrajectory for a GoalKeeper. This module needs control_msgs."""

import time
from collections.abc import Callable
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration

from polestep.control.trajectory import Trajectory, TrajectoryPoint
from polestep.control.trajectory_goal import (
    Ending,
    ErrorCode,
    GoalKeeper,
    Tolerance,
    TrajectoryGoal,
)
from polestep.errors import UserError
from polestep.numerics.arrays import SECOND
from polestep.ros.messages import to_nanoseconds
from polestep.ros.node import RigNode
from polestep.ros.rclpy_internals import mark_executing

NAME = "follow_joint_trajectory"
_FEEDBACK_PERIOD = 0.05  # s
_SILENCE = 3.0  # s without a state, after which a goal is given up


class TrajectoryAction:
    """Call `update` after each state. `on_start` is called when a goal has the joints."""

    def __init__(
        self, node: RigNode[Any], keeper: GoalKeeper, on_start: Callable[[], None]
    ) -> None:
        self._node, self._keeper, self._on_start = node, keeper, on_start
        self._handle: Any = None  # of the goal that the keeper has
        self._updated = self._fed_back = 0.0
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            f"{node.get_name()}/{NAME}",
            execute_callback=None,
            handle_accepted_callback=self._start,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        node.every(1.0, self._check_for_silence)

    def update(self) -> None:
        """End the goal if its time has come, and otherwise send feedback now and then."""
        if not self._handle:
            return
        self._updated = time.monotonic()
        if self._handle.is_cancel_requested:
            self._keeper.cancel()
            self._end(Ending(ErrorCode.SUCCESSFUL, "cancelled"))
        elif ending := self._keeper.check(self._node.settings):
            self._end(ending)
        elif self._updated - self._fed_back >= _FEEDBACK_PERIOD:
            self._fed_back = self._updated
            self._send_feedback()

    def _start(self, handle: Any) -> None:
        """Every goal is accepted, since only a result can tell the client why one is refused."""
        mark_executing(handle)
        try:
            refusal = self._keeper.start(_read_goal(handle.request, self._node.now()))
        except UserError as error:
            refusal = Ending(ErrorCode.INVALID_GOAL, str(error))
        if refusal:
            self._node.warn(NAME, f"Refused a goal: {refusal.reason}")
            self._answer(handle, refusal)
            return
        if self._handle:
            self._end(Ending(ErrorCode.INVALID_GOAL, "a new goal has taken its place"))
        self._handle, self._updated = handle, time.monotonic()
        self._on_start()

    def _check_for_silence(self) -> None:
        if self._handle and time.monotonic() - self._updated > _SILENCE:
            self._keeper.cancel()
            self._end(Ending(ErrorCode.PATH_TOLERANCE_VIOLATED, "joint_states have stopped"))

    def _end(self, ending: Ending) -> None:
        handle, self._handle = self._handle, None
        self._answer(handle, ending)

    def _answer(self, handle: Any, ending: Ending) -> None:
        if handle.is_cancel_requested:
            handle.canceled()
        elif ending.code is ErrorCode.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
        result = FollowJointTrajectory.Result(
            error_code=int(ending.code), error_string=ending.reason
        )
        self._server.notify_execute(handle, lambda _: result)

    def _send_feedback(self) -> None:
        progress, names = self._keeper.progress(), self._handle.request.trajectory.joint_names
        assert progress
        joints = [progress.joints[name] for name in names]
        feedback = FollowJointTrajectory.Feedback(joint_names=names)
        feedback.header.stamp = self._node.get_clock().now().to_msg()
        feedback.desired.positions = [joint.desired_position for joint in joints]
        feedback.desired.velocities = [joint.desired_velocity for joint in joints]
        feedback.actual.positions = [joint.actual_position for joint in joints]
        feedback.actual.velocities = [joint.actual_velocity for joint in joints]
        feedback.error.positions = [joint.position_error for joint in joints]
        feedback.error.velocities = [joint.velocity_error for joint in joints]
        for point in (feedback.desired, feedback.actual, feedback.error):
            point.time_from_start = Duration(seconds=max(progress.time, 0.0)).to_msg()
        self._handle.publish_feedback(feedback)


def _read_goal(request: Any, now: int) -> TrajectoryGoal:
    """Return the goal as plain data, or raise UserError."""

    def seconds(duration: Any) -> float:
        return to_nanoseconds(duration) / SECOND

    def tolerances(messages: list[Any]) -> list[Tolerance]:
        return [Tolerance(each.name, each.position, each.velocity) for each in messages]

    if request.multi_dof_trajectory.points:
        raise UserError("it has a multi_dof_trajectory; send only trajectory")
    points = [
        TrajectoryPoint(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations)
        for p in request.trajectory.points
    ]
    stamp = to_nanoseconds(request.trajectory.header.stamp)
    return TrajectoryGoal(
        Trajectory.from_points(request.trajectory.joint_names, points),
        wait=(stamp - now) / SECOND if stamp else None,
        path_tolerance=tolerances(request.path_tolerance),
        goal_tolerance=tolerances(request.goal_tolerance),
        goal_time_tolerance=seconds(request.goal_time_tolerance),
    )
