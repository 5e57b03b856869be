"""Keep two bridges from answering one service. A client would take whichever answer came first."""

import hashlib
import socket
import time
import uuid

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from polestep.errors import UserError

_SILENCE = 3.0  # s after which another bridge counts as gone
_ADVICE = "End one of them, or give each a namespace."


class OtherBridges:
    """On this host, a second bridge cannot start. One on another host is heard on /diagnostics."""

    def __init__(self, node: Node) -> None:
        self._node, self._service = node, node.resolve_service_name("enable")
        self.values = {"service": self._service, "instance": uuid.uuid4().hex[:8]}
        self._heard = -_SILENCE
        # Linux frees the name of an abstract socket when its process ends, however that happens.
        name = f"{node.context.get_domain_id()}{self._service}"
        self._claim = socket.socket(socket.AF_UNIX)
        try:
            self._claim.bind(f"\0polestep-{hashlib.sha256(name.encode()).hexdigest()}")
        except OSError:
            raise UserError(f"Another bridge serves {self._service} already. {_ADVICE}") from None

    def hear(self, message: DiagnosticArray) -> None:
        """Look for another bridge's line."""
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            is_a_twin = values.get("service") == self._service
            if (
                is_a_twin
                and values.get("instance") != self.values["instance"]
                and self._two_serve()
            ):
                self._heard = time.monotonic()

    def problem(self) -> str:
        """Say so while there is another bridge, or else return nothing."""
        if time.monotonic() - self._heard > _SILENCE:
            return ""
        return f"A bridge on another host also serves {self._service}, so both refuse. {_ADVICE}"

    def _two_serve(self) -> bool:
        """A line from a bag that is being played has no stop node behind it."""
        names = [name for name, _ in self._node.get_node_names_and_namespaces()]
        return sum(name.startswith("_") and name.endswith("_stop") for name in names) > 1
