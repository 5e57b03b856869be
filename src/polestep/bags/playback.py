"""Hand out a bag's display topics at the pace at which they were recorded."""

from collections.abc import Iterator

from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from polestep.errors import UserError
from polestep.topics import DISPLAYS

_LONGEST_STEP = 0.1  # s; time lost to a stall is not made up in a burst


class Playback:
    """`position` and `duration` are in seconds from the bag's first message."""

    def __init__(self, bag: Bag, settings: PlayerSettings) -> None:
        self._bag, self._settings = bag, settings
        self.duration = (bag.end - bag.start) / 1e9
        if settings.offset >= self.duration:
            raise UserError(
                f"offset is {settings.offset:g} s, but {bag.path} lasts {self.duration:.1f} s. "
                "Choose a smaller one."
            )
        self._rewind()

    def _rewind(self) -> None:
        self.position = self._settings.offset
        self._messages = self._bag.raw(DISPLAYS, self._bag.start + round(self.position * 1e9))
        self._next = next(self._messages, None)

    def advance(self, seconds: float) -> Iterator[tuple[str, bytes]]:
        """Yield the topic and the serialized message of all that falls due in this much time."""
        if self.position >= self.duration and self._settings.loop:
            self._rewind()
        step = min(seconds, _LONGEST_STEP) * self._settings.speed
        self.position = min(self.position + step, self.duration)
        while self._next and (self._next[1] - self._bag.start) / 1e9 <= self.position:
            yield self._next[0], self._next[2]
            self._next = next(self._messages, None)
