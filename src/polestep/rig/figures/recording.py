"""A run of one rig, as arrays with a row for each state."""

import math
from dataclasses import dataclass

import numpy as np

from polestep.numerics.arrays import Array, Mask


@dataclass(frozen=True)
class Recording:
    """A run of n states, in SI units. A value that was not published is NaN.

    Attributes:
        time: Seconds from the first state, with pauses left out. Shape (n,).
        position: Shape (n, joints), as are `velocity` and `effort`.
        reference: The positions in the `joint_reference` with each state's stamp, (n, joints).
        unanswered: The states for which the controller was silent. Shape (n,).
        rate: States a second of wall time, with pauses left out.
        topics: By topic, a row for each message: its time, and then its numbers.
        nodes: The nodes that were heard on /diagnostics.
        notes: What the reader of the figures should know.
    """

    time: Array
    position: Array
    velocity: Array
    effort: Array
    reference: Array
    unanswered: Mask
    rate: float
    topics: dict[str, Array]
    nodes: set[str]
    notes: list[str]

    def held(self, topic: str, column: int = 0, before: float = math.nan) -> Array:
        """Return, for each state, one number of the newest message on a topic. Shape (n,).

        Args:
            column: Which of the message's numbers.
            before: The value for the states that came before any message.
        """
        if topic not in self.topics:
            return np.full_like(self.time, before)
        rows = self.topics[topic]
        return self.newest(rows[:, 0], rows[:, 1 + column], before)

    def newest(self, times: Array, values: Array, before: float = math.nan) -> Array:
        """Return, for each state, the last value that came up to its time. Shape (n,).

        Args:
            times: When each value came, in seconds and in order. Shape (m,).
            values: Shape (m,).
            before: The value for the states that came before any of them.
        """
        count_so_far = np.searchsorted(times, self.time, side="right")
        return np.append(before, values)[count_so_far]

    def rows(self, topic: str, width: int = 1) -> Array:
        """Return a topic's rows, shape (messages, 1 + width). There may be none."""
        return self.topics.get(topic, np.empty((0, 1 + width)))
