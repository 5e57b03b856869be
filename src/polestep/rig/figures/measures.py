"""Measure a signal. NaN stands for a missing sample, and for an answer that does not exist."""

import math

import numpy as np
from numpy.typing import NDArray

from polestep.numerics.arrays import Array

DWELL = 0.5  # s that a signal must stay in its band, so that passing through is not settling


def peak(values: Array) -> float:
    """Return the largest magnitude."""
    return float(np.fmax.reduce(np.abs(values), axis=None, initial=math.nan))


def rms(values: Array) -> float:
    """Return the root mean square."""
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known * known))) if known.size else math.nan


def settling_times(time: Array, inside: NDArray[np.bool_], events: Array) -> list[float]:
    """Split a run at each event. Return how long each part took until it stayed `inside`."""
    starts = np.unique(np.concatenate([[0], np.searchsorted(time, events)]).clip(max=len(time) - 1))
    results = []
    for start, stop in zip(starts, [*starts[1:], len(time)], strict=True):
        outside = np.flatnonzero(~inside[start:stop])
        settled = start + (outside[-1] + 1 if outside.size else 0)
        stayed = settled < stop and time[stop - 1] - time[settled] >= DWELL
        results.append(float(time[settled] - time[start]) if stayed else math.nan)
    return results


def jumps(time: Array, angle_or_length: Array) -> Array:
    """Return when a coordinate changed faster than any motion would, as it does on a reset."""
    period = np.median(np.diff(time))
    step = np.abs((np.diff(angle_or_length) + math.pi) % math.tau - math.pi)
    return np.asarray(time[1:][step > 0.1 + 30 * period])
