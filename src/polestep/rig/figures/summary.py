"""What a report shows of a run, and the pieces that every rig's figures are made of."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from polestep.numerics.arrays import Array, Mask
from polestep.rig.figures.measures import peak, settling_times
from polestep.rig.figures.recording import Recording
from polestep.rig.topics import ENERGIES


@dataclass(frozen=True)
class Plot:
    """Lines of y against x. A name that starts with `wanted` is drawn dashed."""

    title: str
    lines: dict[str, tuple[Array, Array]]
    limits: tuple[float, ...] = ()  # each is marked above and below zero
    path: bool = False  # a path in space, to scale, and not a signal over time


class Measure(NamedTuple):
    """One of a run's figures."""

    name: str  # its key in Python, in JSON and in a scenario's limits
    label: str
    value: float  # in SI units; NaN if it was not reached or not recorded
    text: str


@dataclass
class Summary:
    """Everything that a report shows."""

    figures: list[Measure] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)  # SI units, a row for each state
    events: Array = field(default_factory=lambda: np.empty(0))  # pushes, new targets and resets
    settled: Mask = field(default_factory=lambda: np.empty(0, bool))  # for each state


def with_energy(run: Recording, summary: Summary) -> Summary:
    """Add the energy's figure, plots and columns."""
    found = {t.removeprefix("energy/"): run.topics[t] for t in ENERGIES if t in run.topics}
    lines = {name: (rows[:, 0], rows[:, 1]) for name, rows in found.items()}
    residual = {"residual": lines.pop("residual")} if "residual" in lines else {}
    largest = peak(residual["residual"][1]) if residual else math.nan
    summary.figures.append(quantity("energy_residual", "Energy residual", largest, "J"))
    summary.plots += [Plot("Energy (J)", lines), Plot("Energy residual (J)", residual)]
    summary.columns |= {topic.replace("/", "_"): run.held(topic) for topic in ENERGIES}
    return summary


def settling_figures(time: Array, inside: Any, events: Array, band: str) -> list[Measure]:
    """Return how long a signal took to stay `inside` its band, at first and after each event."""
    first, *later = settling_times(time, inside, events)
    figures = [duration("settling_time", f"Settling time ({band})", first)]
    if later:  # a part that the next event cut short says nothing, but the last one does
        slowest = duration("slowest_recovery", "Slowest recovery", peak(np.array(later)))
        if math.isnan(later[-1]) and not math.isnan(slowest.value):
            slowest = slowest._replace(value=math.nan, text=f"{slowest.text}, last unsettled")
        figures.append(slowest)
    return figures


def lines_of(time: Array, names: Any, values: Array) -> dict[str, tuple[Array, Array]]:
    """Return a plot's lines, one for each column."""
    return {name: (time, column) for name, column in zip(names, values.T, strict=True)}


def format_figures(figures: list[Measure]) -> str:
    """Return an indented line for each figure."""
    from rich.cells import cell_len, set_cell_size  # a letter such as 肘 takes two columns

    width = max(cell_len(figure.label) for figure in figures)
    return "\n".join(f"  {set_cell_size(each.label, width)}  {each.text}" for each in figures)


def duration(name: str, label: str, seconds: float) -> Measure:
    """Return the figure for a time, where NaN is one that never ended."""
    text = "not reached" if math.isnan(seconds) else f"{seconds:.2f} s"
    return Measure(name, label, seconds, text)


def quantity(name: str, label: str, value: float, unit: str, limit: float = 0.0) -> Measure:
    """Return the figure for a value in SI units, written in `unit` and with its limit, if any."""
    if math.isnan(value):
        return Measure(name, label, value, "not recorded")
    shown = value * {"mm": 1000, "°": 180 / math.pi}.get(unit, 1)
    digits = f"{shown:.0f}" if abs(shown) >= 100 else f"{shown:#.3g}"
    text = f"{digits} {unit}".replace(" °", "°") + (f" of {limit:g}" if limit else "")
    return Measure(name, label, value, text)
