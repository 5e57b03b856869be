"""Run a node as a process: start it, spin it, and leave cleanly on a signal."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from polestep.control.user_code.controller import controller_file
from polestep.rig.definition import Rig
from polestep.rig.registry import find_rig
from polestep.ros.node import RigNode
from polestep.ros.output import output_that_never_waits
from polestep.ros.spinning import spin
from polestep.ros.startup.discovery import quick_discovery
from polestep.settings.errors import UserError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LONGEST_EXIT = 30  # s

stop_signals: list[int] = []  # those that this process has received


def run(make_node: Callable[[], RigNode[Any]]) -> None:
    """Make a node, spin it until a signal comes, and close it. A UserError exits with code 2."""
    # A signal only sets a flag, so no callback and no clean-up is ever cut short.
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: stop_signals.append(number))
    os.environ.update(quick_discovery())
    try:
        with output_that_never_waits():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = make_node()
            try:
                spin(node, lambda: bool(stop_signals))
            finally:
                node.close()
                _end_even_if_dds_hangs()
                node.destroy_node()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        for number in _SIGNALS:  # Python restores the default handlers on its way out, but not this
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()


def _end_even_if_dds_hangs() -> None:
    """Have the system end this process after a while.

    Fast DDS can hang as a node leaves. It then holds Python's lock, so no handler could run.
    """
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LONGEST_EXIT)


def named_rig() -> Rig | None:
    """Return the user's rig, if the command line names one before `--ros-args`."""
    _, other_words = _command_line()
    for word in other_words:
        if ":" in word and ":=" not in word:
            return find_rig(word)
    return None


def named_controller() -> Path | None:
    """Return the file after `--controller`, if there is one.

    It is not a ROS parameter, because parameters are recorded, and a bag must never name code.
    """
    options, _ = _command_line()
    if not options.controller:
        return None
    return controller_file(options.controller)


def _command_line() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--controller")
    return parser.parse_known_args(remove_ros_args(sys.argv)[1:])


def required_rig() -> Rig:
    """Return the rig that the command line names, or raise UserError."""
    rig = named_rig()
    if rig is None or not rig.make_controller:
        raise UserError("Name a rig that has a make_controller as the first argument: module:NAME.")
    return rig
