"""Write a summary as one page of plots."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from polestep.bags.fonts import choose_fonts, literal
from polestep.numerics.arrays import Array
from polestep.rig.figures.colours import LINES
from polestep.rig.figures.summary import Plot, Summary
from polestep.settings.saving import saving

_INK, _FAINT = "#212529", "#6c757d"
_BINS = 2000  # of a long signal, about three to a pixel
_ROW_OF_TEXT = 1400  # characters times their size in points, that fit across the page
_PATH_POINTS = 20_000
_GAP = 0.5  # s with no sample


def draw(summary: Summary, title: str, subtitle: str, path: Path) -> None:
    """Save the figures above the plots, or raise UserError."""
    figure = Figure(figsize=(12, 9.5), dpi=110)
    figure.text(0.06, 0.955, literal(title), size=20, weight="bold", color=_INK)
    figure.text(0.975, 0.955, literal(subtitle), size=11, color=_FAINT, ha="right")
    columns = math.ceil(len(summary.figures) / 2)
    longest = max(len(measure.text) for measure in summary.figures)
    size = min(13, _ROW_OF_TEXT / (columns * longest))
    for index, measure in enumerate(summary.figures):
        x, y = 0.06 + 0.915 / columns * (index % columns), 0.915 - 0.06 * (index // columns)
        figure.text(x, y, literal(measure.label), size=9.5, color=_FAINT)
        figure.text(x, y - 0.024, literal(measure.text), size=size, color=_INK)
    rows = math.ceil(len(summary.plots) / 2)
    grid = figure.add_gridspec(
        rows, 2, left=0.06, right=0.975, top=0.765, bottom=0.06, hspace=0.48, wspace=0.14
    )
    duration = summary.columns["time"][-1]
    for index, plot in enumerate(summary.plots):
        axes = figure.add_subplot(grid[index // 2, index % 2])
        draw_plot(axes, plot)
        if not plot.path:
            axes.set_xlim(0, duration)
            axes.set_xlabel("time (s)", size=9, color=_FAINT, labelpad=1, loc="right")
            marks = np.unique(np.round(summary.events / duration * 500)) * duration / 500
            axes.plot(marks, 0 * marks, "^", ms=5, c=_INK, transform=axes.get_xaxis_transform())
    if summary.events.size:
        figure.text(0.06, 0.012, "▲ a push, a new target or a reset", size=9, color=_FAINT)
    choose_fonts(figure)
    with saving(path) as draft:
        figure.savefig(draft)


def envelope(x: Array, y: Array) -> tuple[Array, Array]:
    """Thin a long signal to the lowest and highest value of each bin, so that no spike is lost."""
    if len(x) <= 2 * _BINS:
        return x, y
    starts = np.linspace(0, len(x), _BINS, endpoint=False).astype(int)
    extremes = np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)])
    return np.repeat(x[starts], 2), extremes.ravel()


def _with_gaps(time: Array, values: Array) -> tuple[Array, Array]:
    """Break a line where the samples break off, since nothing is known of that time."""
    steps = np.diff(time)
    if not (steps > _GAP).any():
        return time, values
    after_gaps = np.flatnonzero(steps > max(_GAP, 3 * np.median(steps[steps > 0]))) + 1
    return np.insert(time, after_gaps, math.nan), np.insert(values, after_gaps, math.nan)


def draw_plot(axes: Any, plot: Plot, palette: Sequence[str] = LINES, legend: bool = True) -> None:
    """Draw one plot into Matplotlib's axes."""
    lines = {name: line for name, line in plot.lines.items() if np.isfinite(line[1]).any()}
    colours = dict(zip(plot.lines, itertools.cycle(palette)))
    for name, (x, y) in lines.items():
        stride = len(x) // _PATH_POINTS + 1
        points = (x[::stride], y[::stride]) if plot.path else _with_gaps(*envelope(x, y))
        style = "--" if name == "wanted" else "-"
        axes.plot(*points, style, label=literal(name), c=colours[name], lw=1.3)
    for limit in plot.limits:
        for sign in (-1, 1):
            axes.axhline(sign * limit, color="#e03131", lw=0.8, ls=":")
    if plot.path:
        axes.set_aspect("equal", adjustable="datalim")
    if not lines:
        axes.text(0.5, 0.5, "not recorded", ha="center", color=_FAINT, transform=axes.transAxes)
        axes.set_yticks([])
    if legend and len(lines) > 1:
        spacing = {"handlelength": 1.2, "columnspacing": 0.9, "handletextpad": 0.4, "borderpad": 0}
        axes.legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncol=5, frameon=False, fontsize=8, **spacing
        )
    axes.set_title(literal(plot.title), loc="left", size=11, weight="bold", color=_INK, pad=14)
    axes.grid(color="#e9ecef")
    axes.tick_params(labelsize=9, colors=_FAINT, length=0)
    axes.yaxis.get_offset_text().set_size(9)
    for side, spine in axes.spines.items():
        spine.set(visible=side == "bottom", color="#ced4da")
