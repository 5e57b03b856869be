"""Run a node as a process: start it, spin it, and leave cleanly on a signal."""

import argparse
import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from polestep.control.user_code.controller import controller_file
from polestep.numerics.arrays import clip
from polestep.rig.definition import Rig
from polestep.rig.registry import find_rig
from polestep.ros.node import RigNode
from polestep.ros.output import output_that_never_waits
from polestep.ros.rclpy_internals import fastest_executor
from polestep.ros.startup.discovery import quick_discovery
from polestep.settings.errors import UserError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LONGEST_QUEUE = 200  # events
_LONGEST_DELAY = 0.5  # s for which an event may wait in that queue
_FLOOD_SECONDS = 10.0
_LONGEST_EXIT = 30  # s
_SHORTEST_WAIT, _LONGEST_WAIT = 1e-5, 0.1  # s; with no time-out the events executor spins the CPU

stop_signals: list[int] = []  # those that this process has had


def run(make_node: Callable[[], RigNode[Any]]) -> None:
    """Spin until a signal comes, then close the node. A UserError exits with 2."""
    # A signal only sets a flag, so no callback and no clean-up is ever cut short.
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: stop_signals.append(number))
    os.environ.update(quick_discovery())
    try:
        with output_that_never_waits():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = make_node()
            try:
                _spin(node)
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
    """Fast DDS can hang as a node leaves, with Python's lock held. Only the system can end that."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LONGEST_EXIT)


def named_rig() -> Rig | None:
    """Return the user's rig, if the command line names one before `--ros-args`."""
    addresses = [word for word in _command_line()[1] if ":" in word and ":=" not in word]
    return find_rig(addresses[0]) if addresses else None


def named_controller() -> Path | None:
    """Return the file after `--controller`. It is no parameter, so that no bag can name code."""
    name = _command_line()[0].controller
    return controller_file(name) if name else None


def _command_line() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--controller")
    return parser.parse_known_args(remove_ros_args(sys.argv)[1:])


def required_rig() -> Rig:
    """Return that rig, or raise UserError."""
    if not (rig := named_rig()) or not rig.make_controller:
        raise UserError("Name a rig that has a make_controller as the first argument: module:NAME.")
    return rig


def _spin(node: RigNode[Any]) -> None:
    """The events executor queues an event for every message, so a flood starves all else.

    So does a slow callback. When the queue grows long or slow, drop it, and for a while use the
    executor that takes turns.
    """
    while not stop_signals:
        with _attached(fastest_executor(), node) as executor:
            while _keeps_up(executor, node):
                if stop_signals:
                    return
        with _attached(SingleThreadedExecutor(), node) as executor:
            until = time.monotonic() + _FLOOD_SECONDS
            while time.monotonic() < until and not stop_signals:
                _take_one(executor, node)


def _keeps_up(executor: Any, node: RigNode[Any]) -> bool:
    """Take some events, and return whether that has dealt with all that were waiting before."""
    last_in_line = executor.create_task(lambda: None)
    deadline = time.monotonic() + _LONGEST_DELAY
    for _ in range(_LONGEST_QUEUE):
        _take_one(executor, node)
        if stop_signals:
            return True
        if time.monotonic() > deadline:
            break
    return bool(last_in_line.done())


def _take_one(executor: Any, node: RigNode[Any]) -> None:
    """Run the node's main loop if it is due, and then wait for one event or for the next run."""
    wait = _LONGEST_WAIT
    if node.main_loop:
        node.main_loop.run_if_due()
        wait = clip(node.main_loop.seconds_left(), _SHORTEST_WAIT, _LONGEST_WAIT)
    # An event can still be in the queue when its subscription or publisher has been destroyed.
    with contextlib.suppress(InvalidHandle):
        executor.spin_once(timeout_sec=wait)


@contextlib.contextmanager
def _attached(executor: Any, node: RigNode[Any]) -> Iterator[Any]:
    executor.add_node(node)
    try:
        yield executor
    finally:
        executor.remove_node(node)
        executor.shutdown()
