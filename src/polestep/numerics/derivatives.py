"""Derivatives of any smooth function, by central differences."""

from collections.abc import Callable

import numpy as np

from polestep.numerics.arrays import Array, Vector

_STEP = 2.0**-10  # h; near the best balance between rounding and the formula's own error


def jacobian(f: Callable[[Array], Vector], at: Vector) -> Array:
    """Return the m × n matrix of ∂fᵢ/∂xⱼ, to about 1e-12 of the size of f.

        f′(x) ≈ (8 (f(x + h) − f(x − h)) − (f(x + 2h) − f(x − 2h))) / 12 h

    Args:
        f: A function from n numbers to m numbers.
        at: The point x, with n numbers.
    """
    x = np.asarray(at, dtype=float)
    columns = []
    for step in _STEP * np.eye(len(x)):
        near = np.subtract(f(x + step), f(x - step))
        far = np.subtract(f(x + 2 * step), f(x - 2 * step))
        columns.append((8 * near - far) / (12 * _STEP))
    return np.column_stack(columns)
