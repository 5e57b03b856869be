"""The designs that solve a Riccati equation: LQR gains and the steady Kalman gain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError


@dataclass(frozen=True, eq=False)
class Design:
    """A gain, and the poles that it gives: in the s-plane, or in the z-plane if it is sampled."""

    gain: Array
    poles: NDArray[np.complex128]


def continuous_poles(design: Design, rate: float) -> NDArray[np.complex128]:
    """Return ln(z) / dt for each pole of a sampled design, the slowest first."""
    return np.sort_complex(np.log(design.poles + 1e-300) * rate)[::-1].astype(complex)


def discretize(A: ArrayLike, B: ArrayLike, dt: float) -> tuple[Array, Array]:
    """Return Ad and Bd of x' = Ad x + Bd u, for an input that is held for `dt` seconds."""
    from scipy.linalg import expm  # here, so that the plants start without scipy

    if not 0 < dt < np.inf:
        raise UserError(f"dt is {dt}, but must be a period in seconds, above 0")
    a, b = _system(A, B)
    n, m = b.shape
    flow = expm(np.vstack([np.hstack([a, b]), np.zeros((m, n + m))]) * dt)
    return flow[:n, :n], flow[:n, n:]


def lqr(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike, dt: float | None = None) -> Design:
    """Minimise ∫ xᵀQx + uᵀRu dt for ẋ = A x + B u. The control is u = -gain @ x.

    With `dt` the input is held for that long, and the cost is the sum over the samples.
    Q and R are matrices, or their diagonals. Raises ValueError unless the loop is stable.
    """
    a, b = _system(A, B) if dt is None else discretize(A, B, dt)
    q, r = _weight("Q", Q, len(a), definite=False), _weight("R", R, b.shape[1], definite=True)
    advice = "Weight every state that must be held (positions too), and check B"
    return _solve(a, b, q, r, sampled=dt is not None, advice=advice)[0]


def kalman(Ad: ArrayLike, C: ArrayLike, W: ArrayLike, V: ArrayLike) -> Design:
    """Design the steady filter for x' = Ad x + w and y = C x + v, with covariances W and V.

    The estimate is x̂ = x̄ + gain @ (y − C x̄), where x̄ is the prediction. With P the
    covariance of x̄, gain = P Cᵀ (C P Cᵀ + V)⁻¹. The predictor form, as python-control's `dlqe`
    gives it, is `Ad @ gain`.
    """
    a, c = _system(np.transpose(Ad), np.transpose(C))
    w, v = _weight("W", W, len(a), definite=False), _weight("V", V, c.shape[1], definite=True)
    advice = "Check that C shows, and W stirs, every state"
    dual, p = _solve(a, c, w, v, sampled=True, advice=advice)
    gain = np.linalg.solve(c.T @ p @ c + v, c.T @ p).T  # here c is Cᵀ
    return Design(gain.astype(float), dual.poles)


def time_varying_lqr(Ad: Array, Bd: Array, Q: Array, R: Array) -> Array:
    """Return a gain for each step of x' = Ad[k] x + Bd[k] u, from the end backwards.

        K = (R + Bᵀ P B)⁻¹ Bᵀ P A        P ← Q + Kᵀ R K + (A − B K)ᵀ P (A − B K)

    At the end, P is that of the LQR for the last step, as if that went on for ever.
    """
    P, gains = _solve(Ad[-1], Bd[-1], Q, R, sampled=True, advice="Check the last B")[1], []
    for A, B in zip(Ad[::-1], Bd[::-1], strict=True):
        K = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
        loop = A - B @ K
        P = Q + K.T @ R @ K + loop.T @ P @ loop
        gains.append(K)
    return np.array(gains[::-1])


def _solve(
    a: Array, b: Array, q: Array, r: Array, *, sampled: bool, advice: str
) -> tuple[Design, Array]:
    """Return the design, and the solution P of its Riccati equation."""
    from scipy.linalg import solve_continuous_are, solve_discrete_are

    try:
        with np.errstate(all="ignore"):
            if sampled:
                p = solve_discrete_are(a, b, q, r)
                gain = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
            else:
                p = solve_continuous_are(a, b, q, r)
                gain = np.linalg.solve(r, b.T @ p)
            poles = np.sort_complex(np.linalg.eigvals(a - b @ gain))
        margin = 1 - np.abs(poles).max() if sampled else -poles.real.max()
    except (ValueError, np.linalg.LinAlgError):
        margin = 0.0
    if not margin > 1e-7:
        raise UserError(f"these weights have no stable answer. {advice}.")
    return Design(gain, poles.astype(complex)), p


def _system(A: ArrayLike, B: ArrayLike) -> tuple[Array, Array]:
    a, b = np.atleast_2d(np.asarray(A, dtype=float)), np.asarray(B, dtype=float)
    if b.ndim < 2:
        b = b.reshape(-1, 1)
    if a.shape != (len(b), len(b)) or not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise UserError(f"A must be n × n and B n × m, both finite; got {a.shape} and {b.shape}")
    return a, b


def _weight(name: str, value: ArrayLike, size: int, *, definite: bool) -> Array:
    matrix = np.asarray(value, dtype=float)
    if matrix.ndim < 2:
        matrix = np.diag(np.atleast_1d(matrix))
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise UserError(f"{name} must be {size} × {size} or a diagonal of {size}, and finite")
    if not np.allclose(matrix, matrix.T):
        raise UserError(f"{name} must be symmetric")
    matrix = (matrix + matrix.T) / 2
    least, most = np.linalg.eigvalsh(matrix)[[0, -1]]
    if most <= 0 or (least <= 0 if definite else least < -1e-12 * most):
        rule = "above 0" if definite else "at least 0, and one above 0"
        raise UserError(f"every weight in {name} must be {rule}")
    return np.asarray(matrix)
