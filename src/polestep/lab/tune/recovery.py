"""A map of the starts that a balancing law recovers from, over two parts of the state."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from polestep.lab.tune.trials import Trials
from polestep.numerics.arrays import Array, IntArray, Mask

GRID = 49  # points along each side of a map
_STRIDES = (8, 4, 2, 1)  # between the points that are run, from the coarsest grid to the finest


@dataclass(frozen=True)
class MapAxis:
    """One side of a map: a position or a velocity, on both sides of the goal."""

    index: int  # in the state
    extent: float  # the largest offset, in SI units
    label: str  # with the unit that is shown
    scale: float = 1.0  # from SI units to that unit

    @property
    def offsets(self) -> Array:
        """The offset at each point of the grid, in SI units."""
        return self.extent * np.linspace(-1, 1, GRID)


@dataclass(frozen=True, eq=False)
class RecoveryMap:
    """`outcomes[i, j]` is the `TrialOutcome` for point i of `up` and point j of `across`."""

    across: MapAxis
    up: MapAxis
    outcomes: IntArray


def recovery_map(trials: Trials, across: MapAxis, up: MapAxis, is_symmetric: bool) -> RecoveryMap:
    """Return the map over two axes. The rest of the state starts at the goal.

    Args:
        trials: The loop to run.
        across: The horizontal axis.
        up: The vertical axis.
        is_symmetric: Whether opposite offsets have the same outcome. Then only one is run.
    """

    @functools.cache
    def outcome_at(row: int, column: int) -> int:
        opposite = (GRID - 1 - row, GRID - 1 - column)
        if is_symmetric and opposite < (row, column):
            return outcome_at(*opposite)
        offset = np.zeros(len(trials.goal))
        offset[across.index] = across.offsets[column]
        offset[up.index] = up.offsets[row]
        return trials.outcome(offset)

    return RecoveryMap(across, up, map_of(outcome_at))


def map_of(outcome_at: Callable[[int, int], int]) -> IntArray:
    """Return the outcome at each row and column of a map, from far fewer runs than it has points.

    Every point of the coarsest grid is run. A point that was not run takes the outcome of the
    nearest that was. Then every point beside a border is run, on finer and finer grids.
    """
    outcomes = np.zeros((GRID, GRID), int)
    was_run = np.zeros((GRID, GRID), bool)
    for stride in _STRIDES:
        # These two are views, so writing to them fills in the whole map.
        grid = outcomes[::stride, ::stride]
        is_known = was_run[::stride, ::stride]
        to_run = ~is_known
        while True:
            if was_run.any():
                _, nearest = ndimage.distance_transform_edt(~is_known, return_indices=True)
                grid[:] = grid[tuple(nearest)]
                to_run = _is_at_a_border(grid) & ~is_known
            if not to_run.any():
                break
            for row, column in np.argwhere(to_run).tolist():
                grid[row, column] = outcome_at(row * stride, column * stride)
            is_known |= to_run
    return outcomes


def _is_at_a_border(grid: IntArray) -> Mask:
    """Return which points have a neighbour with another outcome."""
    neighbours = ndimage.generate_binary_structure(2, 1)
    highest = ndimage.maximum_filter(grid, footprint=neighbours)
    lowest = ndimage.minimum_filter(grid, footprint=neighbours)
    return np.asarray(highest != lowest)
