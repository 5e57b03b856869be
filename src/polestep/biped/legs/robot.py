"""Both legs on their body: inverse kinematics within the joint limits, and where the mass is.

Positions are in `base_link`, midway between the hip roll axes. Angles are in the order of
`joints`, and two feet are left, then right.
"""

from collections.abc import Sequence
from math import cos, sin
from typing import NamedTuple

import numpy as np

from polestep.biped.legs.joints import JOINTS, LEG_JOINTS, hip_yaws, join_legs, split_legs
from polestep.biped.legs.leg import LegAngles, Unreachable
from polestep.biped.legs.rotations import Point, from_angles, turned
from polestep.biped.settings import RobotSettings
from polestep.numerics.arrays import Array, clip
from polestep.settings.errors import UserError


class Sole(NamedTuple):
    """The pose of a sole. Its yaw counts only for legs with hip yaw."""

    x: float
    y: float
    z: float
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0


Feet = tuple[Sole, Sole]
Angles = tuple[float, ...]

GRAVITY = 9.81
# The virtual joints that lead from `odom` to `base_link`, in order.
BASE_JOINTS = ("base_x", "base_y", "base_z", "base_yaw", "base_pitch", "base_roll")

HIP_YAW_HEIGHT = 0.035  # m from the hip roll axis up to the hip yaw servo, as in the URDF

_SIDES = ("left", "right")
_ROUNDING = 1e-6  # rad; a target on a limit is within it
_HALVINGS = 6


