"""Plot simulated runs over each other: each joint's position, and each motor's effort."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib import pyplot

from polestep.bags.output import draw_plot
from polestep.numerics.arrays import Array
from polestep.rig.config.loader import Config
from polestep.rig.figures.lettering import choose_fonts
from polestep.rig.figures.summary import Plot
from polestep.settings.errors import UserError, one_line
from polestep.settings.saving import saving

if TYPE_CHECKING:
    from polestep.lab.simulate.result import SimulatedRun

_WIDTH, _ROW_HEIGHT = 8.0, 1.9  # inches
_TARGET_COLOUR = "#495057"


def compare(
    config: Config, runs: Sequence["SimulatedRun"], path: str | os.PathLike[str] | None
) -> Any:
    """Return the figure. The target and the limits are those of the first run."""
    rig, first = config.rig, runs[0]
    for run in runs:
        if getattr(getattr(run, "_rig", None), "name", None) != rig.name:
            raise UserError(f"plot takes other runs of the {rig.name}, and a file's name as path=")
    named, plots = _by_label(runs), []
    for index, joint in enumerate(rig.joints):
        turns = joint in rig.turning_joints
        scale = 180 / math.pi if turns else 1.0
        lines = {
            label: (run.time, scale * _position(run, index, turns)) for label, run in named.items()
        }
        lines["wanted"] = first.time, scale * first.target[:, index]
        plots.append(Plot(f"{joint} ({'°' if turns else 'm'})", lines))
    for index, limit in enumerate(config.plant_settings().effort_limits):
        motor = rig.motors[index]
        lines = {label: (run.time, run.effort[:, index]) for label, run in named.items()}
        title = f"effort on {motor} ({rig.units([motor], 'N·m', 'N')})"
        plots.append(Plot(title, lines, limits=(limit,)))

    colours = [f"C{index}" for index in range(len(runs))]
    size = _WIDTH, _ROW_HEIGHT * len(plots)
    figure, column = pyplot.subplots(len(plots), sharex=True, figsize=size, constrained_layout=True)
    for axes, plot in zip(column, plots, strict=True):
        draw_plot(axes, plot, [*colours, _TARGET_COLOUR], legend=axes is column[0])
    column[-1].set(xlabel="time (s)", xlim=(0, max(run.time[-1] for run in runs)))
    choose_fonts(figure)
    if path:
        pyplot.close(figure)
        file = Path(path).expanduser()
        if not file.suffix:
            file = file.with_suffix(f".{pyplot.rcParams['savefig.format']}")  # as Matplotlib does
        with saving(file) as draft:
            figure.savefig(draft, dpi=130)
    return figure


def _by_label(runs: Sequence["SimulatedRun"]) -> dict[str, "SimulatedRun"]:
    """Number the runs that share a name."""
    names = [one_line(str(run.name)) for run in runs]
    labels = [
        f"{name} ({index + 1})" if [*names, "wanted"].count(name) > 1 else name
        for index, name in enumerate(names)
    ]
    return dict(zip(labels, runs, strict=True))


def _position(run: "SimulatedRun", joint: int, turns: bool) -> Array:
    """Show an angle that has settled whole turns from its target as settling on the target."""
    position = run.state[:, joint]
    if turns and run.settled:
        return position - math.tau * round(float(position[-1] - run.target[-1, joint]) / math.tau)
    return position
