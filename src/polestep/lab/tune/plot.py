"""Draw the page of `polestep tune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polestep.lab.tune.recovery import RecoveryMap
from polestep.numerics.arrays import Array
from polestep.settings.saving import saving

_OUTCOMES = {
    "recovers": "#3b8bd6",
    "hits an end": "#f2c066",
    "falls": "#e8e8e8",
    "does not settle": "#9d7bc4",
}


class Trace(NamedTuple):
    """One signal of a run."""

    label: str
    values: Array
    wanted: float = 0.0


@dataclass(frozen=True, kw_only=True)
class TuningPage:
    """All that is printed and drawn."""

    title: str
    lines: list[str]
    run_title: str
    times: Array
    curves: list[Trace]
    maps_title: str
    maps: list[RecoveryMap]


def draw_tuning(page: TuningPage, path: Path) -> None:
    """Save the run above the maps of starts."""
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    from polestep.rig.figures.lettering import choose_fonts, literal

    width = max(10, 2.8 * len(page.curves))
    figure = Figure(figsize=(width, 7), dpi=100, constrained_layout=True)
    figure.suptitle(literal(page.title), fontweight="bold")
    top, bottom = np.ravel(figure.subfigures(2, 1, squeeze=False, height_ratios=(2, 3)))
    top.suptitle(page.run_title, fontsize=11)
    for axes, curve in zip(top.subplots(1, len(page.curves)), page.curves, strict=True):
        axes.axhline(curve.wanted, color="0.6", linestyle="--", linewidth=1)
        axes.plot(page.times, curve.values, color=_OUTCOMES["recovers"])
        axes.set(xlabel="time (s)", ylabel=literal(curve.label), xlim=(0, page.times[-1]))
        axes.grid(alpha=0.25)
    bottom.suptitle(page.maps_title, fontsize=11)
    colours = ListedColormap(list(_OUTCOMES.values()))
    for axes, chart in zip(np.ravel(bottom.subplots(1, len(page.maps))), page.maps, strict=True):
        axes.pcolormesh(chart.across, chart.up, chart.outcomes, cmap=colours, vmin=-0.5, vmax=3.5)
        axes.set(xlabel=literal(chart.labels[0]), ylabel=literal(chart.labels[1]))
    keys = [Patch(color=colour, label=label) for label, colour in _OUTCOMES.items()]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)
    choose_fonts(figure)
    with saving(path) as draft:
        figure.savefig(draft, format="png")
