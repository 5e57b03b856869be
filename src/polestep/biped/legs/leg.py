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
    """Link lengths of one leg, top to bottom, in metres."""

    @property
    def length(self) -> float:
        """From the hip roll axis to the sole, when straight."""
        return self.hip_offset + self.thigh + self.shank + self.ankle_offset + self.sole

    def ik(self, sole_in_hip: Sequence[float]) -> LegAngles:
        """Return the angles that put a level sole there, or raise Unreachable."""
        x, y, z = sole_in_hip
        down = -z - self.sole
        height = hypot(y, down) - self.hip_offset - self.ankle_offset
        return self._bend(x, height if down > 0 else 0.0, atan2(y, down), sole_in_hip)

    def ik_tilted(self, sole_in_hip: Sequence[float], normal: Sequence[float]) -> LegAngles:
        """Like `ik`, for a sole whose upward normal is this unit vector.

        The ankle roll axis, which is `sole` along the normal, fixes the hip roll. Seen from the
        rolled leg, the normal is (sin φ cos a, −sin a, cos φ cos a), for the foot's pitch φ and the
        ankle roll a.
        """
        nx, ny, nz = normal
        x, y, z = (p + self.sole * n for p, n in zip(sole_in_hip, normal, strict=True))
        roll = atan2(y, -z)
        aside, up = cos(roll) * ny + sin(roll) * nz, cos(roll) * nz - sin(roll) * ny
        pitch, ankle_roll = atan2(nx, up), -atan2(aside, hypot(nx, up))
        ahead = x + self.ankle_offset * sin(pitch)
        height = hypot(y, z) - self.hip_offset - self.ankle_offset * cos(pitch)
        _, hip, knee, level, _ = self._bend(ahead, height if z < 0 else 0.0, roll, sole_in_hip)
        return roll, hip, knee, level + pitch, ankle_roll

    def ik_approximate(self, sole_in_hip: Sequence[float]) -> LegAngles:
        """Like `ik`, by the formula of hobby firmware, which rolls the leg as if it were straight.

        It is exact at y = 0, and about 10 mm off at the far corners of the bench motions.
        """
        x, y, z = sole_in_hip
        ratio = y / (self.length - self.sole)
        if not -1 <= ratio <= 1:
            raise Unreachable(self._explain(sole_in_hip, "is too far to the side"))
        height = -z - self.sole - self.hip_offset - self.ankle_offset
        return self._bend(x, height, asin(ratio), sole_in_hip)

    def fk(self, angles: Sequence[float]) -> Point:
        """Return the sole's position, for any five angles."""
        return self.chain(angles)[-1]

    def chain(self, angles: Sequence[float]) -> list[Point]:
        """Return the positions of the five joints, and then of the sole."""
        roll, hip, knee, ankle, ankle_roll = angles
        s, c = sin(roll), cos(roll)
        points = [(0.0, 0.0, 0.0)]
        x = down = 0.0  # in the plane of the leg, which the hip roll tilts
        foot = hip + knee + ankle
        links = (self.hip_offset, self.thigh, self.shank, self.ankle_offset)
        for length, pitch in zip(links, (0.0, hip, hip + knee, foot), strict=True):
            x, down = x - length * sin(pitch), down + length * cos(pitch)
            points.append((x, s * down, -c * down))
        along, aside = self.sole * cos(ankle_roll), self.sole * sin(ankle_roll)
        x, down = x - along * sin(foot), down + along * cos(foot)
        return [*points, (x, s * down + c * aside, s * aside - c * down)]

    def _bend(self, x: float, height: float, roll: float, target: Sequence[float]) -> LegAngles:
        """Solve thigh and shank, with the ankle pitch axis `height` below the hip's."""
        t, k = self.thigh, self.shank
        cosine = (x * x + height * height - t * t - k * k) / (2 * t * k)
        if not (height > 0 and -1 <= cosine <= 1):  # NaN comes this way too
            if not (height > 0 and cosine >= -1):
                raise Unreachable(self._explain(target, "is too close to the hip, or above it"))
            if cosine > 1 + _ROUNDING:
                excess = 1000 * (hypot(x, height) - t - k)
                raise Unreachable(self._explain(target, f"is {excess:.5g} mm out of reach"))
            cosine = 1.0
        knee = acos(cosine)
        hip = -atan2(x, height) - atan2(k * sin(knee), t + k * cosine)
        return roll, hip, knee, -hip - knee, -roll

    def _explain(self, target: Sequence[float], problem: str) -> str:
        if not all(map(isfinite, target)):
            problem = "is not finite"
        elif 0.3 < hypot(*target) / 1000 / self.length < 1.2:
            problem += "; positions are in metres, not millimetres"
        return f"({', '.join(f'{value:.4g}' for value in target)}) m from the hip {problem}"
