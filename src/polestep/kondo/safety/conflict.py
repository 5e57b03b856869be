"""Notice that two sources command one joint. ROS does not say who sent a message.

The commands of one source follow one another smoothly. Mixed with another's, they leap to a value
and straight back. Two sources that name different joints, or that agree, show nothing.
Feedback can leap too, so messages that all name the same frame are taken for one source.
Leaps between messages that name different frames are surely from two.
"""

from collections import deque
from collections.abc import Mapping

_LEAP = 0.005  # rad
_CLOSE = 0.25  # of the leap
_LEAPS, _WITHIN = 3, 5.0  # that make a conflict, and in how many seconds


class ConflictWatch:
    """Keeps the last four commands of each joint."""

    def __init__(self) -> None:
        self._angles: dict[str, deque[float]] = {}
        self._leaps: dict[str, deque[float]] = {}  # their times
        self._frames: dict[str, deque[str]] = {}

    def contested(self, angles: Mapping[str, float], now: float, frame: str = "") -> list[str]:
        """Take a command, and return those of its joints that seem to have two sources."""
        joints = []
        for name, angle in angles.items():
            self._frames.setdefault(name, deque(maxlen=4)).append(frame)
            is_one_source = bool(frame) and not self.has_two_frames(name)
            recent = self._angles.setdefault(name, deque(maxlen=4))
            recent.append(angle)
            if len(recent) == 4 and not is_one_source and _leapt_and_returned(*recent):
                leaps = self._leaps.setdefault(name, deque(maxlen=_LEAPS))
                leaps.append(now)
                if len(leaps) == _LEAPS and now - leaps[0] < _WITHIN:
                    joints.append(name)
        return joints

    def has_two_frames(self, joint: str) -> bool:
        """Say whether a joint's last commands have named different frames."""
        return len(set(self._frames[joint])) > 1


def _leapt_and_returned(earlier: float, before: float, odd: float, after: float) -> bool:
    """Tell A A B A and B A B A from one source that turns round, as in 1 2 3 2."""
    leap = abs(odd - before)
    nearest_to_earlier = min(abs(earlier - before), abs(earlier - odd))
    return leap > _LEAP and max(abs(after - before), nearest_to_earlier) < _CLOSE * leap
