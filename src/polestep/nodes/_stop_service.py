"""A service that a flood on its node's topics cannot hold up."""

import threading
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions


class Hotline:
    """Serves from a hidden node, with a thread and a DDS participant of its own.

    All of a participant's traffic shares one inbox. A request that finds it full is lost, and DDS
    sends it again only seconds later.
    """

    def __init__(
        self, owner: Node, kind: type, service: str, callback: Callable[[Any, Any], Any]
    ) -> None:
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = Node(
            f"_{owner.get_name()}_{service}",
            namespace=owner.get_namespace(),
            context=self._context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._node.create_service(kind, owner.resolve_service_name(service), callback)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._open = True
        self._thread = threading.Thread(target=self._serve, name=service, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop serving."""
        self._open = False
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.shutdown()

    def _serve(self) -> None:
        while self._open:
            self._executor.spin_once(timeout_sec=1.0)
