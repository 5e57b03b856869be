"""Read the pose in a ROS message.

This uses trimesh and not SciPy's `Rotation`, which raises on a quaternion of zeros. A marker
whose orientation was never filled in has one.
"""

from typing import Any

import numpy as np
import trimesh

from polestep.numerics.arrays import Array

_transforms: Any = trimesh.transformations


def pose_matrix(pose: Any) -> Array:
    """Return a geometry_msgs Pose as a 4 × 4 matrix. A quaternion of zeros is no rotation."""
    position = pose.position
    quaternion = pose.orientation
    matrix = _transforms.quaternion_matrix([quaternion.w, quaternion.x, quaternion.y, quaternion.z])
    matrix[:3, 3] = position.x, position.y, position.z
    return np.asarray(matrix)
