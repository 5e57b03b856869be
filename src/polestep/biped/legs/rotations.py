"""Rotations in space, as 3 × 3 matrices. Pitch is positive nose down, as ROS has it (REP-103).

Angles are in rad. These functions run for each reading of the IMU and each measurement of the
joints. On one rotation at a time, SciPy's `Rotation` takes 6 to 100 times as long, so they are
written out here. A test compares the two.
"""

import math
from collections.abc import Sequence

import numpy as np

from polestep.numerics.arrays import Array, Vector, clip

Point = tuple[float, float, float]


def from_angles(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Array:
    """Return Rz(yaw) Ry(pitch) Rx(roll), which is what `rpy` means in a URDF."""
    sr, cr = math.sin(roll), math.cos(roll)
    sp, cp = math.sin(pitch), math.cos(pitch)
    sy, cy = math.sin(yaw), math.cos(yaw)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def to_angles(rotation: Array) -> Point:
    """Return the roll, pitch and yaw that make up a rotation."""
    x_row, y_row, up = rotation.tolist()
    roll, pitch = lean_of(up)
    return roll, pitch, math.atan2(y_row[0], x_row[0])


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
    skew = ((turn - turn.T) / 2).tolist()
    return np.array([skew[2][1], skew[0][2], skew[1][0]])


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
    sr, cr = math.sin(roll / 2), math.cos(roll / 2)
    sp, cp = math.sin(pitch / 2), math.cos(pitch / 2)
    sy, cy = math.sin(yaw / 2), math.cos(yaw / 2)
    return (
        cy * cp * sr - sy * sp * cr,
        cy * sp * cr + sy * cp * sr,
        sy * cp * cr - cy * sp * sr,
        cy * cp * cr + sy * sp * sr,
    )


def angle_between(a: Array, b: Array) -> float:
    """Return the angle between two vectors, neither of which is zero."""
    cosine = float(a @ b) / math.sqrt((a @ a) * (b @ b))
    return math.acos(clip(cosine, -1.0, 1.0))


def yaw_of(rotation: Array) -> float:
    """Return the heading of a rotation's x axis, seen from above."""
    return math.atan2(rotation[1, 0], rotation[0, 0])


def turned(x: float, y: float, angle: float) -> tuple[float, float]:
    """Return a point of the floor, turned anticlockwise about the origin."""
    s, c = math.sin(angle), math.cos(angle)
    return c * x - s * y, s * x + c * y
