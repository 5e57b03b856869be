"""Play, pause and seek in a bag. Time is an argument, in seconds.

A `BagPlayback` yields serialized messages, each with its topic. `polestep replay` hands them
straight to the page, and the node `bag_player` publishes them. They are the bag's display topics,
never its commands, and two that the playback adds: its time, and its own line of the diagnostics.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from polestep.bags.message_types import stock_types
from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from polestep.numerics.arrays import SECOND
from polestep.rig.definition import topic_types
from polestep.rig.topics import DISPLAYS, ONLOOKERS, PLAYER, REPLAY_TIME, node_in
from polestep.settings.errors import UserError

PlayedMessage = tuple[str, bytes]  # a topic, and a serialized message

_LONGEST_STEP = 0.1  # s; time that is lost in a stall is not made up in a burst
_GAP = 200_000_000  # ns with no state


class BagPlayback:
    """A place in a bag that moves on with time.

    Args:
        lead_in: The seconds before a new place whose messages are also played, all at once.
            That fills the plots after a seek.
        on_seek: Called on each seek, also on the first one and when a loop starts again.

    Attributes:
        paused: Set this to pause or to resume.
        types: The message type of each topic that is played.
        position: Seconds from the bag's first message, as are `first_state` and `duration`.
        length: Seconds from the first state to the end. People are shown `time` and `length`,
            since a report counts from the first state too.
    """

    def __init__(
        self,
        bag: Bag,
        settings: PlayerSettings,
        lead_in: float = 0.0,
        on_seek: Callable[[], None] = lambda: None,
    ) -> None:
        self._bag = bag
        self._settings = settings
        self._lead_in = lead_in
        self._on_seek = on_seek
        self.paused = False

        self._recorded_topics = list(DISPLAYS)
        if bag.rig.page.true_pose:
            self._recorded_topics.append(bag.rig.page.true_pose)
        rig_types = topic_types([bag.rig])
        self.types = {topic: rig_types[topic] for topic in self._recorded_topics}
        self.types[REPLAY_TIME] = "std_msgs/msg/Float64"

        self.duration = self._position_of(bag.end)
        if settings.offset >= self.duration:
            raise UserError(
                f"offset is {settings.offset:g} s, but {bag.path} lasts {self.duration:.1f} s. "
                "Choose a smaller one."
            )
        self.first_state = self._position_of(self._next_state_arrival(0))
        self.length = self.duration - self.first_state
        self._start = max(settings.offset, self.first_state)
        self.seek(self._start)

    @property
    def time(self) -> float:
        """Seconds since the first state. While messages are yielded, it is the time of each."""
        return max(self.position - self.first_state, 0.0)

    @property
    def speed(self) -> float:
        """Seconds of the bag a second. Setting one that is out of range raises UserError."""
        return self._settings.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._settings = replace(self._settings, speed=speed)

    def where(self) -> str:
        """Return the time and the length, for a person."""
        return f"at {self.time:.1f} of {self.length:.1f} s"

    def seek(self, position: float) -> None:
        """Go on from a position. Inside a gap, the last state before the gap is played first."""
        self.position = position
        first_position = max(position - self._lead_in, 0.0)
        if position <= self.first_state:  # what came before the first state is played at once
            first_position = min(first_position, self._settings.offset)
        first_arrival = self._bag.start + round(first_position * SECOND)
        is_in_a_gap = self._next_state_arrival(first_arrival) - first_arrival > _GAP
        if is_in_a_gap and first_position > self.first_state:
            # A state may come as one message for each joint, so start a little before it.
            first_arrival = self._last_state_before(first_arrival) - _GAP
        self._messages = self._bag.raw(self._recorded_topics, first_arrival)
        self._next = next(self._messages, None)
        self._on_seek()

    def advance(self, seconds: float) -> Iterator[PlayedMessage]:
        """Let seconds of wall time pass, and yield the messages that fall due.

        In a pause, those are only the messages that a seek has left to play.
        """
        if self.paused:
            return self.play_to(self.position)
        if self.position >= self.duration and self._settings.loop:
            self.seek(self._start)
        return self.play_to(self.position + min(seconds, _LONGEST_STEP) * self.speed)

    def play_to(self, position: float) -> Iterator[PlayedMessage]:
        """Yield all the messages that are due by a position."""
        while self._next is not None:
            topic, arrival, data = self._next
            due = self._position_of(arrival)
            if due > position:
                break
            self.position = due
            if topic == "/diagnostics":
                data = self._only_the_rigs_lines(data)
            yield topic, data
            if topic == "joint_states":
                yield REPLAY_TIME, _serialized(_message("std_msgs/msg/Float64", self.time))
            self._next = next(self._messages, None)
        self.position = min(position, self.duration)

    def status(self) -> PlayedMessage:
        """Return the playback's own diagnostics: where it is, and whether it is paused."""
        paused = _message("diagnostic_msgs/msg/KeyValue", "paused", str(self.paused))
        line = _message(
            "diagnostic_msgs/msg/DiagnosticStatus", 0, PLAYER, self.where(), "", [paused]
        )
        stamp = _message("builtin_interfaces/msg/Time", 0, 0)
        header = _message("std_msgs/msg/Header", stamp, "")
        diagnostics = _message("diagnostic_msgs/msg/DiagnosticArray", header, [line])
        return "/diagnostics", _serialized(diagnostics)

    def decode(self, topic: str, data: bytes) -> Any:
        """Return a played message as an object with the fields of the ROS message."""
        if topic == REPLAY_TIME:
            return stock_types().deserialize_cdr(data, self.types[topic])
        return self._bag.decode(topic, data)

    def _only_the_rigs_lines(self, data: bytes) -> bytes:
        """Keep the diagnostics of the rig's own nodes, and name each without its namespace."""
        diagnostics = self._bag.decode("/diagnostics", data)
        kept = []
        for line in diagnostics.status:
            node = node_in(self._bag.namespace, line.name)
            if node and node not in ONLOOKERS:
                line.name = node
                kept.append(line)
        diagnostics.status = kept
        return _serialized(diagnostics)

    def _next_state_arrival(self, start: int) -> float:
        """Return when the first state from `start` on arrived, in ns, or infinity if none did."""
        for _, arrival, _ in self._bag.raw(["joint_states"], start):
            return arrival
        return math.inf

    def _last_state_before(self, arrival: int) -> int:
        """Return when that state arrived, in ns.

        A bag can be read only forward, so each try starts twice as far back as the one before.
        """
        last = self._bag.start
        span = _GAP
        while last == self._bag.start and arrival - span // 2 > self._bag.start:
            for _, state_arrival, _ in self._bag.raw(["joint_states"], arrival - span):
                if state_arrival >= arrival:
                    break
                last = state_arrival
            span *= 2
        return last

    def _position_of(self, arrival: float) -> float:
        return (arrival - self._bag.start) / SECOND


def _message(kind: str, *fields: Any) -> Any:
    return stock_types().types[kind](*fields)


def _serialized(message: Any) -> bytes:
    return bytes(stock_types().serialize_cdr(message, message.__msgtype__))
