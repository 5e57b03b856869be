"""Notice a controller that is too slow to answer every state."""

import statistics
from collections import deque

_CALLS_KEPT = 20
_FEWEST_CALLS = 3  # to judge by
_MISSES_STATES = 1.2  # periods between calls, on average, from which states are being missed


class CallTimes:
    """The last few calls of a controller that is meant to run `rate` times a second."""

    def __init__(self, rate: float) -> None:
        self._period = 1 / rate  # s
        self._times: deque[float] = deque(maxlen=_CALLS_KEPT)  # s, on the plant's clock
        self._durations: deque[float] = deque(maxlen=_CALLS_KEPT)  # s

    def add(self, t: float, duration: float) -> None:
        """Note that the call for the plant's time `t` took `duration` seconds."""
        self._times.append(t)
        self._durations.append(duration)

    def clear(self) -> None:
        """Forget every call."""
        self._times.clear()
        self._durations.clear()

    def slowness(self) -> str:
        """Say how slow the controller is, if it misses states. Otherwise return an empty text.

        A slow controller misses none if the plant is in lock-step or in slow motion.
        """
        if len(self._times) < _FEWEST_CALLS:
            return ""
        duration = statistics.median(self._durations)
        spacing = (self._times[-1] - self._times[0]) / (len(self._times) - 1)
        if duration <= self._period or spacing < _MISSES_STATES * self._period:
            return ""
        return (
            f"takes {1000 * duration:.0f} ms a call and so misses states, which come every "
            f"{1000 * self._period:.3g} ms. Make it faster, lower real_time_factor, or set lockstep"
        )
