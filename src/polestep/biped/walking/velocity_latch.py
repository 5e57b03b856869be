"""Keep a `cmd_vel` that streams through a stop from starting the next walk.

The stream must first return to zero, or end. A slow stream has long gaps that are no end, so the
silence that counts depends on the stream's own pace.
"""

import math
from collections import deque

from polestep.numerics.arrays import clip

_GAPS = 3  # a silence as long as this many of the stream's gaps is its end
_SHORTEST_SILENCE = 1.0  # s
_LONGEST_SILENCE = 3.0  # s


class VelocityLatch:
    """While `is_closed`, a velocity other than zero must be refused."""

    def __init__(self) -> None:
        self.is_closed = False
        self._is_streaming = False
        self._silence = math.inf  # s since the last message
        self._gaps: deque[float] = deque(maxlen=_GAPS)  # s between the last few

    def take(self, is_zero: bool) -> None:
        """Note a message."""
        self._gaps.append(self._silence)
        self._silence = 0.0
        self._is_streaming = not is_zero
        if is_zero:
            self.is_closed = False

    def close(self) -> None:
        """Refuse the rest of the stream, if there is one."""
        self.is_closed = self._is_streaming

    def age(self, seconds: float) -> None:
        """Let time pass in which messages could arrive. A freeze of this node does not count."""
        self._silence += seconds
        usual_gap = max(self._gaps, default=0.0)
        ends_after = clip(_GAPS * usual_gap, _SHORTEST_SILENCE, _LONGEST_SILENCE)
        if self._silence > ends_after:
            self._is_streaming = False
            self.is_closed = False
