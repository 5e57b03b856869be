"""A first guess at the unknowns, by linear least squares, from however poor a start."""

import numpy as np

from polestep.identification.spec import FitSpec
from polestep.identification.windows import Windows
from polestep.numerics.arrays import Array
from polestep.simulation.plant import Plant

_DEGREE = 6


def first_guess(spec: FitSpec, start: Plant, windows: Windows) -> dict[str, float]:
    """Average the equations over each window, under a weight that fades to 0 at its ends.

    The velocities and the accelerations come from a polynomial through the window's positions.
    The result may be no real machine.
    """
    time, coefficients = windows.time - windows.time[:, :1], windows.polynomials(_DEGREE)
    powers, derivatives = time[..., None] ** np.arange(_DEGREE + 1), []
    for _ in range(3):
        derivatives.append((powers[..., : coefficients.shape[1]] @ coefficients).transpose(2, 0, 1))
        coefficients = coefficients[:, 1:] * np.arange(1, coefficients.shape[1])[:, None]
    q, v, a = derivatives
    share = time / time[:, -1:]
    weight = (share * (1 - share)) ** 2 * np.gradient(time, axis=1)

    names = [*dict.fromkeys(term.constant for term in spec.form.terms), *spec.frictions]
    table = np.zeros((len(names), *q.shape))
    for term in spec.form.terms:
        table[names.index(term.constant), term.row] += term.value(q, v, a)
    for index, name in enumerate(spec.frictions):
        is_coulomb, joint = divmod(index, len(q))
        table[names.index(name), joint] = np.tanh(v[joint] / 0.05) if is_coulomb else v[joint]
    left = (table * weight).sum(axis=-1).reshape(len(names), -1)
    right = (windows.effort.transpose(2, 0, 1) * weight).sum(axis=-1).ravel()
    given = {**spec.constants_of(start), **{name: getattr(start, name) for name in spec.frictions}}
    prior = np.array([given[name] for name in names])
    scales = np.where(np.isin(names, spec.frictions), np.abs(windows.effort).max() / 10, 3 * prior)
    if right.any():
        solution = prior + scales * _ridge(left.T * scales, right - prior @ left)
    else:  # with no effort there is no scale, so the first constant stays
        solution = prior[0] * np.append(1.0, np.linalg.lstsq(left[1:].T, -left[0], rcond=1e-6)[0])
    found = dict(zip(names, solution.tolist(), strict=True))
    frictions = {name: max(found[name], 0.0) for name in spec.frictions}
    return spec.unknowns_for(found, start) | frictions


def _ridge(matrix: Array, right: Array) -> Array:
    """Solve by least squares, but stay near 0 wherever only the noise would decide."""
    plain = np.linalg.lstsq(matrix, right, rcond=1e-9)[0]
    noise = np.linalg.norm(matrix @ plain - right) + 1e-9 * np.linalg.norm(matrix)
    normal = matrix.T @ matrix + noise**2 * np.eye(len(plain))
    return np.asarray(np.linalg.solve(normal, matrix.T @ right))
