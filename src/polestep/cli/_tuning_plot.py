"""Draw the page of `polestep tune`."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from polestep.cartpole.tuning import Tuning

_OUTCOMES = {
    "recovers": "#3b8bd6",
    "hits an end": "#f2c066",
    "falls": "#e8e8e8",
    "does not settle": "#9d7bc4",
}


def draw_tuning(tuning: Tuning, title: str, force_limit: float, path: Path) -> None:
    """Save the step response above the two maps of starts."""
    figure = Figure(figsize=(10, 7), dpi=100, constrained_layout=True)
    figure.suptitle(title, fontweight="bold")
    top, bottom = np.ravel(figure.subfigures(2, 1, squeeze=False, height_ratios=(2, 3)))
    top.suptitle(f"A {tuning.step:g} m step in cart_target", fontsize=11)
    x, theta, _, _, force = tuning.response.T
    curves = {
        "cart (m)": x,
        "pole (°)": np.degrees(theta),
        f"force (N, limit {force_limit:g})": force,
    }
    for axes, (label, values) in zip(top.subplots(1, 3), curves.items(), strict=True):
        axes.axhline(tuning.step if values is x else 0, color="0.6", linestyle="--", linewidth=1)
        axes.plot(tuning.times, values, color=_OUTCOMES["recovers"])
        axes.set(xlabel="time (s)", ylabel=label, xlim=(0, tuning.times[-1]))
        axes.grid(alpha=0.25)
    bottom.suptitle("Starts that the LQR law recovers from, with the cart at rest", fontsize=11)
    maps = {"pole's rate (rad/s)": tuning.by_spin, "cart (m)": tuning.by_position}
    colours = ListedColormap(list(_OUTCOMES.values()))
    for axes, (label, chart) in zip(bottom.subplots(1, 2), maps.items(), strict=True):
        angles = np.degrees(chart.angles)
        axes.pcolormesh(angles, chart.others, chart.outcomes, cmap=colours, vmin=-0.5, vmax=3.5)
        axes.set(xlabel="pole (°)", ylabel=label)
    keys = [Patch(color=colour, label=label) for label, colour in _OUTCOMES.items()]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)
    figure.savefig(path, format="png")
