"""Both legs on their body: inverse kinematics within the joint limits, and where the mass is.

Positions are in `base_link`, midway between the hip roll axes. Angles are in the order of
JOINTS, and two feet are left, then right.
"""

from collections.abc import Sequence

import numpy as np

from polestep.biped.joints import JOINTS, LEFT_LEG, LEG_JOINTS, RIGHT_LEG, join_legs, split_legs
from polestep.biped.leg import Point, Unreachable
from polestep.biped.settings import RobotSettings
from polestep.errors import UserError
from polestep.numerics.arrays import Array, clip

Feet = tuple[Point, Point]
Angles = tuple[float, ...]

GRAVITY = 9.81
# The virtual joints that lead from `odom` to `base_link`, in order.
BASE_JOINTS = ("base_x", "base_y", "base_z", "base_yaw", "base_pitch", "base_roll")

_LEGS = {"left": LEFT_LEG, "right": RIGHT_LEG}
_ROUNDING = 1e-6  # rad; a target on a limit is within it


class Robot:
    """The geometry and the masses that the settings describe."""

    def __init__(self, settings: RobotSettings) -> None:
        self.leg, self.body = settings.model, settings.body
        self.hips = (self.body.hip_width / 2, -self.body.hip_width / 2)
        self.limits = {name: settings.joints[name].limits for name in JOINTS}
        one_leg = [settings.servo.mass] * len(LEG_JOINTS) + [self.body.sole_mass]
        self.masses = np.array([self.body.mass, *one_leg, *one_leg])

    def ik(self, feet: Sequence[Sequence[float]], *, approximate: bool = False) -> Angles:
        """Return the joints' angles, or raise Unreachable with the foot and the reason."""
        solve = self.leg.ik_approximate if approximate else self.leg.ik
        legs = []
        for (side, names), hip, (x, y, z) in zip(_LEGS.items(), self.hips, feet, strict=True):
            try:
                legs.append(list(map(self._limited, names, solve((x, y - hip, z)))))
            except Unreachable as error:
                raise Unreachable(f"{side} foot: {error}") from None
        return join_legs(*legs)

    def fk(self, angles: Sequence[float]) -> Feet:
        """Return the soles' positions."""
        (lx, ly, lz), (rx, ry, rz) = map(self.leg.fk, split_legs(angles))
        return (lx, ly + self.hips[0], lz), (rx, ry + self.hips[1], rz)

    def nearest_level_pose(self, angles: Sequence[float]) -> Angles:
        """Return the angles cut to their limits, with the ankles turned so the soles are level."""
        named = zip(JOINTS, angles, strict=True)
        within_limits = [clip(angle, *self.limits[name]) for name, angle in named]
        left, right = (
            leg._replace(ankle_pitch=-leg.hip_pitch - leg.knee, ankle_roll=-leg.hip_roll)
            for leg in split_legs(within_limits)
        )
        return join_legs(left, right)

    def standing(self, crouch: float) -> Feet:
        """Return the soles right below the hips, or raise UserError if the legs cannot do that."""
        z = crouch - self.leg.length
        feet = (0.0, self.hips[0], z), (0.0, self.hips[1], z)
        try:
            self.ik(feet)
        except Unreachable as error:
            raise UserError(
                f"cannot stand with a crouch of {crouch:g} m: {error}. Change crouch or the limits"
            ) from None
        return feet

    def mass_points(self, angles: Sequence[float]) -> Array:
        """Return where each of `masses` is: the body, then each leg's servos and sole."""
        points = [(0.0, 0.0, self.body.mass_height)]
        for hip, leg in zip(self.hips, split_legs(angles), strict=True):
            points += [(x, y + hip, z) for x, y, z in self.leg.chain(leg)]
        return np.array(points)

    def centre_of_mass(self, angles: Sequence[float]) -> Array:
        """Return the whole robot's centre of mass."""
        return np.asarray(self.masses @ self.mass_points(angles) / self.masses.sum())

    def support_polygon(self, soles: Sequence[Sequence[float]]) -> list[tuple[float, float]]:
        """Return the outline around one or two soles on the floor, anticlockwise."""
        dx, dy = self.body.sole_length / 2, self.body.sole_width / 2
        corners = sorted(
            {(s[0] + x, s[1] + y) for s in soles for x in (-dx, dx) for y in (-dy, dy)}
        )
        return _half_hull(corners) + _half_hull(corners[::-1])

    def _limited(self, name: str, angle: float) -> float:
        low, high = self.limits[name]
        if not low - _ROUNDING <= angle <= high + _ROUNDING:
            raise Unreachable(
                f"{name} would be at {angle:.3f} rad, outside its limits of {low:g} to {high:g}"
            )
        return clip(angle, low, high)


def _half_hull(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Return one side of the convex hull of sorted points, by Andrew's monotone chain."""
    hull: list[tuple[float, float]] = []
    for x, y in points:
        while len(hull) > 1:
            (ax, ay), (bx, by) = hull[-2:]
            if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                break
            hull.pop()
        hull.append((x, y))
    return hull[:-1]
