"""A plant behind its motors: limits, time-outs and delay, and the books on its energy."""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from polestep.errors import UserError
from polestep.numerics.plant import Equations, Pair, Plant, State, clip, rk4
from polestep.numerics.settings import SimSettings

MAX_DISTURBANCE = 100  # times the largest motor effort
MAX_STATE = 1e9


class Energy(NamedTuple):
    """Joules. `residual` is the change in energy, less the work put in, plus the losses."""

    kinetic: float
    potential: float
    total: float
    residual: float


class Diverged(Exception):
    """The motion became too fast for the integrator's step."""


class _Held:
    """An effort for each joint that falls to zero unless it is renewed."""

    def __init__(self, periods: int) -> None:
        self._periods, self._efforts, self._left = periods, [0.0, 0.0], [0, 0]

    def renew(self, joint: int, effort: float) -> None:
        self._efforts[joint], self._left[joint] = effort, self._periods

    def use(self) -> Pair:
        (u1, u2), (n1, n2) = self._efforts, self._left
        self._left = [n1 - 1, n2 - 1]
        return u1 if n1 > 0 else 0.0, u2 if n2 > 0 else 0.0


class Simulator:
    """Advances a plant by one period of `settings.rate` at a time."""

    def __init__(self, plant: Plant, settings: SimSettings, start: State, limits: Pair) -> None:
        self.plant, self.settings, self.limits, self._start = plant, settings, limits, start
        self._friction = plant._friction
        self._substeps = math.ceil(1 / (settings.rate * settings.physics_step) - 1e-9)
        self._dt = 1 / (settings.rate * self._substeps)
        self.reset()

    def reset(self) -> None:
        """Return to the initial state, and forget every effort."""
        periods = max(1, round(self.settings.command_timeout * self.settings.rate))
        self._command, self._disturbance = _Held(periods), _Held(periods)
        self._delayed = deque([(0.0, 0.0)] * self.settings.delay_periods)
        self.state = self._start
        self.effort = self.push = (0.0, 0.0)  # of the motors and the disturbance, last period
        self._expected_energy = self.plant.energy(self._start)

    def command(self, efforts: Mapping[str, float]) -> None:
        """Set the motors' efforts, by joint name."""
        for joint, name in enumerate(self.plant.joints):
            if efforts.get(name) and not self.limits[joint]:
                raise UserError(f"{name} has no motor; to push it, use the disturbance topic")
        for joint, name in enumerate(self.plant.joints):
            if name in efforts:
                limit = self.limits[joint]
                self._command.renew(joint, clip(efforts[name], -limit, limit))

    def disturb(self, efforts: Mapping[str, float]) -> None:
        """Push on the joints from outside, beyond the motors' limits."""
        if max(map(abs, efforts.values())) > (bound := MAX_DISTURBANCE * max(self.limits)):
            raise UserError(f"the effort is too large to simulate; keep it under {bound:g}")
        for name, effort in efforts.items():
            self._disturbance.renew(self.plant.joints.index(name), effort)

    def advance(self) -> None:
        """Simulate one period, or raise Diverged and keep the last state."""
        self._delayed.append(self._command.use())
        self.effort, self.push = self._delayed.popleft(), self._disturbance.use()
        u1, u2 = self.effort[0] + self.push[0], self.effort[1] + self.push[1]
        state = before = self.state
        try:
            for _ in range(self._substeps):
                state = self._substep(state, u1, u2, self._dt)
        except (ValueError, OverflowError):
            raise Diverged from None
        if not sum(map(abs, state)) < MAX_STATE:
            raise Diverged
        self.state = state
        self._expected_energy += u1 * (state[0] - before[0]) + u2 * (state[1] - before[1])

    def energy(self) -> Energy:
        """Return the energies now."""
        kinetic = self.plant.kinetic_energy(self.state)
        potential = self.plant.potential_energy(self.state)
        total = kinetic + potential
        return Energy(kinetic, potential, total, total - self._expected_energy)

    def _substep(self, state: State, u1: float, u2: float, dt: float) -> State:
        return self._flow(self.plant._scalar, state, u1, u2, dt)

    def _flow(self, equations: Equations, state: State, u1: float, u2: float, dt: float) -> State:
        """Take one smooth step, and book what friction took."""
        end = rk4(equations, state, u1, u2, dt)
        if self._friction != (0.0, 0.0):
            for joint, friction in enumerate(self._friction):
                # ∫ v² dt of the parabola with these end speeds and this mean speed
                v0, v1, mean = state[joint + 2], end[joint + 2], (end[joint] - state[joint]) / dt
                square = mean**2 + (v1 - v0) ** 2 / 12 + (v0 + v1 - 2 * mean) ** 2 / 20
                self._expected_energy -= friction * square * dt
        return end
