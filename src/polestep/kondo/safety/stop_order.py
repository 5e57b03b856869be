"""Recognise an `enable` that was sent before a `stop`, though it arrives after it.

The two travel apart, so either may overtake the other. Each has the time at which it was sent, by
its sender's clock. Only those times are compared, so the bridge's own clock does not matter.
"""

from collections import deque
from typing import NamedTuple

# DDS gives a peer up after 20 s, so no request is under way for this long. An enable that seems to
# be older than a stop by more than this comes from a host whose clock is behind.
LONGEST_TRANSIT = 30.0  # s
_STOPS_KEPT = 1000


class _Stop(NamedTuple):
    arrived: float  # s, by StopOrder's own count of time
    sent: int  # ns, by the sender's clock


class StopOrder:
    """Remembers each stop for as long as an earlier enable could still arrive."""

    def __init__(self) -> None:
        self._now = 0.0  # s
        self._stops: deque[_Stop] = deque(maxlen=_STOPS_KEPT)

    def age(self, seconds: float) -> None:
        """Let time pass in which requests could arrive."""
        self._now += seconds
        while self._stops and self._now - self._stops[0].arrived > LONGEST_TRANSIT:
            self._stops.popleft()

    def note_stop(self, sent: int) -> None:
        """Take a stop's time of sending, in nanoseconds. It is 0 where the middleware has none."""
        if sent:
            self._stops.append(_Stop(self._now, sent))

    def refusal(self, sent: int, with_stop: bool = False) -> str:
        """Return why an enable may not act, or "" if it may.

        Args:
            sent: The enable's time of sending, in ns.
            with_stop: Whether a stop arrived with it, and still awaits its answer.
        """
        if with_stop:
            return "Cancelled by a stop. Call enable again to go on."
        if any(0 <= stop.sent - sent < LONGEST_TRANSIT * 1e9 for stop in self._stops):
            return (
                "Cancelled by a stop that was sent after it. Call enable again to go on. If this "
                "was not so, synchronise the clocks of the two hosts."
            )
        return ""
