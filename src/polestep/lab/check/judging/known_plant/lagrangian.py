"""Test whether sampled accelerations follow from some kinetic and potential energy.

Those of any mechanism with one or two joints do, whatever its sizes, zeros and signs:

    M q̈ + Ṁ q̇ − ∇(q̇ᵀ M q̇) / 2 + ∇U = B u

The entries of M, and U, are sums of a few sines and cosines, and B is constant. The equation is
linear in the factors of those sums, so a singular value shows whether any factors satisfy it.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from polestep.lab.check.judging.sampling import Samples
from polestep.numerics.arrays import Array

MOST_JOINTS = 2
# By the count of joints, each vector k for which sin(k·q) and cos(k·q) may appear.
_WAVES = {1: [(1,), (2,)], 2: [(1, 0), (0, 1), (1, 1), (1, -1), (2, 0), (0, 2)]}
_TOLERANCE = 1e-4

# What one unknown factor adds to the equation: at rest, by the velocities, and by the efforts.
_Column = tuple[Array, Array, Array]


def is_lagrangian(samples: Samples) -> bool:
    """Return whether some M, U and B give these accelerations, apart from their friction."""
    columns = [*_kinetic_columns(samples), *_force_columns(samples)]
    table = np.reshape(columns, (len(columns), -1))
    sizes = np.linalg.norm(table, axis=1)
    is_used = sizes > 0
    table = table[is_used] / sizes[is_used, None]
    smallest_singular_value = np.linalg.svd(table, compute_uv=False)[-1]
    return bool(smallest_singular_value < _TOLERANCE)


def _basis_functions(q: Array) -> list[tuple[Array, Array]]:
    """Return 1 and each sine and cosine: its value as (poses,), and its gradient."""
    joints, poses = q.shape
    functions = [(np.ones(poses), np.zeros_like(q))]
    for wave in np.array(_WAVES[joints]):
        angle = wave @ q
        functions.append((np.sin(angle), np.outer(wave, np.cos(angle))))
        functions.append((np.cos(angle), np.outer(wave, -np.sin(angle))))
    return functions


def _kinetic_columns(samples: Samples) -> Iterator[_Column]:
    """Yield M q̈ + Ṁ q̇ − ∇(q̇ᵀ M q̇) / 2 for each basis function in each entry of M."""
    joints = len(samples.q)
    v = samples.v
    for i, j in itertools.combinations_with_replacement(range(joints), 2):
        entry = np.zeros((joints, joints))
        entry[i, j] = 1
        entry[j, i] = 1
        for value, gradient in _basis_functions(samples.q):
            rate = np.sum(gradient * v, axis=0)
            coriolis = rate * (entry @ v) - gradient * np.sum(v * (entry @ v), axis=0) / 2
            yield (
                value * (entry @ samples.at_rest),
                value * (entry @ samples.by_velocity) + coriolis,
                value * (entry @ samples.by_effort.sum(axis=0)),
            )


def _force_columns(samples: Samples) -> Iterator[_Column]:
    """Yield ∇U for each basis function, and a constant effort, a spring and B for each joint."""
    joints, poses = samples.q.shape
    nothing = np.zeros_like(samples.q)
    for _, gradient in _basis_functions(samples.q):
        yield gradient, nothing, nothing
    for joint, direction in enumerate(np.eye(joints)):
        yield np.outer(direction, np.ones(poses)), nothing, nothing
        yield np.outer(direction, samples.q[joint]), nothing, nothing
        for effort in samples.u:
            yield nothing, nothing, np.outer(direction, effort)
