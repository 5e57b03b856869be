"""Integrate joints that stick and slip.

Each joint with dry friction has a direction. At ±1 it slides, and its Coulomb friction is the
constant effort ∓c. At 0 it sticks, and friction gives whatever holds it, up to the static level.
While no direction changes the motion is smooth, and RK4 keeps its accuracy. So a step is cut into
pieces at each event: a sliding joint comes to rest, or a stuck one breaks away.

Each number may be a float, or a numpy array that holds it for many states. That is why choices
are made with `where` and not with `if`.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np

from polestep.numerics import tracing
from polestep.numerics.arrays import Array, State
from polestep.numerics.runge_kutta import Equations, rk4
from polestep.simulation.friction import DryFriction
from polestep.simulation.holding import held_accelerations, held_step

Numbers = Sequence[Any] | Array  # one for each joint, or for each part of a state
OnPiece = Callable[[State, State, float], None]  # is given the start, the end and the duration

_SEARCH_ROUNDS = 3  # of regula falsi for an event's time; in a step of 1 ms each gains 2 digits
_EVENTS_PER_JOINT = 4  # in one step; any more are taken at its end
_BEYOND = 1 + 1e-6  # times the static level, so that a breakaway is found just after it happens


class _Slide(NamedTuple):
    """What stays the same from one event to the next."""

    start: Numbers
    directions: Numbers
    efforts: Numbers  # less the friction of the sliding joints
    held: Numbers  # 1 for each stuck joint, and 0 for the others
    is_holding: bool  # whether any is stuck
    levels: Sequence[float]  # the static level of each joint


class _Moment(NamedTuple):
    """A time within a step, with the margin that each dry joint then has to its next event."""

    time: Any
    margins: list[Any]


class StickSlip:
    """The step of a plant with dry friction, for floats.

    `equations(sin, cos)` gives the plant's accelerations without that friction.
    """

    _where = staticmethod(lambda condition, if_true, if_false: if_true if condition else if_false)
    _any = staticmethod(bool)
    _functions: tuple[Any, Any] = (math.sin, math.cos)

    def __init__(
        self, equations: Callable[[Any, Any], Equations], friction: Sequence[DryFriction]
    ) -> None:
        self._joints = joints = len(friction)
        self._coulomb = [joint.size for joint in friction]
        self._levels = [joint.static for joint in friction]
        self._dry_joints = [joint for joint, level in enumerate(self._levels) if level]

        def compiled(function: Callable[..., Any], *sizes: int | None) -> Callable[..., Any]:
            return tracing.with_equations(function, equations, *sizes, functions=self._functions)

        self._free_step = compiled(rk4, 2 * joints, joints, None)
        self._held_step = compiled(_held_step, 2 * joints, joints, joints, None)
        self._held_response = compiled(_held_response, 2 * joints, joints, joints)

    def accel(self, state: Numbers, efforts: Numbers) -> tuple[Any, ...]:
        """Return each joint's acceleration, which is 0 while it sticks."""
        slide = self._begin(state, efforts, self._levels)
        return tuple(self._held_response(state, slide.efforts, slide.held)[: self._joints])

    def step(
        self,
        state: Numbers,
        efforts: Numbers,
        dt: float,
        locked: Collection[int] = (),
        on_piece: OnPiece | None = None,
    ) -> State:
        """Return the state `dt` later. The `locked` joints are at rest, and hold any load."""
        levels = self._levels
        if locked:
            levels = [math.inf if joint in locked else level for joint, level in enumerate(levels)]
        for events_left in range(_EVENTS_PER_JOINT * self._joints, -1, -1):
            slide = self._begin(state, efforts, levels)
            end, duration = self._until_event(slide, dt, _SEARCH_ROUNDS if events_left else 0)
            if on_piece:
                on_piece(tuple(state), end, duration)
            state, dt = end, dt - duration
            if not self._any(dt > 0):
                break
        return end

    def _begin(self, state: Numbers, efforts: Numbers, levels: Sequence[float]) -> _Slide:
        """Find each joint's direction. That of a moving joint is the sign of its velocity.

        Joints at rest load each other. So all are taken to stick, and then the first that is wrong
        is changed, until none is: Murty's method for a linear complementarity problem.
        """
        where, joints = self._where, self._joints
        velocities = state[joints:]
        directions = [1.0 * (v > 0) - 1.0 * (v < 0) for v in velocities]
        slide = self._slide(state, efforts, directions, levels)
        if not slide.is_holding:
            return slide
        for _ in range(_EVENTS_PER_JOINT * joints):
            response = self._held_response(state, slide.efforts, slide.held)
            has_changed: Any = False
            for joint in self._dry_joints:
                acceleration, holding = response[joint], response[joints + joint]
                direction = directions[joint]
                breaks_away = abs(holding) > levels[joint]
                goes_backward = (velocities[joint] == 0) & (direction * acceleration < 0)
                is_wrong = where(has_changed, False, breaks_away | goes_backward)
                mended = where(breaks_away, where(holding > 0, -1.0, 1.0), 0.0)
                directions[joint] = where(is_wrong, mended, direction)
                has_changed = has_changed | is_wrong
            if not self._any(has_changed):
                break
            slide = self._slide(state, efforts, directions, levels)
        return slide

    def _slide(
        self, state: Numbers, efforts: Numbers, directions: Numbers, levels: Sequence[float]
    ) -> _Slide:
        net_efforts, held, is_holding = list(efforts), [0.0] * self._joints, False
        for joint, level in enumerate(levels):
            if level:
                net_efforts[joint] = efforts[joint] - self._coulomb[joint] * directions[joint]
                is_stuck = directions[joint] == 0
                held[joint] = 1.0 * is_stuck
                is_holding = is_holding or self._any(is_stuck)
        return _Slide(state, tuple(directions), net_efforts, held, is_holding, levels)

    def _after(self, slide: _Slide, duration: Any) -> State:
        if slide.is_holding:
            return tuple(self._held_step(slide.start, slide.efforts, slide.held, duration))
        return tuple(self._free_step(slide.start, slide.efforts, duration))

    def _margins(self, slide: _Slide, state: Numbers) -> list[Any]:
        """Return a number for each dry joint that falls below 0 at its next event.

        That is its speed if it slides, and what is left of its static level if it sticks.
        """
        joints = self._joints
        speeds = [slide.directions[joint] * state[joints + joint] for joint in self._dry_joints]
        if not slide.is_holding:
            return speeds
        holding = self._held_response(state, slide.efforts, slide.held)[joints:]
        return [
            self._where(slide.held[j], _BEYOND * slide.levels[j] - abs(holding[j]), speed)
            for j, speed in zip(self._dry_joints, speeds, strict=True)
        ]

    def _until_event(self, slide: _Slide, dt: Any, rounds: int) -> tuple[State, Any]:
        """Return the state at the first event, or else after `dt`, and the time to it."""
        end = self._after(slide, dt)
        margins = self._margins(slide, end)
        if not self._any(_is_past_an_event(margins)):
            return end, dt
        early = _Moment(0 * dt, self._margins(slide, slide.start))
        late = latest = _Moment(dt, margins)
        for _ in range(rounds):
            times = self._crossings(early, late)
            time = reduce(lambda a, b: self._where(a < b, a, b), times)
            end = self._after(slide, time)
            latest = _Moment(time, self._margins(slide, end))
            is_past = _is_past_an_event(latest.margins)
            early = self._either(is_past, early, latest)
            late = self._either(is_past, latest, late)
        # The search ends a hair from the event. The joint that has it is then exactly at rest.
        times = self._crossings(early, late)
        result = list(end)
        for k, joint in enumerate(self._dry_joints):
            is_first = reduce(and_, [times[k] <= other for other in times]) & (late.margins[k] < 0)
            has_event = is_first | (latest.margins[k] < 0)
            result[self._joints + joint] = self._where(has_event, 0.0, end[self._joints + joint])
        return tuple(result), latest.time

    def _crossings(self, early: _Moment, late: _Moment) -> list[Any]:
        """Return when a straight line takes each margin to 0, or the late time if it does not."""
        where, times = self._where, []
        for before, after in zip(early.margins, late.margins, strict=True):
            crosses = after < 0
            share = before / (where(crosses, before, 1.0) - where(crosses, after, 0.0))
            # A joint that has only just set off starts with the margin 0, and that is no event.
            sets_off = (early.time == 0) & (before <= 0)
            crossing = early.time + where(sets_off, 0.5, share) * (late.time - early.time)
            times.append(where(crosses, crossing, late.time))
        return times

    def _either(self, condition: Any, if_true: _Moment, if_false: _Moment) -> _Moment:
        pairs = zip(if_true.margins, if_false.margins, strict=True)
        margins = [self._where(condition, a, b) for a, b in pairs]
        return _Moment(self._where(condition, if_true.time, if_false.time), margins)


