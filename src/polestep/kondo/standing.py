"""Whether the legs can stand, with their horns fitted as the calibration found them."""

import math
from dataclasses import dataclass, replace

from polestep.biped.joints import JOINTS, Joints
from polestep.biped.leg import Leg, Unreachable
from polestep.biped.settings import StandingSettings
from polestep.kondo.mounting import reach
from polestep.kondo.servo import listing
from polestep.kondo.settings import BridgeSettings
from polestep.settings import setting


@dataclass(frozen=True, kw_only=True)
class LegBridgeSettings(BridgeSettings):
    """`krs3301_bridge`. It knows the legs' size only to check that they can stand."""

    model: Leg = Leg()
    crouch: float = setting(
        StandingSettings.crouch, "How far the hips stand below full height", "m", low=0, high=0.5
    )


def within_reach(joints: Joints, mounted: Joints) -> Joints:
    """Return the joints, with their limits cut to what the mounted servos can reach."""
    cut = {}
    for name, joint in joints.by_name().items():
        low, high = reach(mounted.by_name()[name])
        cut[name] = replace(joint, limits=(max(low, joint.limits[0]), min(high, joint.limits[1])))
    return Joints(**cut)


def why_it_cannot_stand(settings: LegBridgeSettings, mounted: Joints) -> str:
    """Name the joints that cannot reach the standing pose as they are mounted, or return nothing.

    A pose outside the limits in `settings` is not the mounting's fault, and `biped_motion` says so.
    """
    try:
        pose = 2 * settings.model.ik((0.0, 0.0, settings.crouch - settings.model.length))
    except Unreachable:
        return ""
    short = []
    for name, angle in zip(JOINTS, pose, strict=True):
        allowed, (low, high) = (
            settings.joints.by_name()[name].limits,
            reach(mounted.by_name()[name]),
        )
        missing = max(low - angle, angle - high)
        if allowed[0] <= angle <= allowed[1] and missing > 0:
            short.append(f"{name} stops {math.ceil(math.degrees(missing))}° short")
    if not short:
        return ""
    return (
        f"This robot cannot stand: {listing(short)} of the standing pose. Refit the horn with its "
        "servo near the middle of its range, and run `polestep servo calibrate` for that joint. "
        "If the calibration file or the servo has limits of its own, widen those."
    )
