"""A plant whose joints stop dead at the ends of their travel.

A stop pushes on its own joint alone, as `holding.py` works out. With W = M⁻¹, an impact on joint j
is v ← v − Wⱼ vⱼ / Wⱼⱼ, and it costs the energy vⱼ² / (2 Wⱼⱼ).
"""

import math
from functools import lru_cache, partial

from polestep.numerics import tracing
from polestep.numerics.arrays import Efforts, State, clip
from polestep.numerics.runge_kutta import Step
from polestep.simulation.holding import Response, columns, held_step, stopped
from polestep.simulation.plant import (
    Plant,
    dry_friction,
    fast_step,
    stick_slip,
    without_dry_friction,
)
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Simulator

Held = tuple[int, ...]  # the joints that are at a stop
_HALVINGS = 40


class SimulatorWithStops(Simulator):
    """Adds `settings.travel_limits` to the free equations."""

    _STEPS = ("_step", "_free_step", "_equations")

    def __init__(self, settings: SimSettings) -> None:
        super().__init__(settings)
        limits = enumerate(settings.travel_limits)
        self._stops = [(joint, low, high) for joint, (low, high) in limits if high < math.inf]
        self._joints = len(self.plant.joints)

    def _make_steps(self) -> None:
        super()._make_steps()
        self._free_step = fast_step(self.plant)
        self._equations = without_dry_friction(self.plant).equations(math.sin, math.cos)

    def _move(self, state: State, efforts: Efforts) -> State:
        for _ in range(self._substeps):
            expected_energy = self.expected_energy
            end = self._step(state, efforts, self._dt)
            for joint, low, high in self._stops:
                if not low <= end[joint] <= high:
                    self.expected_energy = expected_energy
                    end = self._step_into_stops(state, end, efforts)
                    break
            state = end
        return state

    def _step_into_stops(self, state: State, end: State, efforts: Efforts) -> State:
        """Take a step again that went past a stop: up to each impact, and then held there."""
        held: Held = ()
        step, left = self._free_step, self._dt
        while passed := self._passed(end):
            if not (hit := {joint: at for joint, at in passed.items() if state[joint] == at}):
                before, after = self._times_around_impact(step, state, efforts, left)
                hit = self._passed(step(state, efforts, after))
                if before:
                    state, left = self._counting_losses(step)(state, efforts, before), left - before
            held += tuple(hit)
            state = self._impact(tuple(hit.get(k, x) for k, x in enumerate(state)), held)
            step = _step_holding(self.plant, held)
            end = step(state, efforts, left)
        return self._counting_losses(step)(state, efforts, left)

    def _passed(self, state: State) -> dict[int, float]:
        """Return each joint that is past a stop, with that stop's position."""
        beyond = (
            (j, low, high) for j, low, high in self._stops if state[j] < low or state[j] > high
        )
        return {joint: clip(state[joint], low, high) for joint, low, high in beyond}

    def _times_around_impact(
        self, step: Step, state: State, efforts: Efforts, after: float
    ) -> tuple[float, float]:
        """Find them by bisection."""
        before = 0.0
        for _ in range(_HALVINGS):
            middle = (before + after) / 2
            if self._passed(step(state, efforts, middle)):
                after = middle
            else:
                before = middle
        return before, after

    def _impact(self, state: State, held: Held) -> State:
        pose = state[: self._joints]
        motion = Response(list(state[self._joints :]), [0.0] * self._joints)
        for joint, column in columns(self._equations, dict.fromkeys(held, 1.0), pose):
            self.expected_energy -= motion.rates[joint] ** 2 / (2 * column.rates[joint])
            motion = stopped(motion, joint, column)
        return (*pose, *motion.rates)


@lru_cache(maxsize=64)
def _step_holding(plant: Plant, held: Held) -> Step:
    """Return the step in which these joints stay where they are."""
    if dry_friction(plant):
        return partial(stick_slip(plant).step, locked=held)
    step, joints = partial(held_step, held=dict.fromkeys(held, 1.0)), len(plant.joints)
    return tracing.with_equations(step, plant.equations, 2 * joints, joints, None)
