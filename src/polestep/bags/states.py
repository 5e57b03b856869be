"""Turn the messages on joint_states into one row for each state of the rig.

The topic can have several publishers. Some name a joint each, and belong together. Others, such as
a joint_state_publisher that was left running, repeat the rig's joints with values of their own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polestep.numerics.arrays import Array, Mask, wrap
from polestep.settings.errors import UserError

Integers = NDArray[np.int64]

_OTHER_CLOCK = 1_000_000_000  # ns between two publishers' clocks
_NEAR = 500_000_000  # ns; a joint's value from further away says nothing about a state
_TURNS_TAKEN = 6  # changes from one publisher to the other, which a restart does not explain
_LEAP, _LEAPS = 0.05, 5  # m or rad, and how many make a second publisher


@dataclass(frozen=True)
class States:
    """A row for each message or state. A value that it lacks is NaN."""

    stamps: Integers  # ns
    arrivals: Integers  # ns, by the recorder's clock
    order: Integers  # its place among all the messages in the bag
    shapes: Integers  # the same number for messages with the same names, frame and fields
    values: Array  # (rows, 3, joints): position, velocity and effort

    def __getitem__(self, rows: Mask | Integers) -> "States":
        if rows.dtype == bool and rows.all():  # an hour's states are too large to copy for nothing
            return self
        return States(*(column[rows] for column in vars(self).values()))

    @property
    def positions(self) -> Array:
        """A column for each joint."""
        return self.values[:, 0]


def one_row_for_each_state(messages: States, notes: list[str]) -> States:
    """Leave out other publishers' messages, with a note, and join those that belong together."""
    ours = _without_rivals(messages)
    states = _joined(ours)
    intruding = _constant_intruder(states)
    if left_out := len(messages.stamps) - len(ours.stamps) + intruding.sum():
        notes.append(
            f"joint_states has a second publisher, whose {left_out:,} messages are left out. "
            "Was a joint_state_publisher running?"
        )
    return states[~intruding]


def _without_rivals(messages: States) -> States:
    """Of two publishers that take turns with one joint, keep the moving or the busier one."""
    publishers = messages.shapes * len(messages.shapes) + _clocks(messages)
    keep = np.ones(len(publishers), bool)
    for position in messages.positions.T:
        names_it = keep & np.isfinite(position)
        senders, counts = np.unique(publishers[names_it], return_counts=True)
        ranks = {
            sender: (np.ptp(position[names_it & (publishers == sender)]) > 0, count)
            for sender, count in zip(senders.tolist(), counts.tolist(), strict=True)
            if count >= _TURNS_TAKEN / 2
        }
        for rival in sorted(ranks, key=ranks.__getitem__)[:-1]:
            main = max(ranks, key=ranks.__getitem__)
            turns = publishers[names_it & np.isin(publishers, (main, rival))]
            if np.count_nonzero(np.diff(turns)) >= _TURNS_TAKEN:
                keep &= publishers != rival
    return messages[keep]


def _clocks(messages: States) -> Integers:
    """Number the clocks behind the stamps, by how far each is from the recorder's."""
    offsets = messages.stamps - messages.arrivals
    ordered = np.sort(offsets)
    firsts = ordered[1:][np.diff(ordered) > _OTHER_CLOCK]
    return np.searchsorted(firsts, offsets, side="right")


def _joined(messages: States) -> States:
    """Give each message of the busiest joint the other joints' values that came nearest to it."""
    named = np.isfinite(messages.positions)
    busiest = named[:, named.sum(axis=0).argmax()]
    states = messages[busiest]
    for joint, has_it in enumerate(named.T):
        if (has_it & ~busiest).any():
            values, arrivals = messages.values[has_it, :, joint], messages.arrivals[has_it]
            midpoints = arrivals[:-1] + np.diff(arrivals) // 2
            nearest = np.searchsorted(midpoints, states.arrivals)
            states.values[:, :, joint] = values[nearest]
            if len(arrivals) > 1:
                reach = max(_NEAR, 3 * float(np.median(np.diff(arrivals))))
                is_silent = np.abs(arrivals[nearest] - states.arrivals) > reach
                states.values[is_silent, :, joint] = np.nan
    return states


def _constant_intruder(states: States) -> Mask:
    """Find a second publisher whose messages look like the rig's, by their leaps out and back."""
    positions = np.nan_to_num(states.positions)
    none = np.zeros(len(positions), bool)
    if len(positions) < 3:
        return none
    out = np.abs(wrap(positions[1:-1] - positions[:-2])).max(axis=1)
    across = np.abs(wrap(positions[2:] - positions[:-2])).max(axis=1)
    leaps = (out > max(_LEAP, 10 * float(np.median(across)))) & (across < out / 5)
    if leaps.sum() < _LEAPS:
        return none
    poses, counts = np.unique(positions[1:-1][leaps], axis=0, return_counts=True)
    if counts.max() < 0.4 * leaps.sum():
        raise UserError(
            "The positions on joint_states leap to and fro, so two publishers share the topic, "
            "and the bag cannot tell them apart. Give each a namespace, and record again."
        )
    return np.asarray((positions == poses[counts.argmax()]).all(axis=1))
