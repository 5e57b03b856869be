"""The states at which equations are tried, and how two sets of answers are compared.

Each trial is a pose with a velocity and an effort. It is tried in several ways, with the velocity
or the effort taken away, so that the parts of the equations can be told apart by subtraction.
"""

import functools
import math
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polestep.lab.check.judging.known_plant.conventions import Interpretation
from polestep.lab.check.machines.spec import CheckSpec
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant

Accel = Callable[[Vector, Vector, Plant], Array]

TOLERANCE = 1e-5  # passes float32 arithmetic, and fails 1.333 for 4/3
SIZES = ((0.5, 0.5, 2), (math.pi, 3, 10), (math.pi, 10, 30), (13, 100, 500))  # q, q̇, effort
REPEATS = 6
# The ways to try each trial. Each motor alone follows, from INPUT on.
GRAVITY, VELOCITY, WHOLE, INPUT = range(4)


class Call(NamedTuple):
    """The arguments of one call, with the positions first in the state."""

    state: tuple[float, ...]
    effort: tuple[float, ...]
    model: Plant


@functools.cache
def trials(spec: CheckSpec) -> list[list[Call]]:
    """Return the calls of each trial: model by model, from gentle to violent."""
    generator = random.Random(0)

    def draw(size: float, count: int, least: float = 0.0) -> tuple[float, ...]:
        signs = generator.choices((-size, size), k=count)
        return tuple(round(sign * generator.uniform(least, 1), 2) for sign in signs)

    motors, found = len(spec.efforts), []
    still, idle = (0.0, 0.0), (0.0,) * motors
    for model in spec.models:
        for q_size, v_size, u_size in SIZES:
            for _ in range(REPEATS):
                # No speed is near 0, where each author smooths Coulomb friction in their own way.
                q, v, u = draw(q_size, 2), draw(v_size, 2, 0.2), draw(u_size, motors, 0.3)
                ways = [(still, idle), (v, idle), (v, u)]
                ways += [(still, (*idle[:k], u[k], *idle[k + 1 :])) for k in range(motors)]
                found.append([Call((*q, *velocity), effort, model) for velocity, effort in ways])
    return found


def answers(spec: CheckSpec, accel: Accel) -> Array:
    """Return the accelerations, as (trial, way, joint)."""
    return np.array([[accel(*call) for call in trial] for trial in trials(spec)])


@functools.cache
def right_answers(spec: CheckSpec, interpretation: Interpretation) -> Array:
    """Return `answers` for the right equations."""
    return answers(spec, interpretation.accel)


def parts(table: Array) -> Array:
    """Turn answers into what each part adds. WHOLE becomes what only shows in combination."""
    added = table - table[:, [GRAVITY]]
    added[:, WHOLE] -= added[:, VELOCITY] + added[:, INPUT:].sum(axis=1)
    added[:, GRAVITY] = table[:, GRAVITY]
    return added


def slack(right: Array) -> Array:
    """Return how far an answer of each trial may be off, as (trial, 1, 1)."""
    return np.asarray(TOLERANCE * (10 + np.abs(right).max(axis=(1, 2), keepdims=True)))


def differs(theirs: Array, right: Array) -> NDArray[np.bool_]:
    """Return which answers are off."""
    return np.asarray(np.abs(theirs - right) > slack(right))


def distance(theirs: Array, right: Array) -> float:
    """Return how unlike two sets of answers are, from 0 to 1.

    The root makes a part that agrees exactly count for more than several that roughly do.
    """
    a, b = (np.delete(parts(table), WHOLE, axis=1) for table in (theirs, right))
    gaps = np.abs(a - b) / (np.abs(a) + np.abs(b) + slack(right))
    return float(np.sqrt(gaps.mean(axis=0)).mean())
