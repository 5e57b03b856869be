"""A hidden node that spins in a thread of its own, beside the node that it serves."""

import threading
from collections.abc import Callable

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

WAKE_PERIOD = 1.0  # s


class ThreadedNode:
    """Create services on `node`, and then call `start`.

    Args:
        owner: The node whose name and namespace it takes, as `_OWNER_PURPOSE`.
        purpose: One word for what it does.
        context: A context of its own gives it a DDS participant of its own.
    """

    def __init__(self, owner: Node, purpose: str, context: Context | None = None) -> None:
        self.node = Node(
            f"_{owner.get_name()}_{purpose}",
            namespace=owner.get_namespace(),
            context=context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=context)
        self._open = True
        self._thread = threading.Thread(target=self._spin, name=purpose, daemon=True)
        self._on_wake: Callable[[], None] = lambda: None

    def start(self, on_wake: Callable[[], None] = lambda: None) -> None:
        """Start to spin. `on_wake` is called after each event, and at least every WAKE_PERIOD."""
        self._on_wake = on_wake
        self._executor.add_node(self.node)
        self._thread.start()

    def close(self) -> None:
        """Stop spinning, and leave the graph."""
        self._open = False
        self._executor.create_task(lambda: None)  # ends `spin_once`, which `wake` alone does not
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()

    def _spin(self) -> None:
        while self._open:
            self._executor.spin_once(timeout_sec=WAKE_PERIOD)
            self._on_wake()
