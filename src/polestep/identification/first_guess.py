"""A first guess at the constants, by linear least squares, from however poor a start."""

import numpy as np

from polestep.identification.spec import FitSpec
from polestep.identification.windows import Windows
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

    tied = spec.tied(start)
    names = [name for name in spec.constants if name not in tied] + list(spec.frictions)
    table = np.zeros((len(names), *q.shape))
    for term in spec.form.terms:
        name, factor = tied.get(term.constant, (term.constant, 1.0))
        table[names.index(name), term.row] += factor * term.value(q, v, a)
    for index, name in enumerate(spec.frictions):
        is_coulomb, joint = divmod(index, len(q))
        table[names.index(name), joint] = np.tanh(v[joint] / 0.05) if is_coulomb else v[joint]
    left = (table * weight).sum(axis=-1).reshape(len(names), -1)
    right = (windows.effort.transpose(2, 0, 1) * weight).sum(axis=-1).ravel()
    found = dict(zip(names, np.linalg.lstsq(left.T, right, rcond=1e-6)[0].tolist(), strict=True))
    return found | {name: max(found[name], 0.0) for name in spec.frictions}
