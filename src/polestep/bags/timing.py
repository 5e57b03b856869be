"""Find the time of each state, from its stamp and the time at which it was recorded.

The stamps count where they can be trusted, since a simulation need not run in real time. The
recording times show where a clock was set, and stand in when there are no stamps. A gap in which
other topics went on, as they do when the servos lose power, is time that really passed.
"""

import math
from typing import NamedTuple

import numpy as np

from polestep.bags.states import Integers, States
from polestep.numerics.arrays import SECOND, Array, Mask, wrap
from polestep.settings.errors import UserError
from polestep.simulation.timeline import MAX_LAG

_STANDSTILL = 1000  # ns; a plant that is paused or waits advances its stamp by less
_LONG = 4  # usual steps, from which a step is a gap
_DROPOUT = 60 * SECOND  # a longer gap is no loss of messages
_STALL = 10 * SECOND  # of recording time, which does not count toward the rate


class Timing(NamedTuple):
    """`time` is for the states in `moving`, in seconds from the first. Pauses are left out."""

    moving: Mask
    time: Array
    rate: float  # states a second of recording time


class Clues(NamedTuple):
    """What else a bag says about its time."""

    period: int  # a simulated plant's in ns, if it is known, or else 0
    is_simulated: bool  # servos are not, even emulated ones
    other_arrivals: Integers  # ns at which messages other than states were recorded, in order


def find_timing(states: States, clues: Clues, notes: list[str]) -> Timing:
    """Raise UserError if no time can be found."""
    steps = np.diff(states.stamps)
    changed = (np.diff(np.nan_to_num(states.positions), axis=0) != 0).any(axis=1)
    repeating = np.count_nonzero((steps == 0) & changed) > 1 or not states.stamps.any()
    held = (np.abs(steps) < _STANDSTILL) & ((steps != 0) | (not repeating))
    moving = np.append(True, ~held)
    if moving.sum() < 2:
        raise UserError("The rig in this bag never took a step. Was it paused?")
    after_a_pause = np.append(False, held[:-1])[~held]
    waits = np.diff(states.arrivals)[~held]
    witnessed = _witnessed(states.arrivals, clues.other_arrivals)[~held]
    positions = np.nan_to_num(states.positions[moving])
    nanoseconds = _by_stamps(
        _Steps(steps[~held], waits, after_a_pause, witnessed), positions, clues, notes
    )
    running = waits[waits < _STALL]
    rate = len(running) * SECOND / running.sum() if running.sum() > 0 else math.nan
    return Timing(moving, nanoseconds / SECOND, rate)


class _Steps(NamedTuple):
    """An entry for each step from one state to the next."""

    stamped: Integers  # its length by the stamps, in ns
    waits: Integers  # its length by the recorder's clock
    after_a_pause: Mask
    witnessed: Mask  # other messages came in the middle of it, so its time did pass


def _witnessed(arrivals: Integers, others: Integers) -> Mask:
    """Say for each step whether another message came in its middle half."""
    quarters = np.diff(arrivals) // 4
    first = np.searchsorted(others, arrivals[:-1] + quarters, side="right")
    return np.asarray(np.searchsorted(others, arrivals[1:] - quarters) > first)


def _by_stamps(each: _Steps, positions: Array, clues: Clues, notes: list[str]) -> Array:
    """A tick is a state with a new stamp. Any states between two ticks are spread evenly."""
    steps = each.stamped
    ticks = np.append(0, np.flatnonzero(steps) + 1)
    repeating = len(ticks) <= len(steps)
    backwards = np.count_nonzero(steps < 0)
    if (repeating and len(ticks) < 4) or backwards > max(4, len(ticks) / 100):
        notes.append("The stamps are missing or out of order, so times are those of the recording.")
        return _by_arrivals(each, positions, clues, notes)
    arrivals = np.append(0, np.cumsum(each.waits))
    to_a_tick = ticks[1:] - 1
    between_ticks = _Steps(
        steps[to_a_tick],
        np.diff(arrivals[ticks]),
        each.after_a_pause[to_a_tick],
        each.witnessed[to_a_tick],
    )
    lengths = _repaired(between_ticks, positions[ticks], clues, notes)
    times = np.append(0, np.cumsum(lengths)).astype(float)
    if not repeating:
        return times
    notes.append("The stamps repeat, so the states that share one are spread evenly over it.")
    ticks, times = ticks[1:], times[1:]  # the recording began somewhere within the first
    spacing = (times[-1] - times[0]) / (ticks[-1] - ticks[0])
    rows = np.arange(len(steps) + 1)
    spread = np.interp(rows, ticks, times) + spacing * (rows - rows.clip(ticks[0], ticks[-1]))
    return np.asarray(spread - spread[0])


