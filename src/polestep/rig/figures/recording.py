"""A run of one rig, as arrays with a row for each state."""

import math
from dataclasses import dataclass

import numpy as np

from polestep.numerics.arrays import Array, Mask


@dataclass(frozen=True)
class Recording:
    """One rig's recording. Time is in seconds from the first state, less pauses."""

    time: Array
    position: Array  # a row for each state and a column for each joint; NaN where not published
    velocity: Array
    effort: Array
    reference: Array  # the positions in the `joint_reference` that has the state's stamp
    unanswered: Mask  # the states for which the controller was silent
    rate: float  # states a second of wall time, pauses left out
    topics: dict[str, Array]  # a row for each message: its time, then its numbers
    nodes: set[str]  # those that were heard on /diagnostics
    notes: list[str]  # what the reader of the figures should know

    def held(self, topic: str, column: int = 0, before: float = math.nan) -> Array:
        """Return, for each state, the newest value on a topic."""
        if topic not in self.topics:
            return np.full_like(self.time, before)
        rows = self.topics[topic]
        return self.newest(rows[:, 0], rows[:, 1 + column], before)

    def newest(self, times: Array, values: Array, before: float = math.nan) -> Array:
        """Return, for each state, the last of the values that came up to its time."""
        return np.append(before, values)[np.searchsorted(times, self.time, side="right")]

    def rows(self, topic: str, width: int = 1) -> Array:
        """Return a topic's rows of a time and `width` numbers, of which there may be none."""
        return self.topics.get(topic, np.empty((0, 1 + width)))
