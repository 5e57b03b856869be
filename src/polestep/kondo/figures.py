"""The figures and plots of a run of any servos."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.numerics.arrays import Array
from polestep.rig.figures.colours import in_charts
from polestep.rig.figures.measures import peak, rms
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import Measure, Plot, Summary, lines_of, quantity

_SPEED_SPAN = 4  # cycles of the servo bus; over just one, the jitter of its stamps reads as speed


def servo_summary(run: Recording, joints: Sequence[str], command_timeout: float = 0.2) -> Summary:
    """Return figures and plots of how closely the servos followed their commands.

    The last plot is of the tracking error.

    Args:
        run: The recorded states and commands.
        joints: The names of the columns of `run.position`.
        command_timeout: A joint has no error once its last command is older than this, in s.
    """
    t = run.time
    commands = [_command_in_force(run, index, command_timeout) for index in range(len(joints))]
    wanted = np.column_stack(commands)
    error = run.position - wanted
    span = min(_SPEED_SPAN, len(t) - 1)
    turns = run.position[span:] - run.position[:-span]
    durations = t[span:] - t[:-span]
    speed = turns / durations[:, None]
    figures = [
        quantity("rms_error", "Tracking error, RMS", rms(error), "°"),
        _worst("peak_error", "Tracking error, peak", error, "°", joints),
        _worst("peak_speed", "Peak joint speed", speed, "rad/s", joints),
    ]
    plots = []
    for title, names in in_charts("Angle (°)", joints).items():
        indices = [joints.index(name) for name in names]
        degrees = np.degrees(run.position[:, indices])
        plots.append(Plot(title, lines_of(t, names, degrees)))
    largest_error = np.degrees(np.fmax.reduce(np.abs(error), axis=1))
    plots.append(Plot("Largest tracking error (°)", {"error": (t, largest_error)}))
    columns = {f"{joint}_wanted": q for joint, q in zip(joints, wanted.T, strict=True)}
    return Summary(figures, plots, columns)


def _command_in_force(run: Recording, joint: int, timeout: float) -> Array:
    """Return the joint's command at each state, or NaN. A message may name only some joints."""
    rows = run.rows("joint_commands", run.position.shape[1])
    rows = rows[np.isfinite(rows[:, 1 + joint])]
    times = rows[:, 0]
    angles = rows[:, 1 + joint]
    age = run.time - run.newest(times, times)
    return np.where(age <= timeout, run.newest(times, angles), math.nan)


def _worst(name: str, label: str, by_joint: Array, unit: str, joints: Sequence[str]) -> Measure:
    """Return the largest peak in an array of shape (samples, joints), with its joint's name."""
    peaks = [peak(column) for column in by_joint.T]
    worst = int(np.argmax(np.nan_to_num(peaks)))
    figure = quantity(name, label, peaks[worst], unit)
    if peaks[worst] > 0:
        return figure._replace(text=f"{figure.text}, {joints[worst]}")
    return figure
