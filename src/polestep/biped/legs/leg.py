"""One leg of five servos: hip roll, hip pitch, knee, ankle pitch and ankle roll.

Positions are in the hip frame, on the hip roll axis: x forward, y left, z up. Roll axes are +x and
pitch axes +y. All angles are 0 with the leg straight down, and the knee bends like a person's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import acos, asin, atan2, cos, hypot, isfinite, sin

from polestep.biped.legs.rotations import Point
from polestep.kondo.default_robot import LegLengths
from polestep.settings.errors import UserError

LegAngles = tuple[float, float, float, float, float]

_ROUNDING = 1e-9  # in the knee's cosine; a straight leg is a valid target


class Unreachable(UserError):
    """No pose of the leg puts a level sole at the target."""


@dataclass(frozen=True, kw_only=True)
class Leg(LegLengths):
    """The kinematics of one leg. Its link lengths, in m, are the fields of `LegLengths`."""

    @property
    def length(self) -> float:
        """From the hip roll axis to the sole when the leg is straight, in m."""
        return self.hip_offset + self.thigh + self.shank + self.ankle_offset + self.sole

    def ik(self, sole_in_hip: Sequence[float]) -> LegAngles:
        """Return the five angles, in rad, that put a level sole at (x, y, z), in m.

        The hip roll turns the leg's plane through the ankle roll axis, which is `sole` above the
        target. In that plane, the thigh and the shank are a two-link arm. The ankle then undoes
        the leg's roll and pitch.

        Raises:
            Unreachable: No pose of the leg does so.
        """
        x, y, z = sole_in_hip
        down = -z - self.sole
        roll = atan2(y, down)
        height = hypot(y, down) - self.hip_offset - self.ankle_offset if down > 0 else 0.0
        hip, knee = self._hip_and_knee(x, height, sole_in_hip)
        return roll, hip, knee, -hip - knee, -roll

    def ik_tilted(self, sole_in_hip: Sequence[float], normal: Sequence[float]) -> LegAngles:
        """Like `ik`, for a sole whose upward normal is this unit vector.

        The ankle roll axis, which is `sole` along the normal, fixes the hip roll. Seen from the
        rolled leg, the normal is (sin φ cos a, −sin a, cos φ cos a), for the foot's pitch φ and the
        ankle roll a.
        """
        normal_x, normal_y, normal_z = normal
        sole_x, sole_y, sole_z = sole_in_hip
        x = sole_x + self.sole * normal_x  # of the ankle roll axis
        y = sole_y + self.sole * normal_y
        z = sole_z + self.sole * normal_z
        roll = atan2(y, -z)

        normal_aside = cos(roll) * normal_y + sin(roll) * normal_z
        normal_up = cos(roll) * normal_z - sin(roll) * normal_y
        foot_pitch = atan2(normal_x, normal_up)
        ankle_roll = -atan2(normal_aside, hypot(normal_x, normal_up))

        ahead = x + self.ankle_offset * sin(foot_pitch)
        height = 0.0
        if z < 0:
            height = hypot(y, z) - self.hip_offset - self.ankle_offset * cos(foot_pitch)
        hip, knee = self._hip_and_knee(ahead, height, sole_in_hip)
        return roll, hip, knee, -hip - knee + foot_pitch, ankle_roll

    def ik_approximate(self, sole_in_hip: Sequence[float]) -> LegAngles:
        """Like `ik`, by the formula of hobby firmware, which rolls the leg as if it were straight.

        It is exact at y = 0, and about 10 mm off at the far corners of the bench motions.
        """
        x, y, z = sole_in_hip
        sin_roll = y / (self.length - self.sole)
        if not -1 <= sin_roll <= 1:
            raise Unreachable(self._explain(sole_in_hip, "is too far to the side"))
        roll = asin(sin_roll)
        height = -z - self.sole - self.hip_offset - self.ankle_offset
        hip, knee = self._hip_and_knee(x, height, sole_in_hip)
        return roll, hip, knee, -hip - knee, -roll

    def fk(self, angles: Sequence[float]) -> Point:
        """Return the sole's position in m, for any five angles in rad."""
        return self.chain(angles)[-1]

    def chain(self, angles: Sequence[float]) -> list[Point]:
        """Return the positions of the five joints and then of the sole, in m."""
        roll, hip, knee, ankle, ankle_roll = angles
        sin_roll = sin(roll)
        cos_roll = cos(roll)
        foot_pitch = hip + knee + ankle
        links = (  # the length and the pitch of each
            (self.hip_offset, 0.0),
            (self.thigh, hip),
            (self.shank, hip + knee),
            (self.ankle_offset, foot_pitch),
        )
        # x and `down` are in the plane of the leg, which the hip roll tilts.
        x = 0.0
        down = 0.0
        points = [(0.0, 0.0, 0.0)]
        for length, pitch in links:
            x -= length * sin(pitch)
            down += length * cos(pitch)
            points.append((x, sin_roll * down, -cos_roll * down))

        # The ankle roll turns the last link out of that plane.
        along = self.sole * cos(ankle_roll)
        aside = self.sole * sin(ankle_roll)
        x -= along * sin(foot_pitch)
        down += along * cos(foot_pitch)
        points.append((x, sin_roll * down + cos_roll * aside, sin_roll * aside - cos_roll * down))
        return points

    def _hip_and_knee(
        self, x: float, height: float, target: Sequence[float]
    ) -> tuple[float, float]:
        """Return the angles that put the ankle pitch axis x ahead of the hip's, and `height` below.

        By the law of cosines, cos(knee) = (x² + height² − thigh² − shank²) / (2 thigh shank).
        `target` is only for the error's message.
        """
        thigh = self.thigh
        shank = self.shank
        cos_knee = (x * x + height * height - thigh * thigh - shank * shank) / (2 * thigh * shank)
        if not (height > 0 and cos_knee >= -1):  # NaN comes this way too
            raise Unreachable(self._explain(target, "is too close to the hip, or above it"))
        if cos_knee > 1:
            if cos_knee > 1 + _ROUNDING:
                excess = 1000 * (hypot(x, height) - thigh - shank)
                raise Unreachable(self._explain(target, f"is {excess:.5g} mm out of reach"))
            cos_knee = 1.0
        knee = acos(cos_knee)
        hip = -atan2(x, height) - atan2(shank * sin(knee), thigh + shank * cos_knee)
        return hip, knee

    def _explain(self, target: Sequence[float], problem: str) -> str:
        if not all(map(isfinite, target)):
            problem = "is not finite"
        elif 0.3 < hypot(*target) / 1000 / self.length < 1.2:  # in mm, it would fit the leg
            problem += "; positions are in metres, not millimetres"
        numbers = ", ".join(f"{value:.4g}" for value in target)
        return f"({numbers}) m from the hip {problem}"
