"""Find the poses in which a mechanism can rest by itself: where G(q) = ∂U/∂q is 0."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polestep.mechanism.bodies import JointedBody
from polestep.numerics.arrays import Array, wrap

_QUARTER = math.pi / 2
_NEWTON_STEPS, _LONGEST_STEP, _DIFFERENCE = 30, 0.5, 1e-6
_BEYOND_A_LIMIT = 0.01  # rad, so that a limit of 3.14 counts as π


def sample_poses(bodies: Sequence[JointedBody]) -> Array:
    """Return a row for each mix of quarter turns, and of a slider's ends and middle."""
    return np.array(list(itertools.product(*map(_sample_positions, bodies))))


def _sample_positions(body: JointedBody) -> list[float]:
    low, high = body.travel
    if body.slides:
        places = np.nan_to_num([0.0, low, high], posinf=1, neginf=-1).clip(-10, 10)
    else:
        places = _within_one_turn(_QUARTER * np.array([0, 2, 1, -1]), low, high)
    return list(dict.fromkeys(np.clip(places, low, high).tolist()))


def equilibria(
    bodies: Sequence[JointedBody], gravity: Callable[[Array], Array], driven: Any
) -> Array:
    """Return a row for each equilibrium within the limits, the nearest to zero first.

    `gravity` gives G for rows of poses, and `driven` says which joints have a motor. A joint that
    gravity always loads, as in a lift, has no equilibrium. As few as possible are then held near
    0, and those with a motor first.
    """
    every = range(len(bodies))
    subsets = [held for count in every for held in itertools.combinations(every, count)]
    starts = sample_poses(bodies)
    for held in sorted(subsets, key=lambda held: sum(not driven[joint] for joint in held)):
        free = np.isin(every, held, invert=True)
        if len(found := _newton(bodies, gravity, np.where(free, starts, starts[0]), free)):
            return _nearest_first(found)
    return starts[:1]


def poses_on_stops(bodies: Sequence[JointedBody], gravity: Callable[[Array], Array]) -> Array:
    """Return a row for each pose with some joints at an end stop, and the others in equilibrium.

    The pose of lowest energy is one of these, unless it is an equilibrium of every joint.
    """
    choices = []
    for body in bodies:
        stops = [*body.travel, sum(body.travel) / 2] if math.isfinite(body.travel[0]) else []
        choices.append(dict.fromkeys([*_sample_positions(body), *stops]))
    starts = np.array(list(itertools.product(*choices)))
    low, high = np.transpose([body.travel for body in bodies])
    free = (low < starts) & (starts < high)
    has_a_stop = ~free.all(axis=1)
    if not has_a_stop.any():
        return starts[:0]
    return _nearest_first(_newton(bodies, gravity, starts[has_a_stop], free[has_a_stop]))


def _nearest_first(poses: Array) -> Array:
    return poses[np.argsort(np.abs(poses).sum(axis=1).round(6), kind="stable")]


def _newton(
    bodies: Sequence[JointedBody], gravity: Callable[[Array], Array], q: Array, free: Any
) -> Array:
    """Move the free joints of each start to a zero of their G, and return those that get there.

    `free` is one row for all the starts, or a row for each.
    """
    identity = np.eye(len(bodies))
    size = np.abs(gravity(q + 0.3)).max() or 1.0
    for _ in range(_NEWTON_STEPS):
        nudges = _DIFFERENCE * identity
        slopes = np.stack([gravity(q + d) - gravity(q - d) for d in nudges], axis=-1)
        hessian = free[..., :, None] * free[..., None, :] * slopes / (2 * _DIFFERENCE) / size
        # The small damping leaves a joint on which U does not depend, such as a cart, where it is.
        normal = hessian @ hessian + 1e-14 * identity
        step = np.linalg.solve(normal, hessian @ (free * gravity(q) / size)[..., None])[..., 0]
        q = q - step.clip(-_LONGEST_STEP, _LONGEST_STEP)
    low, high = np.transpose([body.travel for body in bodies])
    turns = np.array([not body.slides for body in bodies])
    tidied = np.where(turns, _within_one_turn(q, low, high), np.where(np.abs(q) < 1e-9, 0.0, q))
    q = np.where(free, tidied, q)
    at_rest = (free * np.abs(gravity(q)) <= 1e-10 * size).all(axis=1)
    inside = (np.abs(q - q.clip(low, high)) <= _BEYOND_A_LIMIT * turns).all(axis=1)
    return np.asarray(q[at_rest & inside].clip(low, high))


def _within_one_turn(q: Array, low: Any, high: Any) -> Array:
    """Return the same angles in (−π, π] if the limits allow, and quarter turns exactly."""
    quarters = np.round(q / _QUARTER)
    is_quarter = np.abs(q - quarters * _QUARTER) < 1e-9
    q = np.where(is_quarter, ((quarters + 1) % 4 - 1) * _QUARTER, wrap(q))
    below, above = (np.maximum(gap - _BEYOND_A_LIMIT, 0) for gap in (low - q, q - high))
    return np.asarray(q + math.tau * (np.ceil(below / math.tau) - np.ceil(above / math.tau)))
