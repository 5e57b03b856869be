"""Map the starts that a balancing law recovers from, by simulating thousands at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polestep.numerics.arrays import Array, Mask
from polestep.simulation.settings import SimSettings

RECOVERS, HITS_END, FALLS, UNSETTLED = range(4)


@dataclass(frozen=True, eq=False)
class RecoveryMap:
    """`outcomes[i, j]` is for `up[i]` and `across[j]`, with the rest of the state at the goal."""

    across: Array
    up: Array
    outcomes: NDArray[np.int_]
    labels: tuple[str, str]  # of `across` and of `up`, with their units


@dataclass(frozen=True)
class BatchLaw:
    """Each function takes a row for each state."""

    efforts: Callable[[Array], Array]  # a row for each, before the limits
    has_fallen: Callable[[Array], Mask]
    has_settled: Callable[[Array], Mask]
    rate: float


def outcomes(plant: SimSettings, law: BatchLaw, starts: Array, seconds: float) -> NDArray[np.int_]:
    """Say what becomes of each start, with exact sensors and no delay."""
    substeps = math.ceil(100 / law.rate)  # of 10 ms at most
    limits, (low, high) = np.array(plant.effort_limits), np.transpose(plant.travel_limits)
    result = np.full(len(starts), UNSETTLED)
    open_cases, states = np.arange(len(starts)), starts
    for _ in range(round(seconds * law.rate)):
        held = np.repeat(law.efforts(states).clip(-limits, limits)[:, None], substeps, axis=1)
        held = held[..., 0] if len(limits) == 1 else held
        states = plant.model.rollout(states, held, 1 / (law.rate * substeps))[:, -1]
        positions = states[:, : len(low)]
        at_an_end = ((positions <= low) | (positions >= high)).any(axis=1)
        events = [at_an_end, law.has_fallen(states), law.has_settled(states)]
        result[open_cases] = verdicts = np.select(events, [HITS_END, FALLS, RECOVERS], UNSETTLED)
        open_cases, states = open_cases[verdicts == UNSETTLED], states[verdicts == UNSETTLED]
        if not len(states):
            break
    return result
