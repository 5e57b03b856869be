"""Give each state a time of its own when stamps repeat.

That happens when /clock is published less often than the states: several states then share the
stamp of one tick of that clock.
"""

from collections import deque
from typing import NamedTuple

from polestep.simulation.sensor import Reading

_TICKS_AVERAGED = 20
_STATES_TO_TRUST_STAMPS = 50  # in a row, each with a new stamp
_LONGEST_TICK = 1_500_000_000  # ns; a longer gap is a pause


class _Tick(NamedTuple):
    length: int  # ns
    states: int  # that had its stamp


class CoarseClock:
    """Passes stamps on, until a new reading comes under the old stamp. Then it counts states.

    While it is `active`, each state is one spacing later than the last. The spacing is the length
    of the last ticks, divided by the number of states in them.
    """

    def __init__(self, period: int) -> None:
        """`period` is the expected time between states, in nanoseconds."""
        self.active = False
        self._spacing = period  # ns
        self._time = 0  # ns
        self._last_stamp: int | None = None
        self._last_reading: Reading | None = None
        self._states_in_tick = 0
        self._new_stamps_in_a_row = 0
        self._ticks: deque[_Tick] = deque(maxlen=_TICKS_AVERAGED)
        self._saw_tick_begin = False  # the first tick is joined halfway, so it does not count

    def time_of(self, stamp: int, reading: Reading) -> int:
        """Return the time of a state, in nanoseconds."""
        last_stamp = self._last_stamp
        last_reading = self._last_reading
        self._last_stamp = stamp
        self._last_reading = reading
        if stamp == last_stamp:
            if reading == last_reading and not self._expects_more_states():
                return self._time  # a plant that waits, or is paused with its clock
            self.active = True
            self._new_stamps_in_a_row = 0
            self._states_in_tick += 1
        elif self.active and last_stamp is not None:
            self._end_tick(stamp - last_stamp)
        else:
            self._states_in_tick = 1
        self._time = self._time + self._spacing if self.active else stamp
        return self._time

    def _expects_more_states(self) -> bool:
        """Return whether an earlier tick had more states than this one has had so far."""
        return self.active and any(tick.states > self._states_in_tick for tick in self._ticks)

    def _end_tick(self, length: int) -> None:
        if self._saw_tick_begin and 0 < length < _LONGEST_TICK:
            self._ticks.append(_Tick(length, self._states_in_tick))
            total_length = sum(tick.length for tick in self._ticks)
            total_states = sum(tick.states for tick in self._ticks)
            self._spacing = total_length // total_states
        self._saw_tick_begin = True
        self._states_in_tick = 1
        self._new_stamps_in_a_row += 1
        self.active = self._new_stamps_in_a_row < _STATES_TO_TRUST_STAMPS