def _by_arrivals(each: _Steps, positions: Array, clues: Clues, notes: list[str]) -> Array:
    waits = each.waits
    if np.count_nonzero(waits) < len(waits) / 2:
        raise UserError(
            "Neither the stamps nor the recording times in this bag advance with its states, so it "
            "has no figures. Fill in header.stamp, and record again."
        )
    recorded = _Steps(waits, waits, np.zeros(len(waits), bool), each.witnessed)
    lengths = _repaired(recorded, positions, clues._replace(period=0), notes)
    return np.append(0, np.cumsum(lengths)).astype(float)


def _repaired(each: _Steps, positions: Array, clues: Clues, notes: list[str]) -> Integers:
    """Return the steps of the stamps, with the usual step in place of each jump."""
    steps, waits, after_a_pause, witnessed = each
    period = clues.period
    plain = steps[(steps > 0) & ~after_a_pause]
    usual = int(np.sort(plain)[len(plain) // 2]) if plain.size else period or int(steps.max())
    if period and usual > MAX_LAG:  # a plant so slow that its stamps jump at every step
        usual = period
    long = steps > _LONG * usual
    on_a_grid = usual == period or np.count_nonzero(np.abs(steps - usual) <= 1) > len(steps) / 2
    whole_steps = on_a_grid & (np.abs(steps - usual * np.round(steps / usual)) < _STANDSTILL)

    # A simulator that falls behind moves its stamps up to the clock, off the grid of its steps.
    caught_up = clues.is_simulated & on_a_grid & (steps > MAX_LAG) & ~whole_steps
    # A clock that is set moves the stamps by far more than the recorder waited.
    ordinary = ~long & (steps > 0) & (waits < _STALL)
    pace = steps[ordinary].sum() / waits[ordinary].sum() if waits[ordinary].sum() > 0 else math.inf
    with np.errstate(invalid="ignore"):
        unseen = long & (steps > _LONG * pace * waits) & ~(whole_steps & (steps < MAX_LAG))
    # If both clocks were set, only the motion shows it: it goes on from where it was. But a rig
    # at rest also stays where it is through a real gap, as servos do in a power cut.
    lost_messages = whole_steps & (steps < _DROPOUT)
    same_pose = _goes_on(positions)
    goes_on = same_pose & (_keeps_its_speed(positions) | (steps >= _DROPOUT))
    seamless = long & (steps > SECOND) & goes_on & ~(lost_messages | witnessed)
    was_set = (unseen | seamless | (steps < 0)) & ~(caught_up | after_a_pause)
    lived = np.where(was_set | caught_up | after_a_pause, usual, steps)

    starts = (np.cumsum(lived) - lived) / SECOND
    if (caught_up & ~after_a_pause).any():
        notes.append(
            "The plant ran slower than real time. Times are simulated, without the stamps' jumps."
        )
    for index in np.flatnonzero(was_set)[:3]:
        jump = steps[index] / SECOND
        notes.append(
            f"At {starts[index]:.1f} s the time jumps by {jump:+.1f} s, which is left out."
        )
    for index in np.flatnonzero(lived > max(_LONG * usual, MAX_LAG))[:3]:
        gap = f"At {starts[index]:.1f} s the states break off for {lived[index] / SECOND:.1f} s"
        is_one_run = witnessed[index] or same_pose[index]
        if lived[index] > max(_DROPOUT, 0.9 * lived.sum()) and not is_one_run:
            raise UserError(
                f"{gap}, and go on from another pose. A clock was set back, or the bag joins two "
                "runs, so it has no figures. Record each run into a bag of its own."
            )
        notes.append(f"{gap}, and the figures miss what happened then.")
    return lived


def _goes_on(positions: Array) -> Mask:
    """Say for each step whether the joints moved no further in it than in the steps beside it."""
    moves = np.abs(wrap(np.diff(positions, axis=0))).max(axis=1)
    beside = np.maximum(np.append(0, moves[:-1]), np.append(moves[1:], 0))
    return np.asarray(moves <= 3 * beside)


def _keeps_its_speed(positions: Array) -> Mask:
    """Say for each step whether the joints move in it much as in the steps before and after it."""
    moves = wrap(np.diff(positions, axis=0))
    change = np.abs(np.diff(moves, axis=0)).max(axis=1)
    largest_change = np.maximum(np.append(math.inf, change), np.append(change, math.inf))
    return np.asarray(largest_change < np.abs(moves).max(axis=1) / 2)
