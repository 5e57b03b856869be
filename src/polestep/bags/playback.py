"""Hand out a bag's display topics at the pace at which they were recorded."""

from collections.abc import Iterator

from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from polestep.rig.topics import DISPLAYS
from polestep.settings.errors import UserError

_LONGEST_STEP = 0.1  # s; time lost to a stall is not made up in a burst
_GAP = 200_000_000  # ns with no state


class Playback:
    """`position` and `duration` are in seconds from the bag's first message.

    People are shown `time` and `length`, which count from the first state, as a report does.
    """

    def __init__(self, bag: Bag, settings: PlayerSettings) -> None:
        self._bag, self._settings, self.speed = bag, settings, settings.speed
        self.topics = [*DISPLAYS, *filter(None, [bag.rig.page.true_pose])]
        self.duration = self._position_of(bag.end)
        if settings.offset >= self.duration:
            raise UserError(
                f"offset is {settings.offset:g} s, but {bag.path} lasts {self.duration:.1f} s. "
                "Choose a smaller one."
            )
        self.first_state = self._position_of(next(bag.raw(["joint_states"]))[1])
        self.length = self.duration - self.first_state
        self.seek(settings.offset)

    @property
    def time(self) -> float:
        """Seconds since the first state. While messages are yielded, it is that of each."""
        return max(self.position - self.first_state, 0.0)

    def where(self) -> str:
        """Return the time and the length, for a person."""
        return f"at {self.time:.1f} of {self.length:.1f} s"

    def seek(self, position: float) -> None:
        """Go on from a position. Inside a gap, the last state before it is the first to be due."""
        self.position = position
        start = self._bag.start + round(position * 1e9)
        next_state = next(self._bag.raw(["joint_states"], start), None)
        is_in_a_gap = next_state is None or next_state[1] - start > _GAP
        if is_in_a_gap and position > self.first_state:
            start = self._last_state_before(start) - _GAP  # which takes in every joint's message
        self._messages = self._bag.raw(self.topics, start)
        self._next = next(self._messages, None)

    def advance(self, seconds: float) -> Iterator[tuple[str, bytes]]:
        """Yield the topic and the serialized message of all that falls due in this much time."""
        if self.position >= self.duration and self._settings.loop:
            self.seek(self._settings.offset)
        return self.play_to(self.position + min(seconds, _LONGEST_STEP) * self.speed)

    def play_to(self, position: float) -> Iterator[tuple[str, bytes]]:
        """Yield all that is due by a position."""
        while self._next and (due := self._position_of(self._next[1])) <= position:
            self.position = due
            yield self._next[0], self._next[2]
            self._next = next(self._messages, None)
        self.position = min(position, self.duration)

    def _last_state_before(self, arrival: int) -> int:
        """Return when it arrived. A bag is read only forward, so look back ever further."""
        last, span = self._bag.start, _GAP
        while last == self._bag.start and arrival - span // 2 > self._bag.start:
            for _, state_arrival, _ in self._bag.raw(["joint_states"], arrival - span):
                if state_arrival >= arrival:
                    break
                last = state_arrival
            span *= 2
        return last

    def _position_of(self, arrival: int) -> float:
        return (arrival - self._bag.start) / 1e9
