"""The figures and plots of a run of any servos."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.figures.colours import in_charts
from polestep.figures.measures import peak, rms
from polestep.figures.recording import Recording
from polestep.figures.summary import Measure, Plot, Summary, lines_of, quantity
from polestep.numerics.arrays import Array

_SPEED_SPAN = 4  # cycles of the servo bus; over just one, the jitter of its stamps reads as speed


def servo_summary(run: Recording, joints: Sequence[str]) -> Summary:
    """Say how closely the servos followed their commands. The last plot is of the error."""
    t = run.time
    wanted = np.column_stack([_last_command(run, index) for index in range(len(joints))])
    error = run.position - wanted
    error[run.unanswered] = math.nan  # servos that get no command hold still, with no error at all
    span = min(_SPEED_SPAN, len(t) - 1)
    speed = (run.position[span:] - run.position[:-span]) / (t[span:] - t[:-span])[:, None]
    figures = [
        quantity("rms_error", "Tracking error, RMS", rms(error), "°"),
        _worst("peak_error", "Tracking error, peak", error, "°", joints),
        _worst("peak_speed", "Peak joint speed", speed, "rad/s", joints),
    ]
    plots = [
        Plot(title, lines_of(t, names, np.degrees(run.position[:, [*map(joints.index, names)]])))
        for title, names in in_charts("Angle (°)", joints).items()
    ]
    largest_error = np.degrees(np.fmax.reduce(np.abs(error), axis=1))
    plots.append(Plot("Largest tracking error (°)", {"error": (t, largest_error)}))
    columns = {f"{joint}_wanted": q for joint, q in zip(joints, wanted.T, strict=True)}
    return Summary(figures, plots, columns)


def _last_command(run: Recording, joint: int) -> Array:
    """A message may name only some of the joints."""
    rows = run.rows("joint_commands", run.position.shape[1])
    rows = rows[np.isfinite(rows[:, 1 + joint])]
    return run.newest(rows[:, 0], rows[:, 1 + joint])


def _worst(name: str, label: str, by_joint: Array, unit: str, joints: Sequence[str]) -> Measure:
    peaks = [peak(column) for column in by_joint.T]
    worst = int(np.argmax(np.nan_to_num(peaks)))
    figure = quantity(name, label, peaks[worst], unit)
    return figure._replace(text=f"{figure.text}, {joints[worst]}") if peaks[worst] > 0 else figure
