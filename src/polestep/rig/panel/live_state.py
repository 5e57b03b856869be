"""What the page has heard of the rig. Times are in seconds, on the monotonic clock."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

OK, WARN, ERROR = 0, 1, 2  # the levels of REP-107
TRUE_POSE = "true"  # the kind of signal that a simulator's word on a walking base has

_FORGOTTEN = 60.0  # s until a silent node is no longer shown
_MAX_NODES, _MAX_SIGNALS = 20, 500

Point = tuple[float, float, float]


class NodeStatus(NamedTuple):
    """A node's diagnostics."""

    level: int
    message: str
    values: Mapping[str, str]
    heard: float
    since: float  # when it first said this


@dataclass
class Live:
    """The newest of everything."""

    signals: dict[str, float] = field(default_factory=dict)  # such as `position/JOINT`
    parameters: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    poses: dict[str, list[Point]] = field(default_factory=dict)  # by topic
    published: dict[str, Any] = field(default_factory=dict)  # by the page itself, by topic
    published_at: dict[str, float] = field(default_factory=dict)  # and when
    nodes: dict[str, NodeStatus] = field(default_factory=dict)
    last_state: float = -math.inf  # when the plant last sent one

    def set_signal(self, name: str, value: float) -> None:
        """Take a finite value."""
        if math.isfinite(value) and (name in self.signals or len(self.signals) < _MAX_SIGNALS):
            self.signals[name] = float(value)

    def hear(
        self, node: str, level: int, message: str, values: Mapping[str, str], now: float
    ) -> None:
        """Take a node's diagnostics."""
        self.nodes = {name: s for name, s in self.nodes.items() if now - s.heard < _FORGOTTEN}
        last = self.nodes.get(node)
        if last or len(self.nodes) < _MAX_NODES:
            since = now
            if last and last.values.get("warning", last.message) == values.get("warning", message):
                since = last.since
            self.nodes[node] = NodeStatus(level, message, values, now, since)

    def value(self, node: str, key: str) -> str | None:
        """Return a value from a node's diagnostics, if it has given one."""
        return self.nodes[node].values.get(key) if node in self.nodes else None

    def acts_on(self, node: str, name: str) -> bool:
        """Return whether a parameter or a topic acts on a node. A user's file may ignore it."""
        return node in self.nodes and name not in (self.value(node, "ignores") or "").split()

    def any_node_is(self, key: str) -> bool:
        """Return whether some node's diagnostics have this value as true, such as `paused`."""
        return any(status.values.get(key) == "True" for status in self.nodes.values())
