"""What a report shows of a run, and the pieces that every rig's figures are made of."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polestep.numerics.arrays import Array, Mask
from polestep.rig.figures.measures import peak, settling_times
from polestep.rig.figures.recording import Recording
from polestep.rig.topics import ENERGIES

Line = tuple[Array, Array]  # x and y, both of shape (n,)

_UNITS_IN_SI = {"mm": 1000, "°": 180 / math.pi}


@dataclass(frozen=True)
class Plot:
    """Lines of y against x, by their names. The line that is named `wanted` is drawn dashed."""

    title: str
    lines: dict[str, Line]
    limits: tuple[float, ...] = ()  # each is marked above and below zero
    path: bool = False  # a path in space, drawn to scale, and not a signal over time


class Measure(NamedTuple):
    """One of a run's figures."""

    name: str  # its key in Python, in JSON and in a scenario's limits
    label: str  # its name for a person
    value: float  # in SI units; NaN if it was not reached or not recorded
    text: str  # the value for a person, with its unit


@dataclass
class Summary:
    """Everything that a report shows of a run of n states.

    Attributes:
        columns: The columns of the CSV file by name, in SI units. Each has the shape (n,).
        events: The times of pushes, new targets and resets, in seconds.
        settled: Whether each state is inside the band for settling. Shape (n,).
    """

    figures: list[Measure] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)
    events: Array = field(default_factory=lambda: np.empty(0))
    settled: Mask = field(default_factory=lambda: np.empty(0, bool))


def with_energy(run: Recording, summary: Summary) -> Summary:
    """Add the energy's figure, plots and columns to a summary, and return it."""
    energies: dict[str, Line] = {}
    for topic in ENERGIES:
        summary.columns[topic.replace("/", "_")] = run.held(topic)
        if topic in run.topics:
            rows = run.topics[topic]
            energies[topic.removeprefix("energy/")] = (rows[:, 0], rows[:, 1])

    residual: dict[str, Line] = {}
    if "residual" in energies:  # it is far smaller than the others, so it gets its own plot
        residual["residual"] = energies.pop("residual")
    summary.plots.append(Plot("Energy (J)", energies))
    summary.plots.append(Plot("Energy residual (J)", residual))

    largest_residual = peak(run.rows("energy/residual")[:, 1])
    summary.figures.append(quantity("energy_residual", "Energy residual", largest_residual, "J"))
    return summary


def settling_figures(time: Array, inside: Mask, events: Array, band: str) -> list[Measure]:
    """Return the settling time and, if there were events, the slowest recovery from one.

    The first three arguments are those of `settling_times`. `band` names the band, such as "2°".
    """
    first, *recoveries = settling_times(time, inside, events)
    figures = [duration("settling_time", f"Settling time ({band})", first)]
    if not recoveries:
        return figures
    # A recovery that the next event cut short is passed over. The last one has no such excuse.
    slowest = duration("slowest_recovery", "Slowest recovery", peak(np.array(recoveries)))
    if math.isnan(recoveries[-1]) and not math.isnan(slowest.value):
        slowest = slowest._replace(value=math.nan, text=f"{slowest.text}, last unsettled")
    figures.append(slowest)
    return figures


def lines_of(time: Array, names: Iterable[str], values: Array) -> dict[str, Line]:
    """Return a plot's lines, given `time` of shape (n,) and `values` of shape (n, names)."""
    return {name: (time, column) for name, column in zip(names, values.T, strict=True)}


def format_figures(figures: list[Measure]) -> str:
    """Return the figures as text for a terminal, with an indented line for each."""
    from rich.cells import cell_len, set_cell_size  # a letter such as 肘 takes two columns

    width = max(cell_len(figure.label) for figure in figures)
    lines = [f"  {set_cell_size(figure.label, width)}  {figure.text}" for figure in figures]
    return "\n".join(lines)


def duration(name: str, label: str, seconds: float) -> Measure:
    """Return the figure for a time. NaN stands for something that never happened."""
    text = "not reached" if math.isnan(seconds) else f"{seconds:.2f} s"
    return Measure(name, label, seconds, text)


def quantity(name: str, label: str, value: float, unit: str, limit: float = 0.0) -> Measure:
    """Return the figure for a value, with a text such as "7.00 N of 20".

    Args:
        value: In SI units, or NaN if it was not recorded.
        unit: The unit of the text: "mm", "°" or an SI unit.
        limit: The value's limit, in the unit of the text, or 0 if it has none.
    """
    if math.isnan(value):
        return Measure(name, label, value, "not recorded")
    shown = value * _UNITS_IN_SI.get(unit, 1)
    digits = f"{shown:.0f}" if abs(shown) >= 100 else f"{shown:#.3g}"
    space = "" if unit.startswith("°") else " "
    text = f"{digits}{space}{unit}"
    if limit:
        text += f" of {limit:g}"
    return Measure(name, label, value, text)
