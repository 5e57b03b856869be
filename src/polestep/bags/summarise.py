"""Sum up a run by its rig's own figures or, if it has none, by those that fit any plant."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from polestep.numerics.arrays import Array, wrap
from polestep.rig.definition import Rig
from polestep.rig.figures.measures import jumps, peak
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import (
    Measure,
    Plot,
    Summary,
    lines_of,
    quantity,
    settling_figures,
    with_energy,
)

_ANGLE_BAND, _LENGTH_BAND = math.radians(2), 0.02  # rad and m from the reference, or from the end


def summarise(rig: Rig, run: Recording, settings: Any) -> Summary:
    """`settings` are the plant's."""
    summary = rig.figures(run, settings) if rig.figures else _general_figures(rig, run, settings)
    states = {
        f"{joint}_{name}": getattr(run, name)[:, index]
        for name in ("position", "velocity", "effort")
        for index, joint in enumerate(rig.joints)
    }
    summary.columns = {"time": run.time, **states, **summary.columns}
    return summary


def _general_figures(rig: Rig, run: Recording, settings: Any) -> Summary:
    """Say where the joints ended, when they came to rest there, and what efforts that took."""
    t = run.time
    slides = np.isin(rig.joints, rig.sliding_joints)
    resets = [jumps(t, position) for position in run.position.T]
    events = np.concatenate([run.rows("disturbance")[:, 0], run.rows("target")[:, 0], *resets])
    offset = run.position - np.where(np.isnan(run.reference), run.position[-1], run.reference)
    near = np.where(slides, np.abs(offset) <= _LENGTH_BAND, np.abs(wrap(offset)) <= _ANGLE_BAND)
    band = rig.units(rig.joints, "2°", "2 cm")
    settled = near.all(axis=1) & ~run.unanswered
    numbers = settling_figures(t, settled, events, band)
    for joint, sliding, last in zip(rig.joints, slides, run.position[-1].tolist(), strict=True):
        text, last = _format_position(last, sliding), last if sliding else wrap(last)
        numbers.append(Measure(f"final_position_{joint}", f"Final position, {joint}", last, text))
    for motor, limit in zip(rig.motors, settings.effort_limits, strict=True):
        most = peak(run.effort[:, rig.joints.index(motor)])
        unit = "N" if motor in rig.sliding_joints else "N·m"
        numbers.append(quantity(f"peak_effort_{motor}", f"Peak effort, {motor}", most, unit, limit))

    def plot(title: str, joints: Sequence[str], values: Array) -> list[Plot]:
        """The other joints' lines are left blank, so that each joint keeps its colour."""
        if len(joints) == 1 < len(rig.joints):  # one line gets no legend
            title += f", {joints[0]}"
        shown = np.where(np.isin(rig.joints, joints), values, math.nan)
        return [Plot(title, lines_of(t, rig.joints, shown))] if joints else []

    plots = [
        *plot("Angle (°)", rig.turning_joints, np.degrees(run.position)),
        *plot("Position (m)", rig.sliding_joints, run.position),
        *plot(f"Speed ({rig.units(rig.joints, 'rad/s', 'm/s')})", rig.joints, run.velocity),
        *plot(f"Effort ({rig.units(rig.motors, 'N·m', 'N')})", rig.motors, run.effort),
    ]
    return with_energy(run, Summary(numbers, plots, {}, events, settled))


def _format_position(position: float, sliding: bool) -> str:
    """Adding 0.0 turns a rounded −0.0 into 0.0."""
    if math.isnan(position):
        return "not recorded"
    if sliding:
        return f"{round(position, 3) + 0.0:.3f} m"
    return f"{round(math.degrees(wrap(position)), 1) + 0.0:.1f}°"
