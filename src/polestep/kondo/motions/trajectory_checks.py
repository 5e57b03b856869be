"""Refuse a trajectory that servos could not follow as it is written."""

from collections.abc import Mapping

import numpy as np

from polestep.control.trajectories.curve import Curve
from polestep.control.trajectories.trajectory import Trajectory
from polestep.kondo.calibration.mounting import reach
from polestep.kondo.motions.motion import ROUNDING
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.settings.errors import UserError

_AT_REST = 1e-3  # rad/s; planners leave rounding errors in the last point
_SAMPLES = 33  # of each piece of a curve


def check_points(trajectory: Trajectory, settings: JointPlayerSettings) -> None:
    """Raise UserError if a point is past a limit, or if the last one is not at rest."""
    for name, angles in zip(trajectory.names, trajectory.positions.T, strict=True):
        low, high = reach(settings.joints[name])
        outside = np.flatnonzero((angles < low - ROUNDING) | (angles > high + ROUNDING))
        if outside.size:
            raise UserError(
                f"point {outside[0]} has {name} at {angles[outside[0]]:.4g} rad; "
                f"keep it within {low:.4g} to {high:.4g}"
            )
    for name, velocity in zip(trajectory.names, trajectory.velocities[-1], strict=False):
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
        # The last piece leads to the last point, and any that are left over lead to the first.
        left_over = len(angles) - len(trajectory.times)

        fastest = np.abs(velocities).argmax()
        speed = abs(velocities.flat[fastest])
        if speed > settings.max_speed * (1 + 1e-6):
            point = max(fastest // _SAMPLES - left_over, 0)
            raise UserError(
                f"{name} needs {speed:.3g} rad/s on the way to point {point}, "
                f"and max_speed is {settings.max_speed:g}; give it more time"
            )

        low, high = reach(settings.joints[name])
        start = angles[0, 0]  # which may be outside the limits
        for extreme in (angles.argmin(), angles.argmax()):
            angle = angles.flat[extreme]
            if not min(low, start) - ROUNDING <= angle <= max(high, start) + ROUNDING:
                point = max(extreme // _SAMPLES - left_over, 0)
                raise UserError(
                    f"{name} would swing to {angle:.3g} rad on the way to point {point}, outside "
                    f"{low:.4g} to {high:.4g}; lower the velocities and accelerations, "
                    "or leave them out"
                )
