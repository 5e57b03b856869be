"""What a report shows of a run, and the pieces that every rig's figures are made of."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polestep.figures.measures import peak, settling_times
from polestep.figures.recording import Recording
from polestep.numerics.arrays import Array
from polestep.topics import ENERGIES


@dataclass(frozen=True)
class Plot:
    """Lines of y against x. A name that starts with `wanted` is drawn dashed."""

    title: str
    lines: dict[str, tuple[Array, Array]]
    limits: tuple[float, ...] = ()  # each is marked above and below zero
    path: bool = False  # a path in space, to scale, and not a signal over time


@dataclass
class Summary:
    """Everything that a report shows."""

    figures: dict[str, str] = field(default_factory=dict)
    plots: list[Plot] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)  # SI units, a row for each state
    events: Array = field(default_factory=lambda: np.empty(0))  # pushes, new targets and resets


def with_energy(run: Recording, summary: Summary) -> Summary:
    """Add the energy's figure, plots and columns."""
    found = {t.removeprefix("energy/"): run.topics[t] for t in ENERGIES if t in run.topics}
    lines = {name: (rows[:, 0], rows[:, 1]) for name, rows in found.items()}
    residual = {"residual": lines.pop("residual")} if "residual" in lines else {}
    largest = peak(residual["residual"][1]) if residual else math.nan
    summary.figures["Energy residual"] = format_number(largest, "J")
    summary.plots += [Plot("Energy (J)", lines), Plot("Energy residual (J)", residual)]
    summary.columns |= {topic.replace("/", "_"): run.held(topic) for topic in ENERGIES}
    return summary


def settling_figures(time: Array, inside: Any, events: Array, band: str) -> dict[str, str]:
    """Return how long a signal took to stay `inside` its band, at first and after each event."""
    first, *later = settling_times(time, inside, events)
    figures = {f"Settling time ({band})": format_seconds(first)}
    if later:  # a part that the next event cut short says nothing, but the last one does
        slowest = peak(np.array(later))
        unfinished = math.isnan(later[-1]) and not math.isnan(slowest)
        figures["Slowest recovery"] = format_seconds(slowest) + (
            ", last unsettled" if unfinished else ""
        )
    return figures


def lines_of(time: Array, names: Any, values: Array) -> dict[str, tuple[Array, Array]]:
    """Return a plot's lines, one for each column."""
    return {name: (time, column) for name, column in zip(names, values.T, strict=True)}


def format_seconds(value: float) -> str:
    """Write a duration, where NaN is one that never ended."""
    return "not reached" if math.isnan(value) else f"{value:.2f} s"


def format_number(value: float, unit: str, limit: float = 0.0) -> str:
    """Write a figure with its unit, and with its limit if it has one."""
    if math.isnan(value):
        return "not recorded"
    digits = f"{value:.0f}" if value >= 100 else f"{value:#.3g}"
    return f"{digits} {unit}".replace(" °", "°") + (f" of {limit:g}" if limit else "")
