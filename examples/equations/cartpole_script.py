"""Right, with θ from hanging: a script for solve_ivp, with constants of its own."""

import numpy as np

M, m, l, g, drag = 0.5, 0.2, 0.3, 9.81, 0.1


def rhs(t: float, y: np.ndarray, F: float) -> list[float]:
    _, v, theta, w = y
    s, c = np.sin(theta), np.cos(theta)
    F = np.clip(F, -20, 20) - drag * v
    x_ddot = (F + m * s * (l * w**2 + g * c)) / (M + m * s**2)
    return [v, x_ddot, w, -(x_ddot * c + g * s) / l]


if __name__ == "__main__":
    from scipy.integrate import solve_ivp

    print(solve_ivp(rhs, (0, 5), [0, 0, 0.1, 0], args=(0.0,)).y[:, -1])
