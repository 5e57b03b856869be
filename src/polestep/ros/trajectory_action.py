"""Serve FollowJointTrajectory for a GoalKeeper. This module needs control_msgs."""

import queue
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from builtin_interfaces.msg import Duration as DurationMessage
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration

from polestep.control.trajectories.goal import (
    ErrorCode,
    GoalKeeper,
    GoalResult,
    GoalSettings,
    Tolerance,
    TrajectoryGoal,
)
from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint
from polestep.kondo.motions.gate import RequestGate
from polestep.numerics.arrays import SECOND
from polestep.ros.messages import to_nanoseconds
from polestep.ros.node import RigNode
from polestep.ros.rclpy_internals import mark_executing
from polestep.ros.threaded_node import ThreadedNode
from polestep.settings.errors import UserError, one_line

NAME = "follow_joint_trajectory"
_FEEDBACK_PERIOD = 0.05  # s
_SILENCE = 3.0  # s without a state, after which a goal is given up
_LAST_ANSWERS = 0.5  # s at the end, for clients to fetch the results of their goals
_RIG_ENDED = GoalResult(ErrorCode.INVALID_GOAL, "the rig has ended")

S = TypeVar("S", bound=GoalSettings)


class _Arrival(NamedTuple):
    """A goal on its way from the action's thread to the node's."""

    time: float  # s on the wall clock
    handle: ServerGoalHandle
    goal: TrajectoryGoal


class TrajectoryAction:
    """Call `update` after each state. `on_start` is called when a goal has the joints.

    rclpy takes 0.2 s to unpack the longest goal, so goals arrive in a thread of their own, and the
    control loop goes on meanwhile. Only the node's own thread touches the keeper. Goals for servos
    pass through their `gate`.
    """

    def __init__(
        self,
        node: RigNode[S],
        keeper: GoalKeeper,
        on_start: Callable[[], None],
        gate: RequestGate | None = None,
    ) -> None:
        self._node = node
        self._keeper = keeper
        self._on_start = on_start
        self._gate = gate
        self._is_closing = False
        self._arrived: queue.SimpleQueue[_Arrival] = queue.SimpleQueue()
        self._handle: ServerGoalHandle = None  # of the goal that the keeper has, if it has one
        self._updated_at = 0.0  # s, on the monotonic clock
        self._feedback_at = 0.0
        # By their IDs: the goals that have no result yet, and the results until rclpy takes them.
        self._unanswered: dict[bytes, ServerGoalHandle] = {}
        self._results: dict[bytes, FollowJointTrajectory.Result] = {}
        self._threaded = ThreadedNode(node, "goals")
        self._server = ActionServer(
            self._threaded.node,
            FollowJointTrajectory,
            f"{node.get_name()}/{NAME}",
            execute_callback=lambda handle: self._results.pop(_goal_id(handle)),
            handle_accepted_callback=self._receive,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        node.every(1.0, self._check_for_silence)
        self._threaded.start()

    def close(self) -> None:
        """Abort every goal, since its client would wait for ever, and stop serving."""
        self._is_closing = True
        handles = list(self._unanswered.values())
        for handle in handles:
            self._answer(handle, _RIG_ENDED)
        if handles:
            time.sleep(_LAST_ANSWERS)
        self._threaded.close()

    def update(self) -> None:
        """Start a new goal, end one whose time has come, or send feedback now and then."""
        self.take_new_goals()
        if not self._handle:
            return
        self._updated_at = time.monotonic()
        if self._handle.is_cancel_requested:
            self._keeper.cancel()
            self._end(GoalResult(ErrorCode.SUCCESSFUL, "cancelled"))
            return
        result = self._keeper.check(self._node.settings)
        if result is not None:
            self._end(result)
        elif self._updated_at - self._feedback_at >= _FEEDBACK_PERIOD:
            self._feedback_at = self._updated_at
            self._send_feedback()

    def _receive(self, handle: ServerGoalHandle) -> None:
        """Every goal is accepted, since only a result can tell the client why one is refused."""
        mark_executing(handle)
        self._unanswered[_goal_id(handle)] = handle
        if self._is_closing:
            self._answer(handle, _RIG_ENDED)
            return
        try:
            arrived_at = time.time()
            goal = _read_goal(handle.request, self._node.now())
            self._arrived.put(_Arrival(arrived_at, handle, goal))
        except UserError as error:
            self._answer(handle, GoalResult(ErrorCode.INVALID_GOAL, str(error)))

    def take_new_goals(self) -> None:
        """Start the goals that have arrived, or refuse them."""
        while not self._arrived.empty():
            arrived_at, handle, goal = self._arrived.get()
            if self._gate:
                self._gate.ask(arrived_at, partial(self._start, handle, goal))
            else:
                self._start(handle, goal)

    def _start(self, handle: ServerGoalHandle, goal: TrajectoryGoal) -> None:
        refusal = self._keeper.start(goal)
        if refusal:
            self._answer(handle, refusal)
            return
        if self._handle:
            self._end(GoalResult(ErrorCode.INVALID_GOAL, "a new goal has taken its place"))
        self._handle = handle
        self._updated_at = time.monotonic()
        self._on_start()

    def _check_for_silence(self) -> None:
        self.take_new_goals()
        if self._handle and time.monotonic() - self._updated_at > _SILENCE:
            self._keeper.cancel()
            self._end(GoalResult(ErrorCode.PATH_TOLERANCE_VIOLATED, "joint_states have stopped"))

    def _end(self, result: GoalResult) -> None:
        handle = self._handle
        self._handle = None
        self._answer(handle, result)

    def _answer(self, handle: ServerGoalHandle, result: GoalResult) -> None:
        if self._unanswered.pop(_goal_id(handle), None) is None:
            return  # The other thread has answered it, while closing.
        if result.code is not ErrorCode.SUCCESSFUL:
            self._node.get_logger().warning(one_line(f"Aborted a goal: {result.reason}"))
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.code is ErrorCode.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
        self._results[_goal_id(handle)] = FollowJointTrajectory.Result(
            error_code=int(result.code), error_string=result.reason
        )
        self._server.notify_execute(handle, None)

    def _send_feedback(self) -> None:
        assert self._keeper.playback
        progress = self._keeper.playback.progress()
        names = self._handle.request.trajectory.joint_names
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


def _goal_id(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)


def _read_goal(request: FollowJointTrajectory.Goal, now: int) -> TrajectoryGoal:
    """Return the goal as plain data, or raise UserError. `now` is the ROS time (ns)."""

    def seconds(duration: DurationMessage) -> float:
        return to_nanoseconds(duration) / SECOND

    def tolerances(messages: list[JointTolerance]) -> list[Tolerance]:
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
