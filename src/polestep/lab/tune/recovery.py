"""Find the starts that a balancing law recovers from, by running the loop that `simulate` runs.

So the plant's friction and stops, its sensor and delay, and the controller's estimator all count.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from polestep.control.closed_loop import ClosedLoop
from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import Array, Efforts, State, Vector
from polestep.numerics.runge_kutta import stable_substeps
from polestep.simulation.plant import without_dry_friction
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Diverged, Simulator

RECOVERS, HITS_END, FALLS, UNSETTLED = range(4)
GRID = 49  # points along each side of a map

_STRIDES = (8, 4, 2, 1)  # between the points of a map, from its first sketch to the last
_NUDGE = 0.002  # in natural units, of each position at the start of the run that shows the wander
_NEAR = 0.1  # likewise, from the goal, for a loop that is known to hold it
_AT_THE_GOAL = 0.001  # and for one that is not
_STAY = 3.0  # in units of 1 / ω, for which a state must keep that near; a fall grows by e³
_LOOKS = 0.1  # likewise, between looks at the state
_HALVINGS = 7
_LONGEST_STEP = 0.005  # s


@dataclass(frozen=True, eq=False)
class RecoveryMap:
    """`outcomes[i, j]` is for `up[i]` and `across[j]`, with the rest of the state at the goal."""

    across: Array
    up: Array
    outcomes: NDArray[np.int_]
    labels: tuple[str, str]  # of `across` and of `up`, with their units


@dataclass(frozen=True, kw_only=True, eq=False)
class Trials:
    """Runs of one loop from many starts. An offset is a state less the goal."""

    simulator: Simulator
    settings: FeedbackSettings
    law: Callable[[State, float], Efforts]  # it is given the time 0 at each start
    goal: Array
    units: Array  # the natural size of each position and velocity
    fallen: Array  # the offset of each position at which it has fallen, which may be infinite
    omega: float  # the rate at which it falls, in 1/s
    seconds: float  # that it has to recover in

    @cached_property
    def wander(self) -> Array | None:
        """How far each part of the state strays from the goal for good, or None if it falls.

        Dry friction and a rough sensor keep a balanced machine moving, so it never settles.
        """
        joints = len(self.fallen)
        low, high = np.transpose(self.simulator.settings.travel_limits)
        to_the_middle = np.where(self.goal[:joints] - low <= high - self.goal[:joints], 1, -1)
        nudge = np.append(_NUDGE * self.units[:joints] * to_the_middle, np.zeros(joints))
        outcome, offsets = self._run(nudge, 4 * self.seconds, near=0 * self.units)
        if outcome in (HITS_END, FALLS):
            return None
        return np.asarray(np.abs(offsets[len(offsets) // 2 :]).max(axis=0))

    def outcome(self, offset: Vector) -> int:
        """Say what becomes of a start. To recover is to come back to the goal, or to its wander."""
        if self.wander is None:
            near = _AT_THE_GOAL * self.units
        else:
            near = _NEAR * self.units + 1.5 * self.wander
        return self._run(offset, self.seconds, near)[0]

    def widest_offset(self, joint: int, most: float) -> float:
        """Return how far one joint alone may be off at rest, up to `most`, on its worse side."""
        direction = np.eye(len(self.goal))[joint]

        def recovers(size: float) -> bool:
            return all(self.outcome(side * size * direction) == RECOVERS for side in (1, -1))

        good = 0.0
        for bad in most * np.geomspace(1 / 1024, 1, 11):
            if not recovers(bad):
                break
            good = bad
        for _ in range(_HALVINGS if 0 < good < most else 0):
            middle = (good + bad) / 2
            if recovers(middle):
                good = middle
            else:
                bad = middle
        return float(good)

    def _run(self, offset: Vector, seconds: float, near: Array) -> tuple[int, Array]:
        """Return the outcome, and the offset at each look."""
        simulator, rate = self.simulator, self.simulator.settings.rate
        simulator.reset()
        simulator.state = tuple((self.goal + offset).tolist())
        loop = ClosedLoop(simulator, self.settings)
        limits = enumerate(simulator.settings.travel_limits)
        stops = [(joint, low, high) for joint, (low, high) in limits if high < math.inf]
        periods_per_look = max(1, round(_LOOKS * rate / self.omega))
        outcome, offsets, last_far = UNSETTLED, [np.asarray(offset)], 0.0
        for period in range(round(seconds * rate)):
            if any(not low < simulator.state[joint] < high for joint, low, high in stops):
                outcome = HITS_END
                break
            if period % periods_per_look == 0:
                offsets.append(simulator.state - self.goal)
                sizes = np.abs(offsets[-1])
                if (sizes[: len(self.fallen)] >= self.fallen).any():
                    outcome = FALLS
                    break
                if (sizes >= near).any():
                    last_far = period / rate
                elif (period / rate - last_far) * self.omega > _STAY:
                    outcome = RECOVERS
                    break
            try:
                loop.advance(self.law(loop.estimate, loop.time) if loop.estimate else None)
            except Diverged:
                outcome = FALLS
                break
        return outcome, np.array(offsets)


def map_of(outcome_at: Callable[[int, int], int]) -> NDArray[np.int_]:
    """Return the outcome at each row and column of a map, from far fewer runs than it has points.

    A point that was not run takes the outcome of the nearest that was. Every point beside a
    border is run, first on a coarse grid and then on finer ones.
    """
    outcomes, was_run = np.zeros((GRID, GRID), int), np.zeros((GRID, GRID), bool)
    for stride in _STRIDES:
        grid, is_known = outcomes[::stride, ::stride], was_run[::stride, ::stride]  # views
        is_wanted = ~is_known
        while True:
            if was_run.any():
                nearest = ndimage.distance_transform_edt(~is_known, return_indices=True)[1]
                grid[:] = grid[tuple(nearest)]
                is_wanted = _is_at_a_border(grid) & ~is_known
            if not is_wanted.any():
                break
            for row, column in np.argwhere(is_wanted).tolist():
                grid[row, column] = outcome_at(row * stride, column * stride)
            is_known |= is_wanted
    return outcomes


def _is_at_a_border(grid: NDArray[np.int_]) -> NDArray[np.bool_]:
    beside = ndimage.generate_binary_structure(2, 1)
    highest = ndimage.maximum_filter(grid, footprint=beside)
    return np.asarray(highest != ndimage.minimum_filter(grid, footprint=beside))


def trial_step(plant: SimSettings) -> float:
    """Return the `physics_step` for trials: up to 5 ms, where the viscous friction allows that."""
    equations = without_dry_friction(plant.model).equations(math.sin, math.cos)
    substeps = stable_substeps(equations, len(plant.model.joints), _LONGEST_STEP)
    return max(plant.physics_step, _LONGEST_STEP) if substeps == 1 else plant.physics_step
