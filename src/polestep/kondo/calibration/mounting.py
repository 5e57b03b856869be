"""Convert between a joint's angle in rad and its servo's position in counts.

count = zero + direction × angle × COUNTS_PER_RAD
"""

import math
from collections.abc import Mapping

from polestep.kondo.joints import WHOLE_RANGE, Joint
from polestep.kondo.wire.frames import COUNTS_PER_RAD, HIGHEST, LOWEST
from polestep.settings.errors import UserError


def to_count(joint: Joint, angle: float) -> float:
    """Return the count for an angle, neither rounded nor limited."""
    return joint.zero + joint.direction * angle * COUNTS_PER_RAD


def to_angle(joint: Joint, count: float) -> float:
    """Return the angle for a count."""
    return joint.direction * (count - joint.zero) / COUNTS_PER_RAD


def count_limits(joint: Joint) -> tuple[int, int]:
    """Return the lowest and highest count within both the joint's limits and the servo's range."""
    low, high = sorted(to_count(joint, angle) for angle in joint.limits)
    return max(LOWEST, math.ceil(low)), min(HIGHEST, math.floor(high))


def check_reach(joints: Mapping[str, Joint]) -> None:
    """Raise UserError if a servo can reach no angle within its joint's limits."""
    for name, joint in joints.items():
        low, high = count_limits(joint)
        if low > high:
            raise UserError(
                f"With its zero at {joint.zero}, the limits of {name} lie outside its servo's "
                "range. Refit the horn and calibrate it again, or correct the limits."
            )


def lost_travel(name: str, joint: Joint) -> str:
    """Return a warning if the servo's range ends before the joint's limits do, or else ""."""
    low, high = sorted(to_angle(joint, count) for count in (LOWEST, HIGHEST))
    lowest, highest = joint.limits
    short_below = low - lowest if lowest > -WHOLE_RANGE else 0.0
    short_above = highest - high if highest < WHOLE_RANGE else 0.0
    lost = max(short_below, short_above)
    is_short_at_both_ends = short_below > 0 and short_above > 0  # then refitting does not help
    if lost <= 0 or is_short_at_both_ends:
        return ""
    return (
        f"{name} stops {math.degrees(lost):.0f}° short of its limit, at the end of its servo's "
        "range. To regain that, refit the horn and calibrate the joint again."
    )


def reach(joint: Joint, travel: tuple[int, int] = (LOWEST, HIGHEST)) -> tuple[float, float]:
    """Return the lowest and highest angle within both the joint's limits and a span of counts."""
    low, high = sorted(to_angle(joint, count) for count in travel)
    return max(low, joint.limits[0]), min(high, joint.limits[1])
