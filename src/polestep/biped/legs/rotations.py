"""Rotations in space, as 3 × 3 matrices. Pitch is positive nose down, as ROS has it (REP-103)."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.numerics.arrays import Array, Vector, clip

Point = tuple[float, float, float]


def from_angles(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Array:
    """Return Rz(yaw) Ry(pitch) Rx(roll), which is what `rpy` means in a URDF."""
    sr, sp, sy = math.sin(roll), math.sin(pitch), math.sin(yaw)
    cr, cp, cy = math.cos(roll), math.cos(pitch), math.cos(yaw)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def to_angles(rotation: Array) -> Point:
    """Return the roll, pitch and yaw that make up a rotation."""
    (xx, _, _), (yx, _, _), up = rotation.tolist()
    return (*lean_of(up), math.atan2(yx, xx))


def lean_of(up: Vector) -> tuple[float, float]:
    """Return the roll and pitch of a body, from the way up in its own axes."""
    x, y, z = up
    return math.atan2(y, z), math.atan2(-x, math.hypot(y, z))


def tilt_of(up: Vector) -> float:
    """Return how far a body is from upright, in rad, from the way up in its own axes."""
    x, y, z = up
    return math.atan2(math.hypot(x, y), z)


def from_vector(turn: Array) -> Array:
    """Return the rotation about a vector, by as many rad as it is long (Rodrigues' formula)."""
    x, y, z = turn.tolist()
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return from_quaternion((x * scale, y * scale, z * scale, math.cos(angle / 2)))


def small_turn(before: Array, after: Array) -> Array:
    """Return the vector of the small turn between two rotations, in the body's own axes."""
    turn = before.T @ after
    return np.asarray((turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2)


def from_quaternion(quaternion: Sequence[float]) -> Array:
    """Return the rotation of a unit quaternion (x, y, z, w)."""
    x, y, z, w = quaternion
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def to_quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """Return the unit quaternion (x, y, z, w) of three angles."""
    halves = (roll / 2, pitch / 2, yaw / 2)
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return (
        cy * cp * sr - sy * sp * cr,
        cy * sp * cr + sy * cp * sr,
        sy * cp * cr - cy * sp * sr,
        cy * cp * cr + sy * sp * sr,
    )


def angle_between(a: Array, b: Array) -> float:
    """Return the angle between two vectors, neither of which is zero."""
    return math.acos(clip(float(a @ b) / math.sqrt((a @ a) * (b @ b)), -1.0, 1.0))


def turned(x: float, y: float, angle: float) -> tuple[float, float]:
    """Return a point of the floor, turned anticlockwise about the origin."""
    s, c = math.sin(angle), math.cos(angle)
    return c * x - s * y, s * x + c * y
