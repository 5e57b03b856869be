"""Notice that two sources command one joint. ROS does not say who sent a message.

The commands of one source change smoothly. Mixed with those of a second source, they leap to a
value and straight back. Two sources go unnoticed if they name different joints, or if they agree.

A noisy feedback controller can leap too, so the messages' `frame_id` helps to decide. Messages that
all name the same frame count as one source. Leaps between different frames are surely from two.
"""

from collections import deque
from collections.abc import Mapping

_LEAST_LEAP = 0.005  # rad
_CLOSE = 0.25  # two angles count as the same if they differ by less than this share of the leap
_LEAPS = 3  # this many make a conflict, if they come within _WINDOW
_WINDOW = 5.0  # s
_COMMANDS_KEPT = 4


class ConflictWatch:
    """Keeps the last four commands of each joint."""

    def __init__(self) -> None:
        self._angles: dict[str, deque[float]] = {}
        self._leaps: dict[str, deque[float]] = {}  # their times
        self._frames: dict[str, deque[str]] = {}

    def contested(self, angles: Mapping[str, float], now: float, frame: str = "") -> list[str]:
        """Take a command, and return those of its joints that seem to have two sources.

        Args:
            angles: The command, in rad by joint.
            now: When it arrived, in s.
            frame: The message's `frame_id`.
        """
        joints = []
        for name, angle in angles.items():
            self._frames.setdefault(name, deque(maxlen=_COMMANDS_KEPT)).append(frame)
            is_one_source = bool(frame) and not self.has_two_frames(name)
            recent = self._angles.setdefault(name, deque(maxlen=_COMMANDS_KEPT))
            recent.append(angle)
            if is_one_source or len(recent) < _COMMANDS_KEPT:
                continue
            if _leapt_and_returned(*recent):
                leaps = self._leaps.setdefault(name, deque(maxlen=_LEAPS))
                leaps.append(now)
                if len(leaps) == _LEAPS and now - leaps[0] < _WINDOW:
                    joints.append(name)
        return joints

    def has_two_frames(self, joint: str) -> bool:
        """Return whether a joint's last commands have named different frames."""
        return len(set(self._frames[joint])) > 1


def _leapt_and_returned(earlier: float, before: float, odd: float, after: float) -> bool:
    """Return whether four angles in a row have the pattern A A B A or B A B A.

    One source that turns round, as in 1 2 3 2, has neither pattern.
    """
    leap = abs(odd - before)
    tolerance = _CLOSE * leap
    has_returned = abs(after - before) < tolerance
    repeats_earlier = min(abs(earlier - before), abs(earlier - odd)) < tolerance
    return leap > _LEAST_LEAP and has_returned and repeats_earlier
