"""A plant whose joints stop dead at the ends of their travel.

A stop pushes on its own joint alone. With W = M⁻¹, a push p on joint j changes the velocities by
p Wⱼ, where Wⱼ is that column. So an impact is v ← v − Wⱼ vⱼ / Wⱼⱼ, and it costs the energy
vⱼ² / (2 Wⱼⱼ). While the joint is held, the same is done to the accelerations.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from polestep.numerics.arrays import Efforts, State, clip
from polestep.numerics.runge_kutta import Step, fastest_rk4
from polestep.simulation.plant import fast_step
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Simulator

Held = tuple[int, ...]  # the joints that are at a stop
_HALVINGS = 40


class SimulatorWithStops(Simulator):
    """Adds `settings.travel_limits` to the free equations."""

    def __init__(self, settings: SimSettings) -> None:
        super().__init__(settings)
        limits = enumerate(settings.travel_limits)
        self._stops = [(joint, low, high) for joint, (low, high) in limits if high < math.inf]
        self._joints, self._free_step = len(self.plant.joints), fast_step(self.plant)
        self._equations = self.plant.equations(math.sin, math.cos)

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
            step = partial(fastest_rk4(self._joints), partial(self._while_held, held))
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
        velocities: Sequence[float] = state[self._joints :]
        for joint, column in self._columns(state, held):
            self.expected_energy -= velocities[joint] ** 2 / (2 * column[joint])
            velocities = _stopped(velocities, joint, column)
        return (*state[: self._joints], *velocities)

    def _while_held(self, held: Held, *arguments: float) -> tuple[float, ...]:
        accelerations: Sequence[float] = self._equations(*arguments)
        for joint, column in self._columns(arguments, held):
            accelerations = _stopped(accelerations, joint, column)
        return tuple(accelerations)

    def _columns(self, state: State, held: Held) -> Iterator[tuple[int, Sequence[float]]]:
        """Yield each held joint with its Wⱼ, as that is while the earlier ones are held."""
        at_rest = (*state[: self._joints], *[0.0] * self._joints)
        idle = self._equations(*at_rest, *[0.0] * self._joints)
        earlier: list[tuple[int, Sequence[float]]] = []
        for joint in held:
            pushed = self._equations(*at_rest, *[float(k == joint) for k in range(self._joints)])
            column = [a - b for a, b in zip(pushed, idle, strict=True)]
            for other in earlier:
                column = _stopped(column, *other)
            earlier.append((joint, column))
            yield joint, column


def _stopped(rates: Sequence[float], joint: int, column: Sequence[float]) -> list[float]:
    """Return velocities or accelerations after the push that takes one joint's to exactly 0."""
    push = rates[joint] / column[joint]
    result = [rate - push * response for rate, response in zip(rates, column, strict=True)]
    result[joint] = 0.0
    return result
