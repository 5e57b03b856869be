"""Mend a log's times: find their unit, and deal with a clock that restarts or repeats itself."""

import numpy as np

from polestep.numerics.arrays import Array, Mask
from polestep.settings.errors import UserError

SECONDS_IN = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_LONGEST_PERIOD = 0.2  # s
_RESTART = 0.5  # s; a clock that steps back by more has been restarted
_GAP_AT_A_RESTART = 10  # s


def usual_period(time: Array) -> float:
    """Return the time from row to row, also where a coarse clock gives several rows one time."""
    firsts = np.flatnonzero(_has_a_new_time(time))
    if len(firsts) < 2:
        return 0.0
    return float(np.median(np.diff(time[firsts]) / np.diff(firsts)))


def unit_of(period: float, is_in_seconds: bool, log_name: str) -> str:
    """Return the first unit of SECONDS_IN that makes a period short enough, or raise UserError."""
    for unit in ["seconds"] if is_in_seconds else SECONDS_IN:
        if 0 < period * SECONDS_IN[unit] <= _LONGEST_PERIOD:
            return unit
    raise UserError(
        f"{log_name}: its time goes on by {period:g} a row. It must rise, "
        f"and have at least {1 / _LONGEST_PERIOD:g} rows a second."
    )


def without_restarts(time: Array) -> Array:
    """Return times (s, from 0) that go on after a gap wherever the clock was restarted."""
    steps = np.diff(time, prepend=0.0)
    corrections = np.where(steps < -_RESTART, _GAP_AT_A_RESTART - steps, 0.0)
    return np.asarray(time + np.cumsum(corrections))


def merge_repeats(time: Array, values: Array) -> tuple[Array, Array]:
    """Make one row of those that share a time, if they agree or fill each other's empty cells.

    `time` must be in order. `values` (rows × columns) has NaN in an empty cell, and is changed.
    """
    is_first = _has_a_new_time(time)
    firsts = np.flatnonzero(is_first)
    group_of = np.cumsum(is_first) - 1
    highest = np.fmax.reduceat(values, firsts)
    lowest = np.fmin.reduceat(values, firsts)
    agrees = ~np.asarray((highest > lowest).any(axis=1))
    values[firsts[agrees]] = highest[agrees]
    is_kept = is_first | ~agrees[group_of]
    return time[is_kept], values[is_kept]


def spread_repeats(time: Array, period: float) -> Array:
    """Spread the rows that share a time evenly up to the next time, but not into a gap."""
    times, firsts, counts = np.unique(time, return_index=True, return_counts=True)
    periods = np.diff(times, append=np.inf) / counts
    periods = np.where(periods > 2 * period, period, periods)
    place_in_group = np.arange(len(time)) - np.repeat(firsts, counts)
    return np.asarray(time + place_in_group * np.repeat(periods, counts))


def _has_a_new_time(time: Array) -> Mask:
    return np.asarray(np.diff(time, prepend=np.nan) != 0)
