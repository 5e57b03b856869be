"""Give each state a time of its own when stamps repeat, as they do under a slow /clock."""

from collections import deque

from polestep.simulation.sensor import Reading

_TICKS_AVERAGED = 20
_FINE_AGAIN = 50  # states in a row with a new stamp each
_PAUSE = 1_500_000_000  # ns; no clock ticks this seldom


class CoarseClock:
    """Passes stamps on until a new reading comes under the old stamp. Then it counts states.

    Each state is then one spacing later: the time of the last ticks, divided by their states.
    """

    def __init__(self, period: int) -> None:
        self.active = False
        self._spacing = period  # ns
        self._stamp: int | None = None
        self._reading: Reading | None = None
        self._time = 0
        self._states = self._fine_in_a_row = 0  # `_states` have had the present stamp
        self._ticks: deque[tuple[int, int]] = deque(maxlen=_TICKS_AVERAGED)  # length, states
        self._whole_tick = False  # the first one is joined halfway

    def time_of(self, stamp: int, reading: Reading) -> int:
        """Return the time of a state, in nanoseconds."""
        last_stamp, last_reading = self._stamp, self._reading
        self._stamp, self._reading = stamp, reading
        if stamp == last_stamp:
            if reading == last_reading and not self._expects_more():
                return self._time  # a plant that waits, or is paused with its clock
            self.active, self._fine_in_a_row = True, 0
            self._states += 1
        elif self.active and last_stamp is not None:
            self._on_tick(stamp - last_stamp)
        else:
            self._states = 1
        self._time = self._time + self._spacing if self.active else stamp
        return self._time

    def _expects_more(self) -> bool:
        return self.active and self._states < max((n for _, n in self._ticks), default=0)

    def _on_tick(self, length: int) -> None:
        if self._whole_tick and 0 < length < _PAUSE:
            self._ticks.append((length, self._states))
            lengths, states = zip(*self._ticks, strict=True)
            self._spacing = sum(lengths) // sum(states)
        self._states, self._whole_tick = 1, True
        self._fine_in_a_row += 1
        self.active = self._fine_in_a_row < _FINE_AGAIN
