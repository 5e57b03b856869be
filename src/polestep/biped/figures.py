"""The figures and plots of a run of the biped."""

import math
from typing import Any

import numpy as np

from polestep.biped.joints import JOINTS, LEFT_LEG, LEG_JOINTS, RIGHT_LEG
from polestep.biped.settings import LegBridgeSettings
from polestep.figures.measures import peak, rms
from polestep.figures.recording import Recording
from polestep.figures.summary import Measure, Plot, Summary, lines_of, quantity
from polestep.numerics.arrays import Array, Pair

_SPEED_SPAN = 4  # cycles of the servo bus; over just one, the jitter of its stamps reads as speed


def read_velocity(message: Any, arrival: int) -> Pair:
    """Return the speed forward and to the left, of a Twist or a TwistStamped."""
    linear = getattr(message, "twist", message).linear
    return linear.x, linear.y


def read_position(message: Any, arrival: int) -> tuple[float, float, float]:
    """Return an Odometry's position."""
    point = message.pose.pose.position
    return point.x, point.y, point.z


def summary(run: Recording, settings: LegBridgeSettings) -> Summary:
    """Say how closely the servos followed their commands, and where the body went."""
    t, joints = run.time, JOINTS
    wanted = np.column_stack([run.held("joint_commands", index) for index in range(len(joints))])
    error = run.position - wanted
    error[run.unanswered] = math.nan  # servos that get no command hold still, with no error at all
    span = min(_SPEED_SPAN, len(t) - 1)
    speed = (run.position[span:] - run.position[:-span]) / (t[span:] - t[:-span])[:, None]
    figures = [
        quantity("rms_error", "Tracking error, RMS", rms(error), "°"),
        _worst("peak_error", "Tracking error, peak", error, "°"),
        _worst("peak_speed", "Peak joint speed", speed, "rad/s"),
    ]
    columns = {f"{joint}_wanted": q for joint, q in zip(joints, wanted.T, strict=True)}
    paths, heights = {}, {}
    for topic, name in (("odom", "odometry"), ("ground_truth", "physics")):
        if topic in run.topics:
            when, x, y, z = run.topics[topic].T
            paths[name], heights[name] = (x, y), (when, 1000 * z)
            moved = math.hypot(x[-1] - x[0], y[-1] - y[0])
            figures.append(Measure(f"moved_{topic}", f"Moved, by {name}", moved, f"{moved:.3f} m"))
            columns |= {f"{topic}_{axis}": run.held(topic, i) for i, axis in enumerate("xyz")}
    names = [joint.replace("_", " ") for joint in LEG_JOINTS]
    left, right = (run.position[:, [JOINTS.index(j) for j in leg]] for leg in (LEFT_LEG, RIGHT_LEG))
    commanded = np.column_stack([run.held("cmd_vel", axis, before=0.0) for axis in range(2)])
    largest_error = np.degrees(np.fmax.reduce(np.abs(error), axis=1))
    plots = [
        Plot("Left leg (°)", lines_of(t, names, np.degrees(left))),
        Plot("Right leg (°)", lines_of(t, names, np.degrees(right))),
        Plot("Largest tracking error (°)", {"error": (t, largest_error)}),
        Plot("Path of the body, x and y (m)", paths, path=True),
        Plot("Last cmd_vel (m/s)", lines_of(t, ("forward", "left"), commanded)),
        Plot("Height of the hips (mm)", heights),
    ]
    return Summary(figures, plots, columns)


def _worst(name: str, label: str, by_joint: Array, unit: str) -> Measure:
    peaks = [peak(column) for column in by_joint.T]
    worst = int(np.argmax(np.nan_to_num(peaks)))
    figure = quantity(name, label, peaks[worst], unit)
    return figure._replace(text=f"{figure.text}, {JOINTS[worst]}") if peaks[worst] > 0 else figure
