"""Find the poses in which a mechanism can rest by itself: where G(q) = ∂U/∂q is 0.

A pose has the position of each joint, in rad or m. An array of poses has a row for each.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from polestep.mechanism.bodies import JointedBody
from polestep.numerics.arrays import Array, Mask, Scalar, wrap

Gravity = Callable[[Array], Array]  # gives a row of G for each pose

# Added to every joint, this gives a pose that is unlikely to be an equilibrium. G there shows the
# size of the loads.
OFF_BALANCE = 0.3  # rad or m

_QUARTER_TURN = math.pi / 2
_NEWTON_STEPS = 30
_LONGEST_STEP = 0.5  # rad or m
_FINITE_DIFFERENCE = 1e-6  # rad or m
_BEYOND_A_LIMIT = 0.01  # rad, so that a limit of 3.14 counts as π


def sample_poses(bodies: Sequence[JointedBody]) -> Array:
    """Return every combination of each hinge's quarter turns, and each slider's zero and ends."""
    positions = [_sample_positions(body) for body in bodies]
    return np.array(list(itertools.product(*positions)))


def equilibria(bodies: Sequence[JointedBody], gravity: Gravity, driven: Sequence[bool]) -> Array:
    """Return the equilibria within the joints' limits, the nearest to zero first.

    A joint that gravity always loads, as in a lift, has no equilibrium. As few joints as possible
    are then held near 0, and those with a motor are preferred.

    Args:
        bodies: The mechanism's bodies.
        gravity: G as a function of poses.
        driven: Whether each joint has a motor.
    """
    joints = range(len(bodies))
    choices_to_hold: list[tuple[int, ...]] = []
    for count in joints:
        choices_to_hold += itertools.combinations(joints, count)
    choices_to_hold.sort(key=lambda held: sum(not driven[joint] for joint in held))

    starts = sample_poses(bodies)
    for held in choices_to_hold:
        free = np.isin(joints, held, invert=True)
        found = _newton(bodies, gravity, np.where(free, starts, starts[0]), free)
        if len(found) > 0:
            return _nearest_first(found)
    return starts[:1]


def poses_on_stops(bodies: Sequence[JointedBody], gravity: Gravity) -> Array:
    """Return the poses with some joints at an end stop, and the others in equilibrium.

    The pose of lowest energy is one of these, unless it is an equilibrium of every joint.
    """
    positions = []
    for body in bodies:
        candidates = _sample_positions(body)
        lowest, highest = body.travel
        if math.isfinite(lowest):
            candidates += [lowest, highest, (lowest + highest) / 2]
        positions.append(_without_repeats(candidates))
    starts = np.array(list(itertools.product(*positions)))

    low, high = np.transpose([body.travel for body in bodies])
    free = (low < starts) & (starts < high)
    has_a_stop = ~free.all(axis=1)
    if not has_a_stop.any():
        return np.empty((0, len(bodies)))
    return _nearest_first(_newton(bodies, gravity, starts[has_a_stop], free[has_a_stop]))


def _sample_positions(body: JointedBody) -> list[float]:
    low, high = body.travel
    if body.slides:
        positions = np.nan_to_num([0.0, low, high], posinf=1, neginf=-1).clip(-10, 10)
    else:
        positions = _within_one_turn(_QUARTER_TURN * np.array([0, 2, 1, -1]), low, high)
    return _without_repeats(np.clip(positions, low, high).tolist())


def _without_repeats(positions: list[float]) -> list[float]:
    return list(dict.fromkeys(positions))


def _nearest_first(poses: Array) -> Array:
    distances = np.abs(poses).sum(axis=1).round(6)
    return poses[np.argsort(distances, kind="stable")]


def _newton(bodies: Sequence[JointedBody], gravity: Gravity, q: Array, free: Mask) -> Array:
    """Move the free joints of each pose in `q` to a zero of their G. Return those that get there.

    `free` is one row for all the poses, or a row for each.
    """
    identity = np.eye(len(bodies))
    nudges = _FINITE_DIFFERENCE * identity
    both_free = free[..., :, None] * free[..., None, :]
    load_scale = np.abs(gravity(q + OFF_BALANCE)).max()
    if load_scale == 0:
        load_scale = 1.0

    for _ in range(_NEWTON_STEPS):
        differences = np.stack([gravity(q + d) - gravity(q - d) for d in nudges], axis=-1)
        hessian = both_free * differences / (2 * _FINITE_DIFFERENCE) / load_scale
        gradient = (free * gravity(q) / load_scale)[..., None]
        # The small damping leaves a joint on which U does not depend, such as a cart, where it is.
        damped = hessian @ hessian + 1e-14 * identity
        step = np.linalg.solve(damped, hessian @ gradient)[..., 0]
        q = q - step.clip(-_LONGEST_STEP, _LONGEST_STEP)

    low, high = np.transpose([body.travel for body in bodies])
    turns = np.array([not body.slides for body in bodies])
    as_angles = _within_one_turn(q, low, high)
    as_lengths = np.where(np.abs(q) < 1e-9, 0.0, q)
    q = np.where(free, np.where(turns, as_angles, as_lengths), q)

    is_at_rest = (free * np.abs(gravity(q)) <= 1e-10 * load_scale).all(axis=1)
    allowed_overrun = np.where(turns, _BEYOND_A_LIMIT, 0.0)
    is_inside = (np.abs(q - q.clip(low, high)) <= allowed_overrun).all(axis=1)
    return np.asarray(q[is_at_rest & is_inside].clip(low, high))


def _within_one_turn(q: Array, low: Scalar, high: Scalar) -> Array:
    """Return the same angles in (−π, π] if the limits allow, and quarter turns exactly."""
    quarters = np.round(q / _QUARTER_TURN)
    is_quarter = np.abs(q - quarters * _QUARTER_TURN) < 1e-9
    wrapped_quarters = (quarters + 1) % 4 - 1  # from −1 to 2
    q = np.where(is_quarter, wrapped_quarters * _QUARTER_TURN, wrap(q))
    turns_below = np.ceil(np.maximum(low - q - _BEYOND_A_LIMIT, 0) / math.tau)
    turns_above = np.ceil(np.maximum(q - high - _BEYOND_A_LIMIT, 0) / math.tau)
    return np.asarray(q + math.tau * (turns_below - turns_above))
