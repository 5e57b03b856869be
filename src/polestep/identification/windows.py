"""Cut logs into short windows, and predict the motion through all of them at once.

A prediction over a whole log would run away from an unstable machine however good the model is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.errors import UserError
from polestep.identification.logs import Log
from polestep.numerics.arrays import Array, Mask
from polestep.numerics.runge_kutta import fastest_rk4
from polestep.simulation.friction import STOPPING_TIME
from polestep.simulation.plant import Plant

LENGTH = 0.25  # s
LONGEST_STEP = 1.3 * STOPPING_TIME  # s, of the integrator
FEWEST, MOST = 5, 300  # windows; of more, an even choice is taken
_FEWEST_ROWS = 8  # in a window, so a slow log has longer ones
_MOST_ROWS = 130  # and a fast log is thinned
_HELD_BACK = 5  # every fifth window is not fitted
_GAP = 8  # usual periods, from which the efforts in between are unknown
_PUSH_LASTS = 0.3  # s


@dataclass(frozen=True)
class Windows:
    """Arrays are (window, row) or (window, row, joint). A short window repeats its last row."""

    log: Array  # which one each is from
    time: Array
    position: Array
    effort: Array  # from each row to the next

    def __getitem__(self, chosen: Mask) -> "Windows":
        return Windows(
            self.log[chosen], self.time[chosen], self.position[chosen], self.effort[chosen]
        )

    def __len__(self) -> int:
        return len(self.log)

    def beginnings(self, rows: int) -> "Windows":
        """Return the first rows of each."""
        return Windows(
            self.log, self.time[:, :rows], self.position[:, :rows], self.effort[:, :rows]
        )

    @property
    def is_held_back(self) -> Mask:
        """Which of them are not to be fitted."""
        return np.asarray(np.arange(len(self)) % _HELD_BACK == _HELD_BACK - 1)

    @property
    def is_real(self) -> Mask:
        """Which rows are no repeats."""
        return np.asarray(np.diff(self.time, axis=1, prepend=-np.inf) > 0)

    def joined(self, may_join: Mask) -> tuple["Windows", list[int]]:
        """Join neighbours in pairs. Also return the window that each new one starts with."""
        pieces, firsts, is_real = list[tuple[Any, ...]](), list[int](), self.is_real
        for k in range(len(self)):
            arrays = [array[k, is_real[k]] for array in (self.time, self.position, self.effort)]
            follows = self.log[k - 1] == self.log[k] and self.time[k - 1, -1] == self.time[k, 0]
            if firsts[-1:] == [k - 1] and follows and may_join[k - 1] and may_join[k]:
                _, *earlier = pieces.pop()
                arrays = [np.concatenate([a[:-1], b]) for a, b in zip(earlier, arrays, strict=True)]
            else:
                firsts.append(k)
            pieces.append((self.log[k], *arrays))
        return _stacked(pieces), firsts

    def polynomials(self, degree: int) -> Array:
        """Return polynomials of the positions in each window's time: (window, power, joint)."""
        powers = (self.time - self.time[:, :1])[..., None] ** np.arange(degree + 1)
        return np.asarray(np.linalg.pinv(powers) @ self.position)

    def rough_starts(self) -> Array:
        """Return a state at the start of each, from a polynomial through its positions."""
        coefficients = self.polynomials(degree=5)
        return np.hstack([coefficients[:, 0], coefficients[:, 1]])

    def predict(self, model: Plant, starts: Array) -> Array:
        """Return the model's positions at every row, from states as (..., window, state)."""
        joints, steps = len(model.joints), np.diff(self.time, axis=1)
        equations, rk4 = model.equations(np.sin, np.cos), fastest_rk4(joints)
        state = tuple(np.moveaxis(starts, -1, 0))
        positions = [state[:joints]]
        with np.errstate(all="ignore"):
            for step, effort in zip(steps.T, self.effort.transpose(1, 2, 0), strict=False):
                substeps = max(1, math.ceil(step.max() / LONGEST_STEP))
                for _ in range(substeps):
                    state = rk4(equations, state, effort, step / substeps)
                positions.append(state[:joints])
        return np.moveaxis(np.array(positions), (0, 1), (-2, -1))


def cut(logs: Sequence[Log], effort_is_past: bool) -> Windows:
    """Return the windows with no gap and no known push, or raise UserError.

    With `effort_is_past` a row's effort is that which led to it, and otherwise that which follows.
    """
    pieces = [
        (index, *piece) for index, log in enumerate(logs) for piece in _pieces(log, effort_is_past)
    ]
    if len(pieces) < FEWEST:
        raise UserError(
            f"The logs are too short: give {FEWEST * LENGTH + 1:g} s or more, with no gaps."
        )
    if len(pieces) > MOST:  # take whole groups, so that neighbours can still be joined
        groups = np.linspace(0, len(pieces) // _HELD_BACK - 1, MOST // _HELD_BACK).astype(int)
        pieces = [pieces[group * _HELD_BACK + k] for group in groups for k in range(_HELD_BACK)]
    return _stacked(pieces)


def _stacked(pieces: Sequence[tuple[Any, ...]]) -> Windows:
    rows = np.arange(max(len(time) for _, time, _, _ in pieces))
    log, *arrays = zip(*pieces, strict=True)
    padded = (np.array([a.take(rows, axis=0, mode="clip") for a in each]) for each in arrays)
    return Windows(np.array(log), *padded)


def _pieces(log: Log, effort_is_past: bool) -> list[tuple[Array, Array, Array]]:
    steps = np.diff(log.time)
    period = float(np.median(steps))
    count = max(round(LENGTH / period), _FEWEST_ROWS)  # of steps in a window
    stride = math.ceil(count / _MOST_ROWS)
    count -= count % stride
    effort = log.effort[1:] if effort_is_past else log.effort[:-1]
    impulse = np.vstack([0 * effort[:1], np.cumsum(effort * steps[:, None], axis=0)])
    pieces = []
    for first in range(0, len(steps) - count + 1, count):
        rows = np.arange(first, first + count + 1, stride)
        time, within = log.time[rows], steps[first : first + count]
        is_pushed = ((log.pushes > time[0] - _PUSH_LASTS) & (log.pushes < time[-1])).any()
        if within.min() > 0 and within.max() < max(_GAP * period, 0.02) and not is_pushed:
            mean_effort = np.diff(impulse[rows], axis=0) / np.diff(time)[:, None]
            pieces.append((time, log.position[rows], np.vstack([mean_effort, mean_effort[-1:]])))
    return pieces
