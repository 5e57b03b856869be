"""What the nodes that play on servos share: the bridge's state, trajectories, and their reports."""

import importlib.util
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from polestep.control.trajectories.goal import Follower, GoalKeeper
from polestep.kondo.calibration.identity import RobotIdentity
from polestep.kondo.motions.gate import BridgeReport, Gated, RequestGate
from polestep.kondo.motions.joint_player import NOT_ENABLED, Ended
from polestep.kondo.motions.library import MotionRequest
from polestep.kondo.motions.motion import Motion
from polestep.numerics.arrays import SECOND
from polestep.ros.messages import to_stamp
from polestep.ros.node import RigNode
from polestep.ros.trajectory_bytes import read_trajectory
from polestep.settings.errors import UserError

Message = TypeVar("Message")


class Player(Follower, Gated, Protocol):
    """A JointPlayer, or what shares the joints out among several."""

    ended: list[Ended]

    @property
    def is_ready(self) -> bool:
        """Whether the servos are enabled, and it is known where they are."""

    def play(self, motion: Motion) -> None:
        """Play a motion, or raise UserError."""

    def go_to(self, pose: Mapping[str, float]) -> None:
        """Take some joints to a pose, or raise UserError."""


class PlayerLink:
    """`first_motion` is played as soon as the servos are enabled, unless a stop comes before.

    `values` are for the diagnostics.
    """

    def __init__(self, node: RigNode[Any], player: Player, first_motion: str = "") -> None:
        self._node, self._player = node, player
        self.values: dict[str, object] = {"motions_ended": 0}
        self._first_motion = first_motion
        if first_motion:  # so that a faulty file ends the start
            settings = node.settings
            MotionRequest.from_text(first_motion).load_to_play(settings.joints, settings.max_speed)
        self._service = node.resolve_service_name("enable")
        self._gate = RequestGate(player, time.time())
        self._robot: RobotIdentity | None = None  # until the bridge is heard
        on_trajectory = self.gated("joint_trajectory", self._on_trajectory)
        node.subscribe(JointTrajectory, "joint_trajectory", on_trajectory, 10, raw=True)
        self._action = None
        if importlib.util.find_spec("control_msgs"):  # which is not everywhere
            from polestep.ros.trajectory_action import TrajectoryAction

            keeper = GoalKeeper(player, node.settings.joint_names)
            self._action = TrajectoryAction(node, keeper, on_start=lambda: None, gate=self._gate)

    @property
    def is_emulated(self) -> bool:
        """Whether the bridge says so of its servos."""
        return self._gate.report is not None and self._gate.report.is_emulated

    def gated(self, topic: str, callback: Callable[[Message], None]) -> Callable[[Message], None]:
        """Return a callback for a topic of requests, which keeps them in order with `enable`."""

        def take(message: Message) -> None:
            try:
                callback(message)
            except UserError as error:
                self._node.warn(topic, f"Ignored {topic}: {error}")

        return lambda message: self._gate.ask(time.time(), lambda: take(message))

    def play(self, text: str) -> None:
        """Play the saved motion that a request names, or raise UserError."""
        settings = self._node.settings
        try:
            request = MotionRequest.from_text(text)
            if self._robot is None:
                request.load(settings.joints)  # a wrong name is the more useful complaint
                raise UserError(NOT_ENABLED)
            motion = request.load_to_play(settings.joints, settings.max_speed, self._robot)
            self._player.play(motion)
        except UserError as error:
            self._note(Ended(next(iter(text.split()), "")[:70], str(error)))
            raise

    def on_diagnostics(self, message: DiagnosticArray) -> None:
        """Look for the bridge's line."""
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            if values.get("service") == self._service:
                if self._action:
                    self._action.take_new_goals()  # which came before this report
                self._robot = RobotIdentity.from_report(values)
                self._gate.hear(time.time(), BridgeReport.from_values(values))

    def begin_period(self) -> bool:
        """Pass on the requests that have waited. Return whether the player may send commands."""
        self._gate.tick(time.time())
        if self._first_motion and self._player.is_ready:
            text, self._first_motion = self._first_motion, ""
            if not self._gate.has_heard_a_stop:
                self.gated("motion", self.play)(text)
        return not self._gate.is_starting

    def send(self, publisher: Any, commands: Mapping[str, float]) -> None:
        """Publish a period's commands, if it has any, and pass on what has happened in it."""
        if commands:
            message = JointState(name=list(commands), position=list(commands.values()))
            message.header.stamp = to_stamp(time.time_ns())  # the bridge goes by wall time
            publisher.publish(message)
        while self._player.ended:
            self._note(ended := self._player.ended.pop(0))
            if ended.problem:
                self._node.warn(
                    "ended", f"Gave up {ended.motion or 'a trajectory'}: {ended.problem}."
                )
        if self._action:
            self._action.update()

    def close(self) -> None:
        """Stop serving goals."""
        if self._action:
            self._action.close()

    def _on_trajectory(self, data: bytes) -> None:
        stamp, trajectory = read_trajectory(data)
        if trajectory.is_a_pose and stamp <= time.time_ns() and not trajectory.velocities.any():
            self._player.go_to(dict(zip(trajectory.names, trajectory.positions[0], strict=True)))
        else:
            self._player.follow(trajectory, (stamp - time.time_ns()) / SECOND)

    def _note(self, ended: Ended) -> None:
        if ended.motion:
            count = int(str(self.values["motions_ended"])) + 1
            self.values = {"motions_ended": count, "last_motion": ended.motion}
            self.values["last_problem"] = ended.problem
            self._node.diagnostics.publish()
