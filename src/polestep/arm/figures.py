"""The figures and plots of a run of the arm."""

import math
from typing import Any

import numpy as np

from polestep.arm.settings import ArmSimSettings
from polestep.numerics.arrays import SECOND, Array, Pair
from polestep.rig.figures.measures import jumps, peak, rms
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import (
    Plot,
    Summary,
    lines_of,
    quantity,
    settling_figures,
    with_energy,
)

TIP_BAND = 0.001  # m


def read_tip_target(message: Any, arrival: int) -> Pair:
    """Return the target's x and z."""
    return message.point.x, message.point.z


def read_trajectory_length(message: Any, arrival: int) -> tuple[float]:
    """Return the seconds from a trajectory's arrival to its end."""
    if not message.points:
        return (0.0,)
    start, length = message.header.stamp, message.points[-1].time_from_start
    wait = max(start.sec * SECOND + start.nanosec - arrival, 0)
    return ((wait + length.sec * SECOND + length.nanosec) / SECOND,)


def summary(run: Recording, settings: ArmSimSettings) -> Summary:
    """Say how closely the tip followed its reference, and what torques that took."""

    def tip(q1: Array, q2: Array) -> Array:
        l1, l2 = settings.model.l1, settings.model.l2
        return np.array([l1 * f(q1) + l2 * f(q1 + q2) for f in (np.cos, np.sin)])

    t, joints = run.time, settings.model.joints
    # A silent controller leaves its last reference in force, so that a fall counts against it.
    rows = np.arange(len(t))
    last_known = np.maximum.accumulate(np.where(np.isfinite(run.reference[:, 0]), rows, 0))
    wanted = run.reference[np.where(run.unanswered, last_known, rows)].T
    (x, z), (wanted_x, wanted_z) = tip(*run.position.T), tip(*wanted)
    error = np.hypot(x - wanted_x, z - wanted_z)
    goals, under_way = _arm_goals(run, settings, np.array([x, z]))
    resets = [jumps(t, q) for q in run.position.T]
    events = np.concatenate([run.rows("disturbance")[:, 0], goals, *resets])
    settled = ~((error > TIP_BAND) | under_way | run.unanswered)
    has_reference = not math.isnan(rms(error))
    figures = [
        quantity("rms_error", "Tracking error, RMS", rms(error), "mm"),
        quantity("peak_error", "Tracking error, peak", peak(error), "mm"),
        *(settling_figures(t, settled, events, "1 mm") if has_reference or goals.size else []),
    ]
    for joint, torque, limit in zip(joints, run.effort.T, settings.torque_limit, strict=True):
        label = f"Peak torque, {joint}"
        figures.append(quantity(f"peak_torque_{joint}", label, peak(torque), "N·m", limit))
    plots = [
        Plot("Joint angles (°)", lines_of(t, joints, np.degrees(run.position))),
        Plot("Tip path, x and z (m)", {"tip": (x, z), "wanted": (wanted_x, wanted_z)}, path=True),
        Plot("Torque (N·m)", lines_of(t, joints, run.effort)),
        Plot("Tracking error at the tip (mm)", {"error": (t, 1000 * error)}),
    ]
    columns = {f"{joint}_wanted": q for joint, q in zip(joints, wanted, strict=True)}
    columns |= {"tip_x": x, "tip_z": z, "tip_error": error}
    return with_energy(run, Summary(figures, plots, columns, events, settled))


def _arm_goals(run: Recording, settings: ArmSimSettings, tip: Array) -> tuple[Array, Any]:
    """Return when the arm got a new goal, and for each state whether it was still on its way."""
    l1, l2 = settings.model.l1, settings.model.l2
    targets, trajectories = run.rows("tip_target", width=2), run.rows("joint_trajectory")
    distance = np.hypot(targets[:, 1], targets[:, 2])
    targets = targets[(abs(l1 - l2) - 1e-9 <= distance) & (distance <= l1 + l2 + 1e-9)]
    moved = (np.diff(targets[:, 1:], axis=0, prepend=math.nan) != 0).any(axis=1)
    after_a_trajectory = np.diff(np.searchsorted(trajectories[:, 0], targets[:, 0]), prepend=0) > 0
    targets = targets[moved | after_a_trajectory]  # and not the same one, sent again

    times = np.sort(np.concatenate([targets[:, 0], trajectories[:, 0]]))
    under_way = np.zeros(len(run.time), bool)

    def until_the_next(when: float) -> slice:
        following = np.append(times, math.inf)[np.searchsorted(times, when, side="right")]
        return slice(*np.searchsorted(run.time, [when, following]))

    for when, x, z in targets.tolist():
        part = until_the_next(when)
        there = np.hypot(tip[0, part] - x, tip[1, part] - z) <= TIP_BAND
        under_way[part] = ~np.logical_or.accumulate(there)
    for when, seconds in trajectories.tolist():
        part = until_the_next(when)
        under_way[part] = run.time[part] < when + seconds
    return times, under_way
