"""Inverse kinematics: from the tip's motion back to the joints'. `Arm.tip` goes the other way."""

import math

from polestep.arm.model import Arm
from polestep.numerics.arrays import Pair, Vector, clip, wrap
from polestep.settings.errors import UserError

REACH_ROUNDING = 1e-9  # m by which a point may be out of reach
_STRAIGHT = 1e-3  # rad; an elbow that is this near to straight bends to the negative side


def reach(arm: Arm) -> Pair:
    """Return the least and the greatest distance (m) of the tip from the shoulder."""
    return abs(arm.l1 - arm.l2), arm.l1 + arm.l2


def joint_angles(arm: Arm, tip: Pair, near: Vector) -> Pair:
    """Return the angles (q1, q2) in rad that put the tip at a point. By the law of cosines:

        cos q2 = (x² + z² − l1² − l2²) / (2 l1 l2)
        q1 = atan2(z, x) − atan2(l2 sin q2, l1 + l2 cos q2)

    Args:
        arm: Gives the lengths.
        tip: (x, z) from the shoulder, in m.
        near: Two angles in rad, such as the present ones. The answer has its elbow bent to the same
            side, and each of its angles is within half a turn of these.

    Raises:
        UserError: The point is out of reach.
    """
    x, z = tip
    distance = math.hypot(x, z)
    least, most = reach(arm)
    if not least - REACH_ROUNDING <= distance <= most + REACH_ROUNDING:
        raise UserError(
            f"x = {x:.3g}, z = {z:.3g} is out of reach; choose a point {least:.3g} to {most:.3g} m "
            "from the shoulder"
        )

    cos_q2 = (distance**2 - arm.l1**2 - arm.l2**2) / (2 * arm.l1 * arm.l2)
    side = 1 if wrap(near[1]) > _STRAIGHT else -1
    q2 = side * math.acos(clip(cos_q2, -1.0, 1.0))
    tip_from_upper_link = math.atan2(arm.l2 * math.sin(q2), arm.l1 + arm.l2 * math.cos(q2))
    q1 = math.atan2(z, x) - tip_from_upper_link
    return near[0] + wrap(q1 - near[0]), near[1] + wrap(q2 - near[1])


def joint_rates(arm: Arm, q: Pair, velocity: Pair, acceleration: Pair) -> tuple[Pair, Pair]:
    """Return the joints' velocities (rad/s) and accelerations (rad/s²) for a motion of the tip.

    The links are the vectors (x1, z1) and (x2, z2), and the tip p is their sum. With the Jacobian
    J = [[−z1, −z2], [x1, x2]] for the absolute angles θ:

        ṗ = J θ̇
        p̈ = J θ̈ − θ̇1² (x1, z1) − θ̇2² (x2, z2)

    Args:
        arm: Gives the lengths.
        q: The angles (q1, q2) in rad. The elbow must be bent, or J has no inverse.
        velocity: The tip's (ẋ, ż) in m/s.
        acceleration: The tip's (ẍ, z̈) in m/s².
    """
    x1 = arm.l1 * math.cos(q[0])
    z1 = arm.l1 * math.sin(q[0])
    x2 = arm.l2 * math.cos(q[0] + q[1])
    z2 = arm.l2 * math.sin(q[0] + q[1])
    determinant = x1 * z2 - z1 * x2

    def times_inverse_jacobian(x: float, z: float) -> Pair:
        return (x2 * x + z2 * z) / determinant, -(x1 * x + z1 * z) / determinant

    omega1, omega2 = times_inverse_jacobian(*velocity)
    alpha1, alpha2 = times_inverse_jacobian(
        acceleration[0] + x1 * omega1 * omega1 + x2 * omega2 * omega2,
        acceleration[1] + z1 * omega1 * omega1 + z2 * omega2 * omega2,
    )
    return (omega1, omega2 - omega1), (alpha1, alpha2 - alpha1)  # since q2 = θ2 − θ1
