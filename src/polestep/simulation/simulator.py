"""A plant behind its motors: limits, time-outs and delay, and a check of its energy."""

import math
import operator
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import ClassVar, NamedTuple

from polestep.numerics.arrays import Efforts, State, clip
from polestep.numerics.runge_kutta import Step
from polestep.settings.errors import UserError
from polestep.simulation.plant import dry_friction, fast_step
from polestep.simulation.settings import SimSettings

MAX_DISTURBANCE = 100  # times the largest motor effort, or in N or N·m if every joint is passive
MAX_STATE = 1e9


class Energy(NamedTuple):
    """Joules. `residual` is the change in energy, less the work put in, plus the losses."""

    kinetic: float
    potential: float
    total: float
    residual: float


class Diverged(Exception):
    """The plant cannot take its next step. The message says why."""


class _HeldEfforts:
    """An effort for each joint, which falls to zero unless it is renewed."""

    def __init__(self, joints: int, periods: int) -> None:
        self._periods, self._now = periods, 0
        self._efforts, self._ends = [0.0] * joints, [0] * joints
        self._zeros, self._last_end = (0.0,) * joints, 0

    def renew(self, joint: int, effort: float) -> None:
        self._last_end = self._now + self._periods
        self._efforts[joint], self._ends[joint] = effort, self._last_end

    def use(self) -> Efforts:
        """Return the efforts for the coming period."""
        self._now += 1
        if self._now > self._last_end:
            return self._zeros
        for joint, end in enumerate(self._ends):
            if self._now > end:
                self._efforts[joint] = 0.0
        return tuple(self._efforts)


class Simulator:
    """Advances a plant by one period of `settings.rate` at a time.

    `state` is the true state. `effort` and `push` are what the motors and the disturbance put on
    each joint in the last period. `expected_energy` is the energy at the start, plus the work put
    in, less the losses.
    """

    _STEPS: ClassVar[tuple[str, ...]] = ("_step",)  # the attributes that `_make_steps` sets

    def __init__(self, settings: SimSettings) -> None:
        self.plant, self.settings = settings.model, settings
        self._limits = self.plant.joint_efforts(settings.effort_limits)
        self._lowest = [-limit for limit in self._limits]
        self._friction, self._dry_friction = self.plant.viscous_friction, dry_friction(self.plant)
        self._make_steps()
        self._substeps = math.ceil(1 / (settings.rate * settings.physics_step) - 1e-9)
        self._dt = 1 / (settings.rate * self._substeps)
        self.reset()

    def reset(self) -> None:
        """Return to the initial state, and forget every effort."""
        settings, joints = self.settings, len(self.plant.joints)
        periods = max(1, round(settings.command_timeout * settings.rate))
        self._command = _HeldEfforts(joints, periods)
        self._disturbance = _HeldEfforts(joints, periods)
        self.effort = self.push = (0.0,) * joints
        self._delayed = deque([self.effort] * settings.delay_periods)
        self.state = settings.initial_state
        self.expected_energy = self.plant.energy(self.state)

    def command(self, efforts: Mapping[str, float]) -> None:
        """Set the motors' efforts, by joint name."""
        for name, effort in efforts.items():
            if effort and name not in self.plant.motors:
                raise UserError(f"{name} has no motor; to push it, use the disturbance topic")
        for name, effort in efforts.items():
            joint = self.plant.joints.index(name)
            self._command.renew(joint, clip(effort, self._lowest[joint], self._limits[joint]))

    def disturb(self, efforts: Mapping[str, float]) -> None:
        """Push on the joints from outside, beyond the motors' limits."""
        if max(map(abs, efforts.values())) > (bound := MAX_DISTURBANCE * (max(self._limits) or 1)):
            raise UserError(f"the effort is too large to simulate; keep it under {bound:g}")
        for name, effort in efforts.items():
            self._disturbance.renew(self.plant.joints.index(name), effort)

    def advance(self) -> None:
        """Simulate one period under the newest commands, or raise Diverged and keep the state."""
        self._advance(self._command.use())

    def advance_under(self, efforts: Efforts) -> None:
        """Like `advance`, under an effort for each motor that holds for this period alone."""
        on_joints = self.plant.joint_efforts(efforts)
        self._advance(tuple(map(clip, on_joints, self._lowest, self._limits)))

    def _advance(self, command: Efforts) -> None:
        self._delayed.append(command)
        self.effort, self.push = self._delayed.popleft(), self._disturbance.use()
        efforts = self.effort
        if any(self.push):
            efforts = tuple(map(operator.add, efforts, self.push))
        state = before = self.state
        expected_energy, failure = self.expected_energy, ""
        try:
            state = self._move(state, efforts)
        except (ValueError, ArithmeticError) as error:
            failure = f"the equations fail at this state, with '{error}': mend them"
        if not sum(map(abs, state)) < MAX_STATE:
            failure = "too fast to simulate: lower physics_step"
        if failure:
            self.expected_energy = expected_energy
            raise Diverged(failure)
        self.state = state
        travels = map(operator.sub, state, before)
        self.expected_energy += sum(map(operator.mul, efforts, travels))  # the work put in

    def energy(self) -> Energy:
        """Return the energies now."""
        kinetic = self.plant.kinetic_energy(self.state)
        potential = self.plant.potential_energy(self.state)
        total = kinetic + potential
        return Energy(kinetic, potential, total, total - self.expected_energy)

    def __getstate__(self) -> dict[str, object]:
        """Leave out the steps, since generated code cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name not in self._STEPS}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._make_steps()

    def _make_steps(self) -> None:
        self._step = self._counting_losses(fast_step(self.plant))

    def _move(self, state: State, efforts: Efforts) -> State:
        """Return the state one period later. A plant with hard stops overrides this."""
        for _ in range(self._substeps):
            state = self._step(state, efforts, self._dt)
        return state

    def _counting_losses(self, step: Step) -> Step:
        """Return a step that also takes what friction costs from `expected_energy`."""
        if self._dry_friction:  # then it is a step of StickSlip, which comes in smooth pieces
            return partial(step, on_piece=self._count_losses)  # type: ignore[call-arg]
        return partial(self._step_with_friction, step) if any(self._friction) else step

    def _step_with_friction(self, step: Step, state: State, efforts: Efforts, dt: float) -> State:
        end = step(state, efforts, dt)
        self._count_losses(state, end, dt)
        return end

    def _count_losses(self, start: State, end: State, dt: float) -> None:
        """Subtract ∫ (b v² + c |v|) dt over a smooth motion, in which no dry joint turns back."""
        joints = len(self._friction)
        for joint, friction in enumerate(self._friction):
            if friction and dt:
                # Approximate v(t) by the parabola with these end values and this mean.
                v0, v1 = start[joints + joint], end[joints + joint]
                mean = (end[joint] - start[joint]) / dt
                mean_square = mean**2 + (v1 - v0) ** 2 / 12 + (v0 + v1 - 2 * mean) ** 2 / 20
                self.expected_energy -= friction * mean_square * dt
        for joint, dry in enumerate(self._dry_friction):
            self.expected_energy -= dry.size * abs(end[joint] - start[joint])
