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
    """The pose of a sole, in m and rad. Its yaw counts only for legs with hip yaw."""

    x: float
    y: float
    z: float
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def position(self) -> Point:
        """Its x, y and z."""
        return self.x, self.y, self.z


Feet = tuple[Sole, Sole]
Angles = tuple[float, ...]

LEFT = 0  # the index of each side, in Feet and in any other pair
RIGHT = 1
GRAVITY = 9.81  # m/s²
# The virtual joints that lead from `odom` to `base_link`, in order.
BASE_JOINTS = ("base_x", "base_y", "base_z", "base_yaw", "base_pitch", "base_roll")

HIP_YAW_HEIGHT = 0.035  # m from the hip roll axis up to the hip yaw servo, as in the URDF

_SIDE_NAMES = ("left", "right")
_ROUNDING = 1e-6  # rad; a target on a limit is within it
_HALVINGS = 6  # in the search for the edge of a leg's reach


class Robot:
    """The geometry and the masses that the settings describe.

    Attributes:
        joints: The names of the legs' joints, in the order of a list of angles.
        hips: The y of the left hip and of the right, in m.
        limits: Each joint's lowest and highest angle, in rad.
        masses: In kg, those of the body, of each leg's servos and sole, and of any hip yaw servos.
    """

    def __init__(self, settings: RobotSettings) -> None:
        self.leg = settings.model
        self.body = settings.body
        self.joints = settings.leg_joints
        self.has_hip_yaw = settings.has_hip_yaw
        self.hips = (self.body.hip_width / 2, -self.body.hip_width / 2)
        self.limits = {name: settings.joints[name].limits for name in self.joints}
        one_leg = [settings.servo.mass] * len(LEG_JOINTS) + [self.body.sole_mass]
        yaw_servos = [settings.servo.mass] * (len(self.joints) - len(JOINTS))
        self.masses = np.array([self.body.mass, *one_leg, *one_leg, *yaw_servos])
        self._joints_by_side = (
            [name for name in self.joints if name.startswith("l_")],
            [name for name in self.joints if name.startswith("r_")],
        )

    def ik(self, feet: Sequence[Sequence[float]], *, approximate: bool = False) -> Angles:
        """Return the joints' angles in rad, or raise Unreachable with the foot and the reason.

        Args:
            feet: The left and the right sole. Each is a Sole, or only its position.
            approximate: Whether to use `Leg.ik_approximate`.
        """
        left = self._leg_ik(LEFT, Sole(*feet[LEFT]), approximate)
        right = self._leg_ik(RIGHT, Sole(*feet[RIGHT]), approximate)
        if not self.has_hip_yaw:
            return join_legs(left, right)
        left_yaw = left.pop()
        right_yaw = right.pop()
        return (*join_legs(left, right), left_yaw, right_yaw)

    def within_reach(self, feet: Feet, fallback: Feet) -> Feet:
        """Return the feet, each moved towards its fallback as far as needed to be reachable."""
        left = self._within_reach(LEFT, feet[LEFT], fallback[LEFT])
        right = self._within_reach(RIGHT, feet[RIGHT], fallback[RIGHT])
        return left, right

    def fk(self, angles: Sequence[float]) -> Feet:
        """Return the soles' positions, and their hips' yaws. See `sole_rotations` for the rest."""
        left_chain, right_chain = self._chains(angles)
        left_yaw, right_yaw = hip_yaws(angles)
        return Sole(*left_chain[-1], yaw=left_yaw), Sole(*right_chain[-1], yaw=right_yaw)

    def sole_rotations(self, angles: Sequence[float]) -> list[Array]:
        """Return the 3 × 3 matrices that take each sole's axes to those of `base_link`."""
        rotations = []
        for leg, yaw in zip(split_legs(angles), hip_yaws(angles), strict=True):
            hip = from_angles(roll=leg.hip_roll, yaw=yaw)
            foot_pitch = leg.hip_pitch + leg.knee + leg.ankle_pitch
            rotations.append(hip @ from_angles(roll=leg.ankle_roll, pitch=foot_pitch))
        return rotations

    def nearest_level_pose(self, angles: Sequence[float]) -> Angles:
        """Return the angles cut to their limits, with the ankles turned so the soles are level."""
        named = zip(self.joints, angles, strict=True)
        within_limits = [clip(angle, *self.limits[name]) for name, angle in named]
        left, right = (
            leg._replace(ankle_pitch=-leg.hip_pitch - leg.knee, ankle_roll=-leg.hip_roll)
            for leg in split_legs(within_limits)
        )
        yaws = within_limits[len(JOINTS) :]
        return (*join_legs(left, right), *yaws)

    def standing(self, crouch: float) -> Feet:
        """Return the soles right below hips that are lowered by `crouch` m, or raise UserError."""
        z = crouch - self.leg.length
        feet = Sole(0.0, self.hips[LEFT], z), Sole(0.0, self.hips[RIGHT], z)
        try:
            self.ik(feet)
        except Unreachable as error:
            raise UserError(
                f"cannot stand with a crouch of {crouch:g} m: {error}. Change crouch or the limits"
            ) from None
        return feet

    def mass_points(self, angles: Sequence[float]) -> Array:
        """Return where each of `masses` is, in m, with shape (masses, 3)."""
        left, right = self._chains(angles)
        points = [(*self.body.mass_offset, self.body.mass_height), *left, *right]
        if self.has_hip_yaw:
            points += [(0.0, hip, HIP_YAW_HEIGHT) for hip in self.hips]
        return np.array(points)

    def centre_of_mass(self, angles: Sequence[float]) -> Array:
        """Return the whole robot's centre of mass, in m, with shape (3,)."""
        return np.asarray(self.masses @ self.mass_points(angles) / self.masses.sum())

    def _chains(self, angles: Sequence[float]) -> list[list[Point]]:
        """Return the positions of each leg's five joints and sole."""
        chains = []
        for hip, leg, yaw in zip(self.hips, split_legs(angles), hip_yaws(angles), strict=True):
            s = sin(yaw)
            c = cos(yaw)
            in_hip = self.leg.chain(leg)
            chains.append([(c * x - s * y, s * x + c * y + hip, z) for x, y, z in in_hip])
        return chains

    def _leg_ik(self, side: int, sole: Sole, approximate: bool = False) -> list[float]:
        """Return a leg's five angles, and then its hip's yaw if it has that joint."""
        yaw = sole.yaw if self.has_hip_yaw else 0.0
        x, y = turned(sole.x, sole.y - self.hips[side], -yaw)
        try:
            angles = list(self._solve((x, y, sole.z), sole.roll, sole.pitch, approximate))
            if self.has_hip_yaw:
                angles.append(yaw)
            return list(map(self._limited, self._joints_by_side[side], angles))
        except Unreachable as error:
            raise Unreachable(f"{_SIDE_NAMES[side]} foot: {error}") from None

    def _solve(self, in_hip: Point, roll: float, pitch: float, approximate: bool) -> LegAngles:
        if approximate:  # that formula knows only level soles, so the ankle alone tilts them
            hip_roll, hip, knee, ankle, ankle_roll = self.leg.ik_approximate(in_hip)
            return hip_roll, hip, knee, ankle + pitch, ankle_roll + roll
        if roll == 0 and pitch == 0:
            return self.leg.ik(in_hip)
        normal = (sin(pitch) * cos(roll), -sin(roll), cos(pitch) * cos(roll))
        return self.leg.ik_tilted(in_hip, normal)

    def _is_reachable(self, side: int, sole: Sole) -> bool:
        try:
            self._leg_ik(side, sole)
        except Unreachable:
            return False
        return True

    def _within_reach(self, side: int, sole: Sole, fallback: Sole) -> Sole:
        """Search by bisection for the reachable pose between the two that is nearest to `sole`."""
        if self._is_reachable(side, sole):
            return sole
        too_far = sole
        reachable = fallback
        for _ in range(_HALVINGS):
            middle = Sole(*((a + b) / 2 for a, b in zip(too_far, reachable, strict=True)))
            if self._is_reachable(side, middle):
                reachable = middle
            else:
                too_far = middle
        return reachable

    def _limited(self, name: str, angle: float) -> float:
        """Return an angle within its joint's limits, or raise Unreachable."""
        low, high = self.limits[name]
        if low <= angle <= high:
            return angle
        if not low - _ROUNDING <= angle <= high + _ROUNDING:
            raise Unreachable(
                f"{name} would be at {angle:.3f} rad, outside its limits of {low:g} to {high:g}"
            )
        return clip(angle, low, high)
