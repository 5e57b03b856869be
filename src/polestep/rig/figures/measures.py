"""Measure a signal. NaN stands for a missing sample, and for an answer that does not exist."""

import itertools
import math

import numpy as np

from polestep.numerics.arrays import Array, Mask, wrap

DWELL = 0.5  # s that a signal must stay in its band, so that passing through is not settling
_LEAST_JUMP = 0.1  # m or rad
_FASTEST_MOTION = 30.0  # m/s or rad/s


def peak(values: Array) -> float:
    """Return the largest magnitude in an array of any shape."""
    return float(np.fmax.reduce(np.abs(values), axis=None, initial=math.nan))


def rms(values: Array) -> float:
    """Return the root mean square of an array of any shape."""
    known = values[np.isfinite(values)]
    if known.size == 0:
        return math.nan
    return float(np.sqrt(np.mean(known * known)))


def settling_times(time: Array, inside: Mask, events: Array) -> list[float]:
    """Split a run at each event, and measure how long each part took to settle.

    Args:
        time: The time of each sample, shape (n,), in seconds.
        inside: Whether each sample is inside its band, shape (n,).
        events: The times at which a new part starts, in seconds and in any order.

    Returns:
        For each part, the seconds from its start until it is inside to its end. That is NaN if it
        is not inside for at least its last DWELL seconds.
    """
    event_indices = np.searchsorted(time, events).clip(max=len(time) - 1)
    starts = np.unique(np.append(0, event_indices))
    results = []
    for start, stop in itertools.pairwise([*starts, len(time)]):
        outside = np.flatnonzero(~inside[start:stop])
        settled = start
        if outside.size:
            settled = start + outside[-1] + 1
        if settled < stop and time[stop - 1] - time[settled] >= DWELL:
            results.append(float(time[settled] - time[start]))
        else:
            results.append(math.nan)
    return results


def jumps(time: Array, angle_or_length: Array) -> Array:
    """Return the times at which a joint moved faster than any motion would, as on a reset.

    Args:
        time: Shape (n,), in seconds.
        angle_or_length: The joint's position, shape (n,), in radians or metres.
    """
    period = np.median(np.diff(time))
    step = np.abs(wrap(np.diff(angle_or_length)))
    is_a_jump = step > _LEAST_JUMP + _FASTEST_MOTION * period
    return np.asarray(time[1:][is_a_jump])
