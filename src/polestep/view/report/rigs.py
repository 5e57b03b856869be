"""What matters about a run of each rig: its figures, its plots and its columns."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polestep.cartpole.balance import furthest_target
from polestep.numerics.plant import Array, wrap
from polestep.view.report.measures import jumps, peak, rms, settling_times
from polestep.view.report.run import Run
from polestep.view.topics import ENERGIES, JOINTS

POLE_BAND, CART_BAND, TIP_BAND = math.radians(5), 0.02, 0.001  # rad, m, m
_SPEED_SPAN = 4  # cycles of the servo bus; over just one, the jitter of its stamps reads as speed


@dataclass(frozen=True)
class Plot:
    """Lines of y against x. A name that starts with `wanted` is drawn dashed."""

    title: str
    lines: dict[str, tuple[Array, Array]]
    limits: tuple[float, ...] = ()  # each is marked above and below zero
    path: bool = False  # a path in space, to scale, and not a signal over time


@dataclass
class Summary:
    """Everything that a report shows."""

    figures: dict[str, str] = field(default_factory=dict)
    plots: list[Plot] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)  # SI units, a row for each state
    events: Array = field(default_factory=lambda: np.empty(0))  # pushes, new targets and resets


def summarise(rig: str, run: Run, parameters: dict[str, Any]) -> Summary:
    """`parameters` are the plant's, by dotted key."""
    summary = {"cartpole": _cartpole, "arm": _arm, "biped": _biped}[rig](run, parameters)
    summary.figures["Achieved rate"] = f"{run.rate:.1f} Hz of {parameters['rate']:g}"
    summary.figures["Duration"] = f"{run.time[-1]:.1f} s"
    states = {
        f"{joint}_{name}": getattr(run, name)[:, index]
        for name in ("position", "velocity", "effort")
        for index, joint in enumerate(JOINTS[rig])
    }
    summary.columns = {"time": run.time, **states, **summary.columns}
    return summary


def _cartpole(run: Run, parameters: dict[str, Any]) -> Summary:
    t, x, force = run.time, run.position[:, 0], run.effort[:, 0]
    when, targets = _cart_targets(run, parameters)
    angle, target = wrap(run.position[:, 1]), run.newest(when, targets, before=0.0)
    events = np.concatenate([run.rows("disturbance")[:, 0], when, jumps(t, x), jumps(t, angle)])
    upright = (np.abs(angle) <= POLE_BAND) & ~run.unanswered
    settled = upright & (np.abs(x - target) <= CART_BAND)
    figures = {
        "Pole within 5° after": _seconds(settling_times(t, upright, events)[0]),
        **_settling(t, settled, events, "5°, 2 cm"),
        "Peak force": _number(peak(force), "N", parameters["force_limit"]),
        "Cart travel": _number(peak(x), "m", parameters["track_limit"]),
    }
    # Unwrapped, a swing through the bottom is one line. Whole turns are dropped at the top.
    shown = np.unwrap(np.nan_to_num(angle))
    turns = np.round(shown / math.tau)
    next_top = np.searchsorted(np.flatnonzero(upright), np.arange(len(t)))
    shown -= math.tau * np.append(turns[upright], turns[-1])[next_top]
    plots = [
        Plot("Pole angle (°)", {"pole": (t, np.degrees(shown))}),
        Plot("Cart position (m)", {"cart": (t, x), "wanted": (t, target)}),
        Plot("Force (N)", {"force": (t, force)}, limits=(parameters["force_limit"],)),
        Plot("Pole speed (rad/s)", {"pole": (t, run.velocity[:, 1])}),
    ]
    return _with_energy(run, Summary(figures, plots, {"cart_target": target}, events))


def _cart_targets(run: Run, parameters: dict[str, Any]) -> tuple[Array, Array]:
    """Return when the target changed and to what, once it is kept away from the rail's ends."""
    furthest = parameters["track_limit"]
    if "cartpole_lqr" in run.nodes or not run.nodes:  # another controller may go right to the end
        furthest = furthest_target(furthest, parameters["model.pole_length"])
    when, asked = run.rows("cart_target").T
    when, targets = when[np.isfinite(asked)], asked[np.isfinite(asked)].clip(-furthest, furthest)
    new = np.diff(targets, prepend=0.0) != 0
    return when[new], targets[new]


def _arm_goals(run: Run, parameters: dict[str, Any], tip: Array) -> tuple[Array, Any]:
    """Return when the arm got a new goal, and for each state whether it was still on its way."""
    l1, l2 = parameters["model.l1"], parameters["model.l2"]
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


