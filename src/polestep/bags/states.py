"""Turn the messages on joint_states into one row for each state of the rig.

The topic can have several publishers. Some name one joint each, and belong together. Others, such
as a joint_state_publisher that was left running, repeat the rig's joints with values of their own.
A bag does not say who published a message, so publishers are told apart by how their messages look.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polestep.numerics.arrays import Array, Mask, wrap
from polestep.settings.errors import UserError

Integers = NDArray[np.int64]

_OTHER_CLOCK = 1_000_000_000  # ns between two publishers' clocks
_NEAR = 500_000_000  # ns; a joint's value from further away says nothing about a state
_LEAST_ALTERNATIONS = 6  # changes from one publisher to the other; a restart explains fewer
_LEAST_LEAP = 0.05  # m or rad
_LEAST_LEAP_COUNT = 5  # that shows a second publisher


@dataclass(frozen=True)
class States:
    """A row for each message, or for each state. A value that a row lacks is NaN."""

    stamps: Integers  # ns
    arrivals: Integers  # ns, by the recorder's clock
    indices: Integers  # among all the messages that were read from the bag
    shapes: Integers  # the same number for messages with the same names, frame and fields
    values: Array  # shape (rows, 3, joints): position, velocity and effort

    def __len__(self) -> int:
        return len(self.stamps)

    def __getitem__(self, rows: Mask) -> "States":
        if rows.all():  # an hour's states are too large to copy for nothing
            return self
        return States(
            stamps=self.stamps[rows],
            arrivals=self.arrivals[rows],
            indices=self.indices[rows],
            shapes=self.shapes[rows],
            values=self.values[rows],
        )

    @property
    def positions(self) -> Array:
        """Shape (rows, joints)."""
        return self.values[:, 0]


def one_row_for_each_state(messages: States, notes: list[str]) -> States:
    """Leave out other publishers' messages, with a note, and join those that belong together.

    Raises:
        UserError: Two publishers move the joints, and cannot be told apart.
    """
    is_from_a_rival = _from_rival_publishers(messages)
    states = _joined(messages[~is_from_a_rival])
    is_from_a_lookalike = _from_a_constant_lookalike(states)
    left_out = is_from_a_rival.sum() + is_from_a_lookalike.sum()
    if left_out:
        notes.append(
            f"joint_states has a second publisher, whose {left_out:,} messages are left out. "
            "Was a joint_state_publisher running?"
        )
    return states[~is_from_a_lookalike]


def _from_rival_publishers(messages: States) -> Mask:
    """Find the messages of publishers that alternate with the rig's on some joint.

    A publisher is known by its messages' shape and its clock. The rig's is the one that moves the
    joint, or else the one that publishes most.
    """
    publishers = messages.shapes * len(messages) + _clock_numbers(messages)
    is_from_a_rival = np.zeros(len(messages), bool)
    for position in messages.positions.T:
        names_the_joint = np.isfinite(position) & ~is_from_a_rival
        senders = publishers[names_the_joint]
        ranked = _ranked(senders, position[names_the_joint])
        for rival in ranked[:-1]:
            of_these_two = senders[np.isin(senders, (ranked[-1], rival))]
            alternations = np.count_nonzero(np.diff(of_these_two))
            if alternations >= _LEAST_ALTERNATIONS:
                is_from_a_rival |= publishers == rival
    return is_from_a_rival


def _ranked(senders: Integers, position: Array) -> list[int]:
    """Return the publishers of one joint, with the one most likely to be the rig's last."""
    ranks = {}
    for sender in np.unique(senders).tolist():
        its_positions = position[senders == sender]
        if len(its_positions) >= _LEAST_ALTERNATIONS / 2:
            moves_the_joint = np.ptp(its_positions) > 0
            ranks[sender] = (moves_the_joint, len(its_positions))
    return sorted(ranks, key=lambda sender: ranks[sender])


def _clock_numbers(messages: States) -> Integers:
    """Number the clocks behind the stamps, by how far each is from the recorder's."""
    offsets = messages.stamps - messages.arrivals
    ordered = np.sort(offsets)
    starts_a_clock = np.diff(ordered) > _OTHER_CLOCK
    return np.searchsorted(ordered[1:][starts_a_clock], offsets, side="right")


def _joined(messages: States) -> States:
    """Make a state of each message of the busiest joint, with the other joints' nearest values."""
    names_joint = np.isfinite(messages.positions)  # shape (messages, joints)
    busiest_joint = names_joint.sum(axis=0).argmax()
    is_a_state = names_joint[:, busiest_joint]
    states = messages[is_a_state]
    for joint, names_it in enumerate(names_joint.T):
        has_messages_of_its_own = (names_it & ~is_a_state).any()
        if has_messages_of_its_own:
            values = messages.values[names_it, :, joint]
            arrivals = messages.arrivals[names_it]
            states.values[:, :, joint] = _nearest(values, arrivals, states.arrivals)
    return states


def _nearest(values: Array, arrivals: Integers, wanted: Integers) -> Array:
    """Return the row of `values` that arrived nearest to each wanted time, or NaN if far."""
    steps = np.diff(arrivals)
    midpoints = arrivals[:-1] + steps // 2
    nearest = np.searchsorted(midpoints, wanted)
    rows = values[nearest]
    if len(arrivals) > 1:
        furthest = max(_NEAR, 3 * float(np.median(steps)))
        rows[np.abs(arrivals[nearest] - wanted) > furthest] = np.nan
    return rows


def _from_a_constant_lookalike(states: States) -> Mask:
    """Find the messages of a second publisher that look just like the rig's.

    With those, the positions leap to one constant pose and straight back, again and again.
    """
    positions = np.nan_to_num(states.positions)
    none = np.zeros(len(states), bool)
    if len(states) < 3:
        return none
    before = positions[:-2]
    middle = positions[1:-1]
    after = positions[2:]
    to_the_middle = np.abs(wrap(middle - before)).max(axis=1)
    past_the_middle = np.abs(wrap(after - before)).max(axis=1)
    goes_far = to_the_middle > max(_LEAST_LEAP, 10 * float(np.median(past_the_middle)))
    comes_back = past_the_middle < to_the_middle / 5
    is_a_leap = goes_far & comes_back
    if is_a_leap.sum() < _LEAST_LEAP_COUNT:
        return none

    poses, counts = np.unique(middle[is_a_leap], axis=0, return_counts=True)
    if counts.max() < 0.4 * is_a_leap.sum():  # so the second publisher moves too
        raise UserError(
            "The positions on joint_states leap to and fro, so two publishers share the topic, "
            "and the bag cannot tell them apart. Give each a namespace, and record again."
        )
    constant_pose = poses[counts.argmax()]
    return np.asarray((positions == constant_pose).all(axis=1))
