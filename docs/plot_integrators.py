"""Draw images/integrators.png, which tells a poor integrator from wrong equations."""

import runpy
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from polestep.cartpole import CartPole
from polestep.numerics.arrays import Scalar, Scalars, State
from polestep.numerics.runge_kutta import Equations, Integrator, rk4

DOCS = Path(__file__).resolve().parent
MODEL = CartPole()
START = (0.0, 0.5, 0.0, 0.0)
DURATION = 10.0  # s
STEPS = (0.02, 0.01, 0.005)  # s


def euler(f: Equations, state: Scalars, efforts: Scalars, dt: Scalar) -> State:
    """Take one step of Euler's method, with the arguments of `rk4`."""
    q1, q2, v1, v2 = state
    a1, a2 = f(q1, q2, v1, v2, *efforts)
    return q1 + dt * v1, q2 + dt * v2, v1 + dt * a1, v2 + dt * a2


def drift(example: str, integrator: Integrator, dt: float) -> list[float]:
    """Return the change in energy at each step of a free swing."""
    accel = runpy.run_path(str(DOCS.parent / "examples" / "equations" / example))["accel"]

    def equations(x: float, theta: float, v: float, w: float, force: float, _: float) -> State:
        return accel((x, theta, v, w), force, MODEL)

    states = [START]
    for _ in range(round(DURATION / dt)):
        states.append(integrator(equations, states[-1], (0.0, 0.0), dt))
    return [MODEL.energy(state) - MODEL.energy(START) for state in states]


def main() -> None:
    cases = {
        "Right equations, Euler": ("cartpole_right.py", euler),
        "Right equations, RK4": ("cartpole_right.py", rk4),
        "Wrong equations, RK4": ("cartpole_wrong_sign.py", rk4),
    }
    figure = Figure(figsize=(9.6, 3.2), layout="tight")
    panels = figure.subplots(1, len(cases), sharey=True)
    for axes, (title, case) in zip(panels, cases.items(), strict=True):
        worst = []
        for dt, width in zip(STEPS, (4, 2.4, 1), strict=True):
            change = drift(*case, dt)
            axes.plot(dt * np.arange(len(change)), change, lw=width, label=f"{1000 * dt:g} ms")
            worst.append(f"{np.abs(change).max():.2g}")
        axes.set(title=title, xlabel="time (s)")
        print(f"| {title} | {' | '.join(worst)} |")
    panels[0].set_ylabel("change in energy (J)")
    panels[1].legend(title="step")
    figure.savefig(DOCS / "images" / "integrators.png", dpi=90)


if __name__ == "__main__":
    main()
