"""Plan a swing from one pose at rest to another, within the limits on effort and travel.

The optimiser finds only a local optimum, and some optima are too delicate to follow. So it is
started from several guesses in a fixed order, and each result is rehearsed with errors. The first
that survives every rehearsal is the plan, or else the one that survives the most.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polestep.mechanism.regulator import Regulator, regulator
from polestep.mechanism.scaled_system import ScaledSystem
from polestep.mechanism.swing_tracking import Swing, advance, with_feedback
from polestep.numerics.arrays import Array
from polestep.numerics.trajectory import Problem, optimise

Pose = tuple[float, ...]

EFFORT_SHARE, TRAVEL_SHARE = 0.7, 0.75  # of the limits; the rest is left for feedback
_SPEED_COST, _POSITION_COST = 0.03, 0.03  # in natural units, where an effort costs 1
_KNOT_TIME = 0.1  # in units of 1 / ω
_DURATIONS = (12, 9, 16, 24, 40, 70)  # likewise
_MOST_SWINGS = 8  # to rehearse
# Each rehearsal has an error in every position, in natural units, and one in the motors.
_START_ERROR, _MOTOR_GAINS = 0.04, (0.93, 1.07)


class _Guess(NamedTuple):
    duration: float  # in units of 1 / ω
    end: Array  # the goal, with some choice of whole turns
    pumps: bool  # whether it swings to and fro on the way


@functools.lru_cache(maxsize=32)
def plan_swing(system: ScaledSystem, start: Pose, goal: Pose) -> Swing | None:
    """Return the swing, or None if none was found. The same input always gives the same swing."""
    at_goal, rehearsals = regulator(system, goal), _rehearsals(system, start)
    guesses = _guesses(system, start, at_goal.pose)
    swings = filter(None, (_optimised(system, start, at_goal, guess) for guess in guesses))
    best, best_score = None, 0
    for swing in itertools.islice(swings, _MOST_SWINGS):
        score = sum(swing.rehearse(*errors, at_goal) for errors in rehearsals)
        if score > best_score:
            best, best_score = swing, score
        if score == len(rehearsals):
            break
    return best


def _rehearsals(system: ScaledSystem, start: Pose) -> list[tuple[tuple[float, ...], float]]:
    joints = len(start)
    error = _START_ERROR * system.state_units[:joints]
    alternating = error * (-1) ** np.arange(joints)
    poses = (
        np.clip(start + e, *system.travel.T) for e in (error, alternating, -alternating, -error)
    )
    states = [(*pose.tolist(), *[0.0] * joints) for pose in poses]
    return list(itertools.product(states, _MOTOR_GAINS))


def _guesses(system: ScaledSystem, start: Pose, goal: Array) -> Iterator[_Guess]:
    """A joint that gravity acts on may go round either way, or make a turn more."""
    choices = []
    for joint, position in enumerate(system.nearest_turn(goal, start)):
        low, high = system.travel[joint]
        turns = (0, -1, 1) if system.turns[joint] and system.loaded[joint] else (0,)
        angles = (position + math.tau * turn for turn in turns)
        choices.append([angle for angle in angles if low - 0.01 <= angle <= high + 0.01])
    ends = [np.array(end) for end in itertools.product(*choices)]
    ends.sort(key=lambda end: round(float(np.abs(end - start).sum()), 6))
    for duration in _DURATIONS:
        for end, pumps in ((0, False), (0, True), (2, False), (1, True)):
            yield _Guess(duration, ends[min(end, len(ends) - 1)], pumps)


def _optimised(system: ScaledSystem, start: Pose, goal: Regulator, guess: _Guess) -> Swing | None:
    periods = max(1, round(_KNOT_TIME * system.rate / system.omega))  # from a knot to the next
    dt, size = periods / system.rate, len(goal.state)
    steps = max(round(guess.duration / system.omega / dt), 2 * size)
    times = np.linspace(0, steps * dt, steps + 1)
    units = np.concatenate([system.state_units, system.effort_units])
    knots = _first_knots(system, start, guess, times)
    low, high = _bounds(system, knots)
    joints = size // 2
    weights = np.ones(len(units))
    weights[:joints], weights[joints:size] = _POSITION_COST * ~system.loaded, _SPEED_COST

    def scaled_advance(scaled: Array) -> Array:
        return advance(system, dt, scaled * units) / units[:size]

    reference = np.tile(
        np.concatenate([guess.end, np.zeros(joints), goal.holding]), (len(times), 1)
    )
    problem = Problem(
        scaled_advance,
        np.tile(weights * dt * system.omega, (len(times), 1)),
        reference / units,
        low / units,
        high / units,
    )
    found = optimise(problem, knots / units)
    return None if found is None else with_feedback(system, found * units, periods, goal)


def _first_knots(system: ScaledSystem, start: Pose, guess: _Guess, times: Array) -> Array:
    """Move smoothly to the end. Pumping lets the distance from the start grow in swings."""
    progress = times / times[-1]
    share = (1 - np.cos(math.pi * progress)) / 2
    shares = np.tile(share[:, None], len(start))
    if guess.pumps:
        swinging = progress * np.cos(0.7 * system.omega * (times[-1] - times))
        shares[:, system.loaded] = swinging[:, None]
    positions = start + shares * (guess.end - start)
    velocities = np.gradient(positions, times, axis=0)
    velocities[[0, -1]] = 0.0
    efforts = np.zeros((len(times), len(system.effort_limits)))
    efforts[[0, -1]] = system.model.gravity_torque(positions[[0, -1]])[:, system.driven]
    return np.hstack([positions, velocities, efforts])


def _bounds(system: ScaledSystem, knots: Array) -> tuple[Array, Array]:
    """Keep a share of each limit, or more where the ends need it. The ends are fixed."""
    joints, ends = len(system.turns), knots[[0, -1]]
    margin = (1 - TRAVEL_SHARE) / 2 * np.ptp(system.travel, axis=1)
    margin = np.minimum(margin, system.state_units[:joints] / 2)
    lowest = np.minimum(system.travel[:, 0] + margin, ends[:, :joints].min(axis=0))
    highest = np.maximum(system.travel[:, 1] - margin, ends[:, :joints].max(axis=0))
    limits, holding = np.array(system.effort_limits), np.abs(ends[:, 2 * joints :]).max(axis=0)
    effort = holding + EFFORT_SHARE * (limits - holding)
    any_speed = np.full(joints, math.inf)
    low = np.tile(np.concatenate([lowest, -any_speed, -effort]), (len(knots), 1))
    high = np.tile(np.concatenate([highest, any_speed, effort]), (len(knots), 1))
    low[[0, -1]] = high[[0, -1]] = ends
    return low, high
