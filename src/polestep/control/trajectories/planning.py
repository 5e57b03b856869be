"""Turn a user's joint trajectory into a spline from where the joints are."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.control.trajectories.curve import Curve
from polestep.control.trajectories.spline import Spline, Waypoint, travel_time
from polestep.control.trajectories.trajectory import Trajectory
from polestep.numerics.arrays import Array, wrap
from polestep.settings.errors import UserError

MAX_SPEED = 50.0  # rad/s
NEAR = 0.02  # rad; a trajectory that starts further away than this gets a lead-in
_AT_ONCE = 0.25  # s; a first point that is due this soon is where the plan starts, and no goal
_SAME_POSE = 0.5  # rad


def plan_trajectory(
    joints: Sequence[str], start: Waypoint, trajectory: Trajectory, speed: float
) -> Spline:
    """Return the motion from `start`, or raise UserError. A joint left out comes to rest."""
    columns = [joints.index(name) for name in trajectory.names]
    times, here = trajectory.times, np.array(start.position)[columns]
    positions = trajectory.positions + _whole_turns(trajectory, here)
    if times[0] == 0 and np.abs(positions[0] - here).max() > NEAR:
        first = np.array(start.position)
        first[columns] = positions[0]
        times = times + travel_time(start, first.tolist(), speed)
    spans = np.diff(times, prepend=0.0 if times[0] > 0 else -1.0)[:, None]
    slopes = np.diff(positions, axis=0, prepend=[here]) / spans
    velocities = trajectory.velocities
    if not velocities.size:
        velocities = velocities_with_no_overshoot(slopes, rest_first=trajectory.times[0] == 0)
    if (fast := np.flatnonzero(np.maximum(abs(slopes), abs(velocities)).max(1) > MAX_SPEED)).size:
        raise UserError(
            f"point {fast[0]} needs over {MAX_SPEED:g} rad/s; use radians, or more time"
        )
    accelerations = trajectory.accelerations
    if not accelerations.size:
        accelerations = np.full_like(positions, math.nan)
    curves = []
    for joint, knot in enumerate(start.knots(0.0)):
        if joint in columns:
            tables = (t[:, columns.index(joint)] for t in (positions, velocities, accelerations))
            curves.append(Curve(knot, np.column_stack([times, *tables])))
        else:
            curves.append(Curve(knot, np.array([knot.after_braking()])))
    return Spline(curves)


def _whole_turns(trajectory: Trajectory, here: Array) -> Array:
    """Return what to add to a plan that starts in the present pose, but whole turns away."""
    offset = here - trajectory.positions[0]
    is_a_plan = len(trajectory.times) > 1 and trajectory.times[0] <= _AT_ONCE
    same_pose = is_a_plan & (np.abs(wrap(offset)) < _SAME_POSE)
    return np.asarray(same_pose * math.tau * np.round(offset / math.tau))


def velocities_with_no_overshoot(slopes: Array, rest_first: bool) -> Array:
    """Take the harmonic mean of the slopes on both sides of a point, or 0 at a turning point.

    `slopes` has a row for each point, with the slope that leads to it.
    """
    velocities, product = np.zeros_like(slopes), slopes[:-1] * slopes[1:]
    np.divide(2 * product, slopes[:-1] + slopes[1:], out=velocities[:-1], where=product > 0)
    if rest_first:
        velocities[0] = 0.0
    return velocities
