"""Balance any mechanism at its goal. From elsewhere, come to rest, plan a swing and follow it."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from polestep.mechanism.damper import Damper
from polestep.mechanism.phases import PHASES, Phase, PhaseEvent
from polestep.mechanism.regulator import CALM, LOST, Regulator, Weights, is_lost
from polestep.mechanism.scaled_system import ScaledSystem
from polestep.mechanism.settings import MechanismLqrSettings
from polestep.mechanism.swing_planning import Pose, plan_swing
from polestep.mechanism.swing_tracking import Swing
from polestep.mechanism.target import MechanismTarget, goal_regulator
from polestep.numerics.arrays import Efforts, State
from polestep.settings.errors import UserError

Runner = Callable[..., Future[Any]]  # calls a function with arguments, now or in the background

_NEAR_REST = 3  # times as far from rest as counts as calm
_PATIENCE = 30.0  # in units of 1 / ω: with each such wait, one more CALM counts as calm
_NO_SWING = (
    "no swing was found that ends balanced; raise effort_limits or rate, or give the joints more "
    "travel or less friction in the URDF"
)
_FALLS = "it has fallen {} times in a row; check the model, the sensor, command_delay and rate"
_FALLS_TOLD, _STAYED_UP = 3, 50.0  # the latter in units of 1 / ω


def at_once(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """The Runner under which simulated time waits for the result."""
    done: Future[Any] = Future()
    done.set_result(function(*arguments))
    return done


def _on_a_stop(system: ScaledSystem) -> str:
    """Name a joint with no motor that hangs against an end stop, or return nothing."""
    model = system.model
    for joint, position, stops in zip(model.joints, model.hanging, system.travel, strict=False):
        if joint not in model.motors and position in stops:
            return (
                f"{joint} lies on an end stop, and has no motor; set start to upright, or make "
                "the joint continuous"
            )
    return ""


class MechanismController:
    """Making it raises UserError if the goal cannot be held. `target` is the goal."""

    def __init__(self, settings: MechanismLqrSettings, run: Runner = at_once) -> None:
        self._system, self._run = settings.system, run
        self.target, self.phase = MechanismTarget(settings), Phase.SETTLING
        self._weights = Weights(settings.q, settings.r)
        self._goal_pose, self._named_goal = self.target.positions, settings.goal
        self.goal = self._held = goal_regulator(self._system, self._goal_pose, self._weights)
        self._damper = Damper(self._system)
        self._plans: dict[tuple[Pose, Pose], Future[Swing | None]] = {}
        self._swing: Swing | None = None
        self._time = self._since = 0.0  # now, and when the phase began
        self._falls, self.trouble, self._is_planning = 0, "", False

    def configure(self, settings: MechanismLqrSettings) -> None:
        """Take a new goal or new weights, or raise UserError and keep the old ones."""
        pose = self.target.positions if settings.goal == self._named_goal else settings.first_target
        weights = Weights(settings.q, settings.r)
        goal = goal_regulator(self._system, pose, weights)
        if self._held is self.goal and pose == self._goal_pose:
            self._held = goal
        self.goal, self._goal_pose, self._weights = goal, pose, weights
        self.target.positions, self._named_goal = pose, settings.goal

    def control(self, state: State, t: float) -> Efforts:
        """Return an effort for each motor."""
        self._time, self._is_planning = t, False
        if self.target.positions != self._goal_pose:
            self._goal_pose = self.target.positions
            self.goal = goal_regulator(self._system, self._goal_pose, self._weights)
        if t == 0:
            self._restart(state)
        while (phase := PHASES.get((self.phase, self._event(state)))) is not None:  # type: ignore[arg-type]
            self.phase, self._since = phase, t
        if self.phase is Phase.SETTLING:
            efforts = self._damper.efforts(state, t)
        elif self.phase is Phase.SWINGING and self._swing:
            efforts = self._swing.efforts_at(self._periods, state)
        else:
            efforts = self._held.efforts(state)
        return self._system.against_friction(state, efforts)

    @property
    def doing(self) -> str:
        """What it does, or why it does not get to the goal."""
        return self.trouble or ("planning a swing" if self._is_planning else self.phase.value)

    @property
    def _periods(self) -> int:
        return round((self._time - self._since) * self._system.rate)

    @property
    def _calm(self) -> float:
        """It grows during a wait, since noise or friction may never let the state get that near."""
        return CALM * (1 + (self._time - self._since) * self._system.omega / _PATIENCE)

    def _restart(self, state: State) -> None:
        """Hold it where it is if that is at or beside the goal, or if every joint has a motor."""
        system, here = self._system, np.array(state[: len(self._goal_pose)])
        self.phase, self._since, self._falls, self.trouble = Phase.SETTLING, 0.0, 0, ""
        self._damper.restart()
        beside_goal = np.where(system.loaded, self.goal.pose, here)
        for pose in (self.goal.pose, beside_goal, *([here] if system.driven.all() else [])):
            with contextlib.suppress(UserError):
                held = self.goal if pose is self.goal.pose else Regulator(system, pose)
                if held.distance(state) < CALM or held.can_catch(state):
                    self.phase, self._held = Phase.PREPARING, held
                    return

    def _event(self, state: State) -> PhaseEvent | None:
        if self.phase is Phase.SETTLING:
            return self._while_settling(state)
        if self.phase is Phase.SWINGING:
            return self._while_swinging(state)
        if is_lost(self._system, state, self._held.state):
            return self._lost()
        if self.phase is Phase.PREPARING:
            return self._while_preparing(state)
        if (self._time - self._since) * self._system.omega > _STAYED_UP:
            self._falls, self.trouble = 0, ""
        return None if self._held is self.goal else PhaseEvent.NEW_GOAL

    def _while_settling(self, state: State) -> PhaseEvent | None:
        system, hanging = self._system, np.array(self._damper.state)
        if system.distance(state, hanging) > min(_NEAR_REST * self._calm, LOST / 2):
            return None
        pose = hanging[: len(self._goal_pose)]
        # Whole turns matter to a plan only in a joint with limits.
        pose = np.where(np.isfinite(system.travel[:, 0]), system.nearest_turn(pose, state), pose)
        try:
            self._held = Regulator(system, pose)
        except UserError as error:
            self.trouble = f"it cannot swing from where it hangs, as {_on_a_stop(system) or error}"
            return None
        return PhaseEvent.NEAR_REST

    def _while_preparing(self, state: State) -> PhaseEvent | None:
        if self.goal.distance(self._held.state) < CALM / 4:
            self._held = self.goal
            return PhaseEvent.AT_GOAL
        ends = tuple(self._held.pose.tolist()), tuple(self.goal.pose.tolist())
        if ends not in self._plans:
            self._plans[ends] = self._run(plan_swing, self._system, *ends)
        plan = self._plans[ends]
        self._is_planning = not plan.done()
        if self._is_planning:
            return None
        if plan.exception() or not (swing := plan.result()):
            self.trouble = f"planning failed: {plan.exception()}" if plan.exception() else _NO_SWING
            return None
        if self._held.distance(state) > self._calm:
            return None
        self._swing, self._held = replace(swing, system=self._system), self.goal
        self.trouble = self.trouble if self._falls >= _FALLS_TOLD else ""
        return PhaseEvent.READY

    def _while_swinging(self, state: State) -> PhaseEvent | None:
        assert self._swing
        if self._periods >= len(self._swing.states):
            return PhaseEvent.AT_GOAL
        lost = is_lost(self._system, state, self._swing.states[self._periods])
        return self._lost() if lost else None

    def _lost(self) -> PhaseEvent:
        self._falls += 1
        if self._falls >= _FALLS_TOLD:
            self.trouble = _FALLS.format(self._falls)
        return PhaseEvent.LOST