class StickSlipOfArrays(StickSlip):
    """The same step, where each number is an array that holds it for many states."""

    _where = staticmethod(np.where)  # type: ignore[assignment]
    _any = staticmethod(np.any)  # type: ignore[assignment]
    _functions = (np.sin, np.cos)

    def step_all(self, state: Numbers, efforts: Numbers, dt: Any) -> State:
        """Step every state as if it slid on, and then step again those few that do not."""
        *numbers, dt = np.broadcast_arrays(*state, *efforts, dt)
        state, efforts = numbers[: 2 * self._joints], numbers[2 * self._joints :]
        slide = self._slide(state, efforts, np.sign(state[self._joints :]), self._levels)
        slide = slide._replace(is_holding=False)
        end = np.array(self._after(slide, dt))
        again = np.any(np.less_equal(self._margins(slide, end), 0), axis=0)
        if again.any():
            end[:, again] = self.step(
                np.array(state)[:, again], np.array(efforts)[:, again], dt[again]
            )
        return tuple(end)


def _is_past_an_event(margins: Numbers) -> Any:
    return reduce(or_, [margin < 0 for margin in margins])


def _held_step(equations: Equations, state: Any, efforts: Any, held: Any, dt: Any) -> State:
    return held_step(equations, state, efforts, dt, dict(enumerate(held)))


def _held_response(equations: Equations, state: Any, efforts: Any, held: Any) -> list[Any]:
    """Return each joint's acceleration, and then the effort that holds each."""
    response = held_accelerations(equations, dict(enumerate(held)), [*state, *efforts])
    return [*response.rates, *response.pushes]