class Robot:
    """The geometry and the masses that the settings describe."""

    def __init__(self, settings: RobotSettings) -> None:
        self.leg, self.body = settings.model, settings.body
        self.joints, self.has_hip_yaw = settings.leg_joints, settings.has_hip_yaw
        self.hips = (self.body.hip_width / 2, -self.body.hip_width / 2)
        self.limits = {name: settings.joints[name].limits for name in self.joints}
        self._legs = [[name for name in self.joints if name[0] == side[0]] for side in _SIDES]
        one_leg = [settings.servo.mass] * len(LEG_JOINTS) + [self.body.sole_mass]
        yaw_servos = [settings.servo.mass] * (len(self.joints) - len(JOINTS))
        self.masses = np.array([self.body.mass, *one_leg, *one_leg, *yaw_servos])

    def ik(self, feet: Sequence[Sequence[float]], *, approximate: bool = False) -> Angles:
        """Return the joints' angles, or raise Unreachable with the foot and the reason.

        A foot is a Sole, or only its position.
        """
        left, right = (self._leg_ik(side, Sole(*feet[side]), approximate) for side in (0, 1))
        five = len(LEG_JOINTS)
        return (*join_legs(left[:five], right[:five]), *left[five:], *right[five:])

    def within_reach(self, feet: Feet, fallback: Feet) -> Feet:
        """Return the feet, each moved towards its fallback as far as needed to be reachable."""
        left, right = (self._within_reach(side, feet[side], fallback[side]) for side in (0, 1))
        return left, right

    def fk(self, angles: Sequence[float]) -> Feet:
        """Return the soles' positions, and their hips' yaws. See `sole_rotations` for the rest."""
        left, right = (
            Sole(*chain[-1], yaw=yaw)
            for chain, yaw in zip(self._chains(angles), hip_yaws(angles), strict=True)
        )
        return left, right

    def sole_rotations(self, angles: Sequence[float]) -> list[Array]:
        """Return the matrices that take each sole's axes to those of `base_link`."""
        return [
            from_angles(leg.hip_roll, 0.0, yaw)
            @ from_angles(leg.ankle_roll, leg.hip_pitch + leg.knee + leg.ankle_pitch)
            for leg, yaw in zip(split_legs(angles), hip_yaws(angles), strict=True)
        ]

    def nearest_level_pose(self, angles: Sequence[float]) -> Angles:
        """Return the angles cut to their limits, with the ankles turned so the soles are level."""
        named = zip(self.joints, angles, strict=True)
        within_limits = [clip(angle, *self.limits[name]) for name, angle in named]
        left, right = (
            leg._replace(ankle_pitch=-leg.hip_pitch - leg.knee, ankle_roll=-leg.hip_roll)
            for leg in split_legs(within_limits)
        )
        return (*join_legs(left, right), *within_limits[len(JOINTS) :])

    def standing(self, crouch: float) -> Feet:
        """Return the soles right below the hips, or raise UserError if the legs cannot do that."""
        z = crouch - self.leg.length
        feet = Sole(0.0, self.hips[0], z), Sole(0.0, self.hips[1], z)
        try:
            self.ik(feet)
        except Unreachable as error:
            raise UserError(
                f"cannot stand with a crouch of {crouch:g} m: {error}. Change crouch or the limits"
            ) from None
        return feet

    def mass_points(self, angles: Sequence[float]) -> Array:
        """Return where each of `masses` is: the body, each leg's servos and sole, any hip yaws."""
        left, right = self._chains(angles)
        yaw_servos = [(0.0, hip, HIP_YAW_HEIGHT) for hip in self.hips if self.has_hip_yaw]
        body = (*self.body.mass_offset, self.body.mass_height)
        return np.array([body, *left, *right, *yaw_servos])

    def centre_of_mass(self, angles: Sequence[float]) -> Array:
        """Return the whole robot's centre of mass."""
        return np.asarray(self.masses @ self.mass_points(angles) / self.masses.sum())

    def support_polygon(self, soles: Sequence[Sequence[float]]) -> list[tuple[float, float]]:
        """Return the outline around one or two soles on the floor, anticlockwise."""
        dx, dy = self.body.sole_length / 2, self.body.sole_width / 2
        corners = set()
        for sole in (Sole(*values) for values in soles):
            offsets = (turned(x, y, sole.yaw) for x in (-dx, dx) for y in (-dy, dy))
            corners |= {(sole.x + x, sole.y + y) for x, y in offsets}
        in_order = sorted(corners)
        return _half_hull(in_order) + _half_hull(in_order[::-1])

    def _chains(self, angles: Sequence[float]) -> list[list[Point]]:
        """Return the positions of each leg's five joints and sole."""
        chains = []
        for hip, leg, yaw in zip(self.hips, split_legs(angles), hip_yaws(angles), strict=True):
            s, c = sin(yaw), cos(yaw)
            chains.append(
                [(c * x - s * y, s * x + c * y + hip, z) for x, y, z in self.leg.chain(leg)]
            )
        return chains

    def _leg_ik(self, side: int, sole: Sole, approximate: bool = False) -> list[float]:
        """Return a leg's five angles, and then its hip's yaw if it has that joint."""
        yaw = sole.yaw if self.has_hip_yaw else 0.0
        in_hip = (*turned(sole.x, sole.y - self.hips[side], -yaw), sole.z)
        try:
            angles = (*self._solve(in_hip, sole.roll, sole.pitch, approximate), yaw)
            return list(map(self._limited, self._legs[side], angles))
        except Unreachable as error:
            raise Unreachable(f"{_SIDES[side]} foot: {error}") from None

    def _solve(self, in_hip: Point, roll: float, pitch: float, approximate: bool) -> LegAngles:
        if approximate:  # that formula knows only level soles, so the ankle alone tilts them
            hip_roll, hip, knee, ankle, ankle_roll = self.leg.ik_approximate(in_hip)
            return hip_roll, hip, knee, ankle + pitch, ankle_roll + roll
        if not (roll or pitch):
            return self.leg.ik(in_hip)
        normal = (sin(pitch) * cos(roll), -sin(roll), cos(pitch) * cos(roll))
        return self.leg.ik_tilted(in_hip, normal)

    def _within_reach(self, side: int, sole: Sole, fallback: Sole) -> Sole:
        def is_reachable(candidate: Sole) -> bool:
            try:
                return bool(self._leg_ik(side, candidate))
            except Unreachable:
                return False

        if is_reachable(sole):
            return sole
        for _ in range(_HALVINGS):
            middle = Sole(*((a + b) / 2 for a, b in zip(sole, fallback, strict=True)))
            sole, fallback = (sole, middle) if is_reachable(middle) else (middle, fallback)
        return fallback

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
