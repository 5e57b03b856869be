"""Refuse a trajectory that servos could not follow as it is written."""

from collections.abc import Mapping

import numpy as np

from polestep.control.trajectories.curve import Curve
from polestep.control.trajectories.trajectory import Trajectory
from polestep.kondo.calibration.mounting import reach
from polestep.kondo.motions.motion import ROUNDING, first_outside
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.settings.errors import UserError

_AT_REST = 1e-3  # rad/s; planners leave rounding errors in the last point
_SAMPLES = 33  # of each piece of a curve


def check_points(trajectory: Trajectory, settings: JointPlayerSettings) -> None:
    """Raise UserError if a point is past a limit, or if the last one is not at rest."""
    for name, angles in zip(trajectory.names, trajectory.positions.T, strict=True):
        low, high = reach(settings.joints[name])
        point = first_outside(angles, low, high)
        if point is not None:
            raise UserError(
                f"point {point} has {name} at {angles[point]:.4g} rad; "
                f"keep it within {low:.4g} to {high:.4g}"
            )
    if not trajectory.velocities.size:
        return
    for name, velocity in zip(trajectory.names, trajectory.velocities[-1], strict=True):
        if abs(velocity) > _AT_REST:
            raise UserError(
                f"its last point has {name} moving at {velocity:.3g} rad/s; end with velocity 0"
            )


def check_curves(
    trajectory: Trajectory, curves: Mapping[str, Curve], settings: JointPlayerSettings
) -> None:
    """Raise UserError if a joint is too fast between the points, or swings past a limit there."""
    for name in trajectory.names:
        angles, velocities = curves[name].sampled(_SAMPLES)
        points = len(trajectory.times)

        fastest = int(np.abs(velocities).argmax())
        speed = abs(velocities.flat[fastest])
        if speed > settings.max_speed * (1 + 1e-6):
            point = _point_after(fastest, len(angles), points)
            raise UserError(
                f"{name} needs {speed:.3g} rad/s on the way to point {point}, "
                f"and max_speed is {settings.max_speed:g}; give it more time"
            )

        # A joint that starts outside its limits may come back, but may not go further out.
        low, high = reach(settings.joints[name])
        start = angles[0, 0]
        lowest = min(low, start) - ROUNDING
        highest = max(high, start) + ROUNDING
        for extreme in (int(angles.argmin()), int(angles.argmax())):
            angle = angles.flat[extreme]
            if not lowest <= angle <= highest:
                point = _point_after(extreme, len(angles), points)
                raise UserError(
                    f"{name} would swing to {angle:.3g} rad on the way to point {point}, outside "
                    f"{low:.4g} to {high:.4g}; lower the velocities and accelerations, "
                    "or leave them out"
                )


def _point_after(sample: int, pieces: int, points: int) -> int:
    """Return the index of the trajectory's point that a curve is heading for at this sample.

    The last piece leads to the last point. Any pieces that are left over lead to the first point.
    """
    piece = sample // _SAMPLES
    left_over = pieces - points
    return max(piece - left_over, 0)
