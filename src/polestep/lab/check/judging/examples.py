"""Find one simple call at which someone's equations and the right ones clearly differ."""

import functools
from typing import NamedTuple

import numpy as np

from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging.sampling import Accelerations, TrialStates
from polestep.numerics.arrays import Array

CLEAR_GAP = 0.01  # a relative difference that a reader sees at once
_TRIES = 300


class Mismatch(NamedTuple):
    """One state with its efforts, and the two answers there. Each array is flat."""

    q: Array
    v: Array
    u: Array
    theirs: Array
    right: Array
    gap: float  # as `relative_gaps` measures it


def relative_gaps(theirs: Array, right: Array) -> Array:
    """Return the largest relative difference in each column of two (joints, poses) arrays."""
    return np.asarray((np.abs(theirs - right) / (1 + np.abs(right))).max(axis=0))


def first_clear(gaps: Array) -> int:
    """Return the index of the first gap that is clear, or at least half of the largest."""
    enough = min(CLEAR_GAP, gaps.max() / 2)
    return int(np.argmax(gaps >= enough))


@functools.cache
def simple_states(joints: int, most_efforts: tuple[float, ...]) -> TrialStates:
    """Return states whose numbers are 0, 1 or 2. Those with the most zeros come first."""
    random = np.random.default_rng(0)
    size = 2 * joints + len(most_efforts)
    tries = random.choice((0, 0, 0, 1, 1, 2), (_TRIES, size)).astype(float)
    complexity = np.count_nonzero(tries, axis=1) + tries.sum(axis=1) / 100
    q, v, u = np.split(tries[np.argsort(complexity)].T, [joints, 2 * joints])
    return TrialStates(q, v, np.minimum(u, np.reshape(most_efforts, (-1, 1))))


def find_mismatch(
    theirs: Accelerations, right: Accelerations, states: TrialStates
) -> Mismatch | None:
    """Return the first of the states with a clear gap, or None if `theirs` fails at them all."""
    right_answers = right(*states)
    found = []
    for pose in range(states.q.shape[1]):
        q, v, u = (part[:, [pose]] for part in states)
        try:
            answer = theirs(q, v, u)[:, 0]
        except CannotRun:
            continue
        right_answer = right_answers[:, pose]
        gap = float(relative_gaps(answer, right_answer))
        found.append(Mismatch(q[:, 0], v[:, 0], u[:, 0], answer, right_answer, gap))
        if gap >= 2 * CLEAR_GAP:  # so no later state can change the choice
            break
    if not found:
        return None
    return found[first_clear(np.array([each.gap for each in found]))]
