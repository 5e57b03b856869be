"""Both legs on their body: inverse kinematics within the joint limits, and where the mass is.

Positions are in `base_link`, midway between the hip roll axes. Ten angles are in the order of
JOINTS, and two feet are left, then right.
"""

from collections.abc import Sequence

import numpy as np

from polestep.biped.joints import JOINTS
from polestep.biped.leg import Point, Unreachable
from polestep.biped.settings import RobotSettings
from polestep.errors import UserError
from polestep.numerics.plant import Array, clip

Feet = tuple[Point, Point]
Angles = tuple[float, ...]

GRAVITY = 9.81
# The virtual joints that lead from `odom` to `base_link`, in order.
BASE_JOINTS = ("base_x", "base_y", "base_z", "base_yaw", "base_pitch", "base_roll")

_ROUNDING = 1e-6  # rad; a target on a limit is within it


class Robot:
    """The geometry and the masses that the settings describe."""

    def __init__(self, settings: RobotSettings) -> None:
        self.leg, self.body = settings.model, settings.body
        self.hips = (self.body.hip_width / 2, -self.body.hip_width / 2)
        self.limits = [joint.limits for joint in settings.joints.by_name().values()]
        one_leg = [settings.servo.mass] * 5 + [self.body.sole_mass]
        self.masses = np.array([self.body.mass, *one_leg, *one_leg])

    def ik(self, feet: Sequence[Sequence[float]], *, approximate: bool = False) -> Angles:
        """Return the ten angles, or raise Unreachable with the foot and the reason."""
        solve = self.leg.ik_approximate if approximate else self.leg.ik
        angles: list[float] = []
        for side, hip, (x, y, z) in zip(("left", "right"), self.hips, feet, strict=True):
            try:
                for angle in solve((x, y - hip, z)):
                    angles.append(self._limited(len(angles), angle))
            except Unreachable as error:
                raise Unreachable(f"{side} foot: {error}") from None
        return tuple(angles)

    def fk(self, angles: Sequence[float]) -> Feet:
        """Return the soles' positions."""
        (lx, ly, lz), (rx, ry, rz) = self.leg.fk(angles[:5]), self.leg.fk(angles[5:])
        return (lx, ly + self.hips[0], lz), (rx, ry + self.hips[1], rz)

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
        points = np.array(
            [
                (0, 0, self.body.mass_height),
                *self.leg.chain(angles[:5]),
                *self.leg.chain(angles[5:]),
            ]
        )
        points[1:7, 1] += self.hips[0]
        points[7:, 1] += self.hips[1]
        return points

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

    def _limited(self, index: int, angle: float) -> float:
        low, high = self.limits[index]
        if not low - _ROUNDING <= angle <= high + _ROUNDING:
            raise Unreachable(
                f"{JOINTS[index]} would be at {angle:.3f} rad, outside its limits of "
                f"{low:g} to {high:g}"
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
