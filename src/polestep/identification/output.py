"""Show a fit: in words, as a parameter file, and as a plot of measured against predicted motion."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from polestep.config.loader import Config
from polestep.config.sections import SECTION
from polestep.errors import one_line
from polestep.figures.colours import LINES
from polestep.identification.identify import Identified
from polestep.identification.logs import Log
from polestep.identification.spec import FitSpec
from polestep.numerics.arrays import Array
from polestep.rig import Rig
from polestep.settings import derived_keys, flatten, specs

_SHARP = 0.005  # a standard deviation against its value, so that the value is good to 2 %
_LOGS_DRAWN, _SECONDS_DRAWN = 3, 6.0


def format_fit(spec: FitSpec, rig: Rig, start: Any, result: Identified) -> str:
    """Return the values with their uncertainty, what was left as given, and the errors."""
    units = {name: field.unit for name, field in specs(type(start)).items()}
    labels = dict(spec.unknowns) | {name: (name, units[name]) for name in spec.frictions}
    lines = []
    for heading, is_sharp in (("Determined", True), ("Only roughly determined", False)):
        rows = [
            f"  {labels[name][0]:<14}{result.values[name]:.5g} ± {spread:.1g} {labels[name][1]}"
            for name, spread in result.spreads.items()
            if (spread <= _SHARP * result.values[name]) == is_sharp
        ]
        lines += [f"{heading}, with one standard deviation", *rows] if rows else []
    if open_ones := [label for name, (label, _) in labels.items() if name not in result.spreads]:
        lines += [f"Not determined by these logs, and left as given: {', '.join(open_ones)}"]
    if not np.any(result.windows.effort):
        lines += ["No effort acts in the logs, so the masses are known only against each other."]

    lines += ["", spec.note] if result.fields else [""]
    for name, value in result.fields.items():
        lines += [f"  {name:<14}{value:<12g}was {getattr(start, name):g} {units[name]}"]
    derived = [name for name in derived_keys(result.model) if name not in result.fields]
    kept = [name for name in units if name not in (*result.fields, *derived)]
    lines += [f"Left as given: {', '.join(kept)}"]

    held_back, count = result.windows[result.windows.is_held_back], len(result.windows)
    seconds = np.median(np.ptp(held_back.time, axis=1))
    lines += [
        "",
        f"RMS error after {seconds:.2g} s, in the {len(held_back)} of {count} windows not fitted",
    ]
    before, after = (
        _rms(held_back.position[:, -1] - predicted[result.windows.is_held_back, -1])
        for predicted in (result.predicted_at_first, result.predicted)
    )
    for joint, first, last in zip(rig.joints, before, after, strict=True):
        scale, unit = (1000.0, " mm") if joint in rig.sliding_joints else (180 / math.pi, "°")
        lines += [
            f"  {joint:<14}{scale * last:.3g}{unit}, against {scale * first:.3g}{unit} at the start"
        ]
    if result.outliers:
        lines += [
            f"Windows set aside for fitting badly, as after a push or a hit: {result.outliers}"
        ]
    if result.is_poor:
        lines += [
            "Warning: the model explains the logs poorly. Check their units, and that each angle "
            f"has the zero and the sign of the {rig.name}'s page in the manual."
        ]
    return "\n".join(lines)


def parameter_file(config: Config, result: Identified) -> str:
    """Return the fitted model, with all else that the user's start had for our nodes."""
    derived = derived_keys(result.model)
    model = {name: value for name, value in flatten(result.model).items() if name not in derived}
    sections: dict[str, dict[str, Any]] = {"/**": {"model": model}}
    for item in config.users_items():
        nodes = [node for node in config.rig.nodes if item.node in ("", node)]
        typed = (config.parameters(node).get(item.key) for node in nodes)
        if not item.key.startswith("model."):
            value = next((value for value in typed if value is not None), item.value)
            sections.setdefault(f"/**/{item.node}".rstrip("/"), {})[item.key] = value
    document = {address: {SECTION: values} for address, values in sections.items()}
    return f"# Fitted by polestep identify.\n{yaml.safe_dump(document, sort_keys=False)}"


def draw_fit(rig: Rig, logs: Sequence[Log], result: Identified, path: Path) -> None:
    """Save the start of the first logs, with the prediction through each window."""
    from matplotlib.figure import Figure

    windows = result.windows
    shown = np.unique(windows.log)[:_LOGS_DRAWN]
    figure = Figure(figsize=(5 + 4 * len(shown), 6.5), dpi=110, constrained_layout=True)
    grid = figure.subplots(len(rig.joints), len(shown), sharex="col", squeeze=False)
    for column, index in zip(grid.T, shown, strict=True):
        log, in_log = logs[index], windows.log == index
        begin = windows.time[in_log][0, 0]
        in_view = in_log & (np.abs(windows.time[:, -1] - begin) <= _SECONDS_DRAWN)
        rows = (begin <= log.time) & (log.time <= windows.time[in_view].max(initial=begin))
        curves = {
            "start": (in_view, result.predicted_at_first, LINES[4], 0.8),
            "fitted": (in_view & ~result.windows.is_held_back, result.predicted, LINES[0], 1.3),
            "fitted, on data held back": (
                in_view & result.windows.is_held_back,
                result.predicted,
                LINES[1],
                1.3,
            ),
        }
        for joint, axes in enumerate(column):
            slides = rig.joints[joint] in rig.sliding_joints
            scale = 1.0 if slides else 180 / math.pi
            measured = scale * log.position[rows, joint]
            axes.plot(log.time[rows] - begin, measured, c="#dee2e6", lw=5, label="measured")
            axes.set_ylim(axes.get_ylim())  # which a poor prediction may not widen
            for label, (chosen, predicted, colour, width) in curves.items():
                time, values = _broken(windows.time[chosen]), _broken(predicted[chosen, :, joint])
                axes.plot(time - begin, scale * values, c=colour, lw=width, label=label)
            axes.set_ylabel(f"{rig.joints[joint]} ({'m' if slides else '°'})")
        column[0].set_title(one_line(Path(log.name).name).replace("$", r"\$"))
        column[-1].set_xlabel("time (s)")
    grid[0, 0].legend(fontsize=9)
    figure.savefig(path)


def _broken(by_window: Array) -> Array:
    """Join windows into one line, with a break after each."""
    return np.column_stack([by_window, np.full(len(by_window), np.nan)]).ravel()


def _rms(errors: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.fmin(np.sqrt(np.mean(errors**2, axis=0)), np.inf))  # NaN has run away
