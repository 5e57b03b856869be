"""The figures and plots of a run of the biped."""

import math
from typing import Any

import numpy as np

from polestep.biped.legs.joints import JOINTS, LEFT_LEG, LEG_JOINTS, RIGHT_LEG
from polestep.biped.legs.rotations import from_quaternion, to_angles
from polestep.kondo.figures import servo_summary
from polestep.kondo.settings import BridgeSettings
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import Measure, Plot, Summary, lines_of, quantity


def read_velocity(message: Any, arrival: int) -> tuple[float, float, float]:
    """Return the speed forward, to the left and round, of a Twist or a TwistStamped."""
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.linear.y, twist.angular.z


def read_pose(message: Any, arrival: int) -> tuple[float, float, float, float]:
    """Return an Odometry's position and yaw."""
    point, q = message.pose.pose.position, message.pose.pose.orientation
    _, _, yaw = to_angles(from_quaternion((q.x, q.y, q.z, q.w)))
    return point.x, point.y, point.z, yaw


def summary(run: Recording, settings: BridgeSettings) -> Summary:
    """Say how closely the servos followed their commands, and where the body went."""
    t, servos = run.time, servo_summary(run, JOINTS, settings.command_timeout)
    figures, columns = servos.figures, servos.columns
    paths, heights = {}, {}
    for topic, name in (("odom", "odometry"), ("ground_truth", "physics")):
        if topic in run.topics:
            when, x, y, z, yaw = run.topics[topic].T
            paths[name], heights[name] = (x, y), (when, 1000 * z)
            moved = math.hypot(x[-1] - x[0], y[-1] - y[0])
            figures.append(Measure(f"moved_{topic}", f"Moved, by {name}", moved, f"{moved:.3f} m"))
            turned = np.unwrap(yaw)[-1] - yaw[0]
            figures.append(quantity(f"turned_{topic}", f"Turned, by {name}", turned, "°"))
            columns |= {f"{topic}_{axis}": run.held(topic, i) for i, axis in enumerate("xyz")}
    names = [joint.replace("_", " ") for joint in LEG_JOINTS]
    left, right = (run.position[:, [JOINTS.index(j) for j in leg]] for leg in (LEFT_LEG, RIGHT_LEG))
    commanded = np.column_stack([run.held("cmd_vel", axis, before=0.0) for axis in range(3)])
    plots = [
        Plot("Left leg (°)", lines_of(t, names, np.degrees(left))),
        Plot("Right leg (°)", lines_of(t, names, np.degrees(right))),
        servos.plots[-1],
        Plot("Path of the body, x and y (m)", paths, path=True),
        Plot("Last cmd_vel (m/s, rad/s)", lines_of(t, ("forward", "left", "turn"), commanded)),
        Plot("Height of the hips (mm)", heights),
    ]
    return Summary(figures, plots, columns)
