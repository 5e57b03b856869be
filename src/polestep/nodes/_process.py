"""Run a node as a process: start it, spin it, and leave cleanly on a signal."""

import signal
import sys
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from polestep.errors import UserError
from polestep.nodes._base import RigNode

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def fastest_executor() -> Any:
    """Return the events executor where rclpy has one: it takes a third of the CPU."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor()
    return EventsExecutor()


def run(make_node: Callable[[], RigNode[Any]]) -> None:
    """Spin until a signal comes, then close the node. A UserError exits with 2."""
    # A signal only sets a flag, so no callback and no clean-up is ever cut short.
    signals: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = fastest_executor()
    try:
        node = make_node()
        try:
            executor.add_node(node)
            while not signals:
                executor.spin_once(timeout_sec=0.1)
        finally:
            node.close()
            executor.remove_node(node)
            node.destroy_node()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        for number in _SIGNALS:  # Python restores the default handlers on its way out, but not this
            signal.signal(number, signal.SIG_IGN)
        executor.shutdown()
        rclpy.try_shutdown()
