"""A timer for a node's fastest work.

A ROS timer wakes a second thread for each call, which costs more CPU than a step of the physics.
This one is run by the thread that spins the node, between two messages.
"""

import time
from collections.abc import Callable


class MainLoop:
    """Calls back every `period` seconds of wall time. Missed calls are skipped, not made up."""

    def __init__(self, period: float, callback: Callable[[], None]) -> None:
        self._period = period
        self._callback = callback
        self._due = time.monotonic()

    def run_if_due(self) -> None:
        """Call back, if it is time."""
        late = time.monotonic() - self._due
        if late >= 0:
            missed_calls = late // self._period
            self._due += self._period * (1 + missed_calls)
            self._callback()

    def seconds_left(self) -> float:
        """Return the time until the next call."""
        return self._due - time.monotonic()
