"""Test whether sampled accelerations follow from some kinetic and potential energy.

Those of any mechanism with one or two joints do, whatever its sizes, zeros and signs:

    M q̈ + Ṁ q̇ − ∇(q̇ᵀ M q̇) / 2 + ∇U = B u

where the entries of M, and U, are sums of a few sines and cosines, and B is constant. The equation
is linear in the factors of those sums, so a singular value shows whether any factors satisfy it.
"""

import itertools

import numpy as np

from polestep.numerics.arrays import Array

MOST_JOINTS = 2
_WAVES = {1: [(1,), (2,)], 2: [(1, 0), (0, 1), (1, 1), (1, -1), (2, 0), (0, 2)]}  # k of sin(k·q)
_TOLERANCE = 1e-4


def is_lagrangian(
    q: Array, v: Array, u: Array, at_rest: Array, by_velocity: Array, by_effort: Array
) -> bool:
    """Take arrays with a column for each pose, and the parts of the accelerations as in Samples."""
    joints, poses = q.shape
    nothing = np.zeros_like(q)
    shapes = [(np.ones(poses), nothing)]  # each function of q, with its gradient
    for wave in np.array(_WAVES[joints]):
        angle = wave @ q
        shapes.append((np.sin(angle), np.outer(wave, np.cos(angle))))
        shapes.append((np.cos(angle), np.outer(wave, -np.sin(angle))))

    # Each unknown factor adds a term at rest, one to what the velocities add, and one for effort.
    terms = []
    for i, j in itertools.combinations_with_replacement(range(joints), 2):
        entry = np.zeros((joints, joints))
        entry[i, j] = entry[j, i] = 1
        for value, gradient in shapes:
            rate = np.sum(gradient * v, axis=0)
            coriolis = rate * (entry @ v) - gradient * np.sum(v * (entry @ v), axis=0) / 2
            inertial = [value * (entry @ part) for part in (at_rest, by_velocity, by_effort)]
            terms.append([inertial[0], inertial[1] + coriolis, inertial[2]])
    for _, gradient in shapes:
        terms.append([gradient, nothing, nothing])
    for joint, direction in enumerate(np.eye(joints)):
        terms.append([np.outer(direction, np.ones(poses)), nothing, nothing])  # a steady effort
        terms.append([np.outer(direction, q[joint]), nothing, nothing])  # a spring
        terms += [[nothing, nothing, np.outer(direction, effort)] for effort in u]

    table = np.reshape(terms, (len(terms), -1))
    sizes = np.linalg.norm(table, axis=1, keepdims=True)
    table = (table / sizes.clip(min=1e-300))[sizes[:, 0] > 0]
    return bool(np.linalg.svd(table, compute_uv=False)[-1] < _TOLERANCE)
