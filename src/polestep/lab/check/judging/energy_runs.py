"""Simulate two sets of equations with the same RK4, and plot the rig's energy under each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polestep.lab.check.errors import CannotRun
from polestep.numerics.arrays import Array, State, Vector
from polestep.numerics.runge_kutta import rk4
from polestep.settings.saving import saving

STEP = 0.005  # s
STEPS = 600
START = (0.3, 0.8, -0.5, 0.6)  # the first joints' positions
RUNAWAY = 1e3  # a speed at which this step means nothing any more

Accel = Callable[[Vector, Vector], Array]  # of a state and an effort


@dataclass(frozen=True)
class Comparison:
    """Energy less the work put in, in joules, at each step. A run that blows up is cut short."""

    title: str
    theirs: list[float]
    right: list[float]


def compare(
    theirs: Accel,
    right: Accel,
    energy_less_work: Callable[[State, Vector], float],
    effort: Vector,
    joints: int = 2,
) -> list[Comparison]:
    """Run both from rest: once with no effort, and once with this constant one."""

    def run(equations: Accel, held: Vector) -> list[float]:
        def f(*state_and_efforts: float) -> tuple[float, ...]:
            return tuple(equations(state_and_efforts[: 2 * joints], held).tolist())

        zeros = (0.0,) * joints
        state: State = START[:joints] + zeros
        energies: list[float] = []
        while len(energies) <= STEPS and np.abs(state).max() < RUNAWAY:
            energies.append(energy_less_work(state, held))
            try:
                state = rk4(f, state, zeros, STEP)
            except CannotRun:
                break
        return energies

    efforts = {"No effort: energy": [0.0] * len(effort)}
    if len(effort):
        efforts["Constant effort: energy less work"] = list(effort)
    return [Comparison(name, run(theirs, u), run(right, u)) for name, u in efforts.items()]


def plot(comparisons: list[Comparison], path: Path) -> None:
    """Save the comparisons side by side."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4))
    for axes, runs in zip(np.ravel(figure.subplots(1, len(comparisons))), comparisons, strict=True):
        axes.plot(STEP * np.arange(len(runs.theirs)), runs.theirs, "C3", label="yours")
        axes.plot(STEP * np.arange(len(runs.right)), runs.right, "k--", label="right")
        # Without a least span, the integrator's own small error would fill the picture.
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, runs.right[0] - 0.05), max(high, runs.right[0] + 0.05))
        axes.set(title=runs.title, xlabel=f"time (s), by RK4 at {1000 * STEP:g} ms", ylabel="J")
        axes.legend()
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.15, top=0.9, wspace=0.25)
    with saving(path) as draft:
        figure.savefig(draft, dpi=110)