def _arm(run: Run, parameters: dict[str, Any]) -> Summary:
    def tip(q1: Array, q2: Array) -> Array:
        l1, l2 = parameters["model.l1"], parameters["model.l2"]
        return np.array([l1 * f(q1) + l2 * f(q1 + q2) for f in (np.cos, np.sin)])

    t, joints = run.time, JOINTS["arm"]
    # A silent controller leaves its last reference in force, so that a fall counts against it.
    rows = np.arange(len(t))
    last_known = np.maximum.accumulate(np.where(np.isfinite(run.reference[:, 0]), rows, 0))
    wanted = run.reference[np.where(run.unanswered, last_known, rows)].T
    (x, z), (wanted_x, wanted_z) = tip(*run.position.T), tip(*wanted)
    error = np.hypot(x - wanted_x, z - wanted_z)
    goals, under_way = _arm_goals(run, parameters, np.array([x, z]))
    resets = [jumps(t, q) for q in run.position.T]
    events = np.concatenate([run.rows("disturbance")[:, 0], goals, *resets])
    settled = ~((error > TIP_BAND) | under_way | run.unanswered)
    figures = {
        "Tracking error, RMS": _number(1000 * rms(error), "mm"),
        "Tracking error, peak": _number(1000 * peak(error), "mm"),
        **(_settling(t, settled, events, "1 mm") if rms(error) >= 0 or goals.size else {}),
    }
    for joint, torque, limit in zip(joints, run.effort.T, parameters["torque_limit"], strict=True):
        figures[f"Peak torque, {joint}"] = _number(peak(torque), "N·m", limit)
    plots = [
        Plot("Joint angles (°)", _lines(t, joints, np.degrees(run.position))),
        Plot("Tip path, x and z (m)", {"tip": (x, z), "wanted": (wanted_x, wanted_z)}, path=True),
        Plot("Torque (N·m)", _lines(t, joints, run.effort)),
        Plot("Tracking error at the tip (mm)", {"error": (t, 1000 * error)}),
    ]
    columns = {f"{joint}_wanted": q for joint, q in zip(joints, wanted, strict=True)}
    columns |= {"tip_x": x, "tip_z": z, "tip_error": error}
    return _with_energy(run, Summary(figures, plots, columns, events))


def _biped(run: Run, _: dict[str, Any]) -> Summary:
    t, joints = run.time, JOINTS["biped"]
    wanted = np.column_stack([run.held("joint_commands", index) for index in range(len(joints))])
    error = np.degrees(run.position - wanted)
    error[run.unanswered] = math.nan  # servos that get no command hold still, with no error at all
    span = min(_SPEED_SPAN, len(t) - 1)
    speed = (run.position[span:] - run.position[:-span]) / (t[span:] - t[:-span])[:, None]
    figures = {
        "Tracking error, RMS": _number(rms(error), "°"),
        "Tracking error, peak": _worst(error, "°"),
        "Peak joint speed": _worst(speed, "rad/s"),
    }
    columns = {f"{joint}_wanted": q for joint, q in zip(joints, wanted.T, strict=True)}
    paths, heights = {}, {}
    for topic, name in (("odom", "odometry"), ("ground_truth", "physics")):
        if topic in run.topics:
            when, x, y, z = run.topics[topic].T
            paths[name], heights[name] = (x, y), (when, 1000 * z)
            figures[f"Moved, by {name}"] = f"{math.hypot(x[-1] - x[0], y[-1] - y[0]):.3f} m"
            columns |= {f"{topic}_{axis}": run.held(topic, i) for i, axis in enumerate("xyz")}
    names, angles = [joint[2:].replace("_", " ") for joint in joints[:5]], np.degrees(run.position)
    commanded = np.column_stack([run.held("cmd_vel", axis, before=0.0) for axis in range(2)])
    plots = [
        Plot("Left leg (°)", _lines(t, names, angles[:, :5])),
        Plot("Right leg (°)", _lines(t, names, angles[:, 5:])),
        Plot("Largest tracking error (°)", {"error": (t, np.fmax.reduce(np.abs(error), axis=1))}),
        Plot("Path of the body, x and y (m)", paths, path=True),
        Plot("Last cmd_vel (m/s)", _lines(t, ("forward", "left"), commanded)),
        Plot("Height of the hips (mm)", heights),
    ]
    return Summary(figures, plots, columns)


def _with_energy(run: Run, summary: Summary) -> Summary:
    found = {t.removeprefix("energy/"): run.topics[t] for t in ENERGIES if t in run.topics}
    lines = {name: (rows[:, 0], rows[:, 1]) for name, rows in found.items()}
    residual = {"residual": lines.pop("residual")} if "residual" in lines else {}
    largest = peak(residual["residual"][1]) if residual else math.nan
    summary.figures["Energy residual"] = _number(largest, "J")
    summary.plots += [Plot("Energy (J)", lines), Plot("Energy residual (J)", residual)]
    summary.columns |= {topic.replace("/", "_"): run.held(topic) for topic in ENERGIES}
    return summary


def _settling(time: Array, inside: Any, events: Array, band: str) -> dict[str, str]:
    first, *later = settling_times(time, inside, events)
    figures = {f"Settling time ({band})": _seconds(first)}
    if later:  # a part that the next event cut short says nothing, but the last one does
        slowest = peak(np.array(later))
        unfinished = math.isnan(later[-1]) and not math.isnan(slowest)
        figures["Slowest recovery"] = _seconds(slowest) + (", last unsettled" if unfinished else "")
    return figures


def _lines(time: Array, names: Any, values: Array) -> dict[str, tuple[Array, Array]]:
    return {name: (time, column) for name, column in zip(names, values.T, strict=True)}


def _worst(by_joint: Array, unit: str) -> str:
    peaks = [peak(column) for column in by_joint.T]
    worst = int(np.argmax(np.nan_to_num(peaks)))
    return _number(peaks[worst], unit) + (f", {JOINTS['biped'][worst]}" if peaks[worst] > 0 else "")


def _seconds(value: float) -> str:
    return "not reached" if math.isnan(value) else f"{value:.2f} s"


def _number(value: float, unit: str, limit: float = 0.0) -> str:
    if math.isnan(value):
        return "not recorded"
    digits = f"{value:.0f}" if value >= 100 else f"{value:#.3g}"
    return f"{digits} {unit}".replace(" °", "°") + (f" of {limit:g}" if limit else "")
