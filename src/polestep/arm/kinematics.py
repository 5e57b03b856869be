"""From the tip back to the joints."""

import math

from polestep.arm.model import Arm
from polestep.numerics.arrays import Pair, Vector, clip, wrap
from polestep.settings.errors import UserError


def reach(arm: Arm) -> Pair:
    """Return the least and the greatest distance of the tip from the shoulder."""
    return abs(arm.l1 - arm.l2), arm.l1 + arm.l2


def joint_angles(arm: Arm, tip: Pair, near: Vector) -> Pair:
    """Return the angles that put the tip at (x, z), with the elbow on the side it has in `near`."""
    x, z = tip
    distance, (least, most) = math.hypot(x, z), reach(arm)
    if not least - 1e-9 <= distance <= most + 1e-9:
        raise UserError(
            f"x = {x:.3g}, z = {z:.3g} is out of reach; choose a point {least:.3g} to {most:.3g} m "
            "from the shoulder"
        )
    cosine = (distance**2 - arm.l1**2 - arm.l2**2) / (2 * arm.l1 * arm.l2)
    elbow = math.acos(clip(cosine, -1.0, 1.0)) * (1 if wrap(near[1]) > 1e-3 else -1)
    shoulder = math.atan2(z, x) - math.atan2(
        arm.l2 * math.sin(elbow), arm.l1 + arm.l2 * math.cos(elbow)
    )
    return near[0] + wrap(shoulder - near[0]), near[1] + wrap(elbow - near[1])


def joint_rates(arm: Arm, q: Pair, velocity: Pair, acceleration: Pair) -> tuple[Pair, Pair]:
    """Return the joints' velocities and accelerations for the tip's. The elbow must be bent."""
    x1, z1 = arm.l1 * math.cos(q[0]), arm.l1 * math.sin(q[0])
    x2, z2 = arm.l2 * math.cos(q[0] + q[1]), arm.l2 * math.sin(q[0] + q[1])
    det = x1 * z2 - z1 * x2

    def link_rates(dx: float, dz: float) -> Pair:
        return (x2 * dx + z2 * dz) / det, -(x1 * dx + z1 * dz) / det

    w1, w2 = link_rates(*velocity)
    a1, a2 = link_rates(
        acceleration[0] + x1 * w1 * w1 + x2 * w2 * w2, acceleration[1] + z1 * w1 * w1 + z2 * w2 * w2
    )
    return (w1, w2 - w1), (a1, a2 - a1)
