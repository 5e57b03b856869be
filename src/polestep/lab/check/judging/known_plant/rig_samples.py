"""Sample a function accel(state, effort, model), and the right equations, over a rig's models."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polestep.lab.check.judging.known_plant.conventions import Interpretation
from polestep.lab.check.judging.known_plant.right_equations import RightEquations
from polestep.lab.check.judging.known_plant.tolerances import PerPose
from polestep.lab.check.judging.sampling import (
    Accelerations,
    Samples,
    StateRanges,
    TrialStates,
    draw_states,
    join_samples,
    sample,
)
from polestep.lab.check.machines.spec import CheckSpec
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant

# The user's function: (state, effort, model) gives the two accelerations.
ModelFunction = Callable[[Vector, Vector, Plant], Array]

TOLERANCE = PerPose(1e-5)  # passes float32 arithmetic, and fails 1.333 for 4/3

# From gentle to violent: the largest position (rad or m), speed and effort (N or N·m).
_LEVELS = ((0.5, 0.5, 2), (math.pi, 3, 10), (math.pi, 10, 30), (13, 100, 500))
_POSES_PER_LEVEL = 6


class ModelCall(NamedTuple):
    """The arguments of one call."""

    state: Vector
    effort: Vector
    model: Plant


def probe(spec: CheckSpec) -> ModelCall:
    """Return one call in which every term of the equations acts."""
    effort = (7.3, -4.1)[: spec.size.motors]
    return ModelCall((1.1, -0.7, 2.3, -1.9), effort, spec.models[0])


@functools.cache
def trial_states(spec: CheckSpec) -> list[TrialStates]:
    """Return the states for each of the rig's models. They have two decimals, for printing."""
    random = np.random.default_rng(0)
    of_each_model = []
    for _ in spec.models:
        levels = []
        for position, speed, effort in _LEVELS:
            ranges = StateRanges(position, 0.2 * speed, speed, [effort] * spec.size.motors)
            levels.append(draw_states(random, spec.size.joints, _POSES_PER_LEVEL, ranges))
        q, v, u = (np.hstack(parts).round(2) for parts in zip(*levels, strict=True))
        of_each_model.append(TrialStates(q, v, u))
    return of_each_model


def their_state(q: Vector, v: Vector, state_order: tuple[int, ...]) -> list[float]:
    """Return positions and velocities as one state, in the author's order."""
    state = [*q, *v]
    return [state[index] for index in state_order]


def their_equations(
    function: ModelFunction, model: Plant, state_order: tuple[int, ...]
) -> Accelerations:
    """Return the user's function for one model, as equations that take many poses at once."""

    def accelerations(q: Array, v: Array, u: Array) -> Array:
        states = np.vstack([q, v])[list(state_order)]
        calls = zip(states.T.tolist(), u.T.tolist(), strict=True)
        return np.array([function(state, effort, model) for state, effort in calls], float).T

    return accelerations


def right_equations(
    spec: CheckSpec, interpretation: Interpretation, model: Plant
) -> RightEquations:
    """Return the right equations for one model."""
    return RightEquations(model, interpretation, spec.size.driven)


def their_samples(
    spec: CheckSpec, function: ModelFunction, state_order: tuple[int, ...]
) -> Samples:
    """Return the function's samples, model after model."""
    equations = [their_equations(function, model, state_order) for model in spec.models]
    return _sample_each_model(spec, equations)


@functools.cache
def right_samples(spec: CheckSpec, interpretation: Interpretation) -> Samples:
    """Return the samples of the right equations, model after model."""
    right = [right_equations(spec, interpretation, model) for model in spec.models]
    return _sample_each_model(spec, [each.accelerations for each in right])


@functools.cache
def mass_matrices(spec: CheckSpec, interpretation: Interpretation) -> Array:
    """Return M at each sampled pose, as (poses, joints, joints)."""
    matrices = []
    for model, states in zip(spec.models, trial_states(spec), strict=True):
        matrices.append(right_equations(spec, interpretation, model).mass_matrices(states.q))
    return np.concatenate(matrices)


def _sample_each_model(spec: CheckSpec, equations: list[Accelerations]) -> Samples:
    pairs = zip(equations, trial_states(spec), strict=True)
    return join_samples([sample(each, states, separate_combination=True) for each, states in pairs])
