"""What the nodes that play on servos share: the bridge's state, trajectories, and their reports."""

import contextlib
import importlib.util
import time
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from polestep.control.trajectory_goal import Follower, GoalKeeper
from polestep.errors import UserError
from polestep.kondo.states import DriverState
from polestep.numerics.arrays import SECOND
from polestep.player.joint_player import STOPPED, Ended, is_a_pose
from polestep.player.library import MotionRequest
from polestep.player.motion import Motion
from polestep.ros.messages import to_stamp
from polestep.ros.node import RigNode
from polestep.ros.trajectory_bytes import read_trajectory


class Player(Follower, Protocol):
    """A JointPlayer, or what shares the joints out among several."""

    ended: list[Ended]

    @property
    def is_ready(self) -> bool:
        """Whether the servos are enabled, and it is known where they are."""

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state."""

    def give_up(self, reason: str) -> None:
        """End every request."""

    def play(self, motion: Motion) -> None:
        """Play a motion, or raise UserError."""

    def go_to(self, pose: Mapping[str, float]) -> None:
        """Take some joints to a pose, or raise UserError."""


class PlayerLink:
    """`first_motion` is played as soon as the servos are enabled. `values` are for diagnostics."""

    def __init__(self, node: RigNode[Any], player: Player, first_motion: str = "") -> None:
        self._node, self._player = node, player
        self.values: dict[str, object] = {"motions_ended": 0}
        self._first = self.load(first_motion) if first_motion else None
        self._service, self._hold = node.resolve_service_name("enable"), ("", "")
        self._stops: str | None = None
        self.is_emulated = False  # whether the bridge says so of its servos
        self._action = None
        if importlib.util.find_spec("control_msgs"):  # which is not everywhere
            from polestep.ros.trajectory_action import TrajectoryAction

            keeper = GoalKeeper(player, node.settings.joint_names)
            self._action = TrajectoryAction(node, keeper, on_start=lambda: None)

    def load(self, text: str) -> Motion:
        """Return the saved motion that a request names, or raise UserError."""
        with self._reporting(text):
            settings = self._node.settings
            return MotionRequest.from_text(text).load_to_play(settings.joints, settings.max_speed)

    def play(self, motion: Motion) -> None:
        """Play it, or raise UserError."""
        with self._reporting(motion.name):
            self._player.play(motion)

    @contextlib.contextmanager
    def _reporting(self, text: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._note(Ended(next(iter(text.split()), "")[:70], str(error)))
            raise

    def on_trajectory(self, data: bytes) -> None:
        """Take a JointTrajectory's bytes."""
        stamp, trajectory = read_trajectory(data)
        if is_a_pose(trajectory) and stamp <= time.time_ns():
            self._player.go_to(dict(zip(trajectory.names, trajectory.positions[0], strict=True)))
        else:
            self._player.follow(trajectory, (stamp - time.time_ns()) / SECOND)

    def on_diagnostics(self, message: DiagnosticArray) -> None:
        """Look for the bridge's line. Its counts show a stop that came and went unseen."""
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            if values.get("service") == self._service:
                self.is_emulated = values.get("hardware") == "emulated"
                stops, self._stops = self._stops, values.get("stops")
                if stops not in (None, self._stops):
                    self._player.give_up(STOPPED)
                hold = values.get("instance", ""), values.get("enables", "")
                if hold != self._hold:
                    self._hold = hold
                    self._player.set_enabled(False)
                self._player.set_enabled(values.get("state") == DriverState.ENABLED.value)

    def send(self, publisher: Any, commands: Mapping[str, float]) -> None:
        """Publish a period's commands, if it has any, and pass on what has happened in it."""
        if commands:
            message = JointState(name=list(commands), position=list(commands.values()))
            message.header.stamp = to_stamp(time.time_ns())  # the bridge goes by wall time
            publisher.publish(message)
        if self._first and self._player.is_ready:
            self._player.play(self._first)
            self._first = None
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

    def _note(self, ended: Ended) -> None:
        if ended.motion:
            count = int(str(self.values["motions_ended"])) + 1
            self.values = {"motions_ended": count, "last_motion": ended.motion}
            self.values["last_problem"] = ended.problem
            self._node.diagnostics.publish()
