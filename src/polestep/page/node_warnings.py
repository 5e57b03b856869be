"""Keep each node's warning for long enough to be read. Time is an argument, in seconds.

A node has a warning in its diagnostics for only 3 s, and a busy tab may get no frame in that time.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from polestep.page.wording import reading_time
from polestep.rig.panel.live_state import WARN, NodeStatus

# A warning that ends sooner than this did not time out. Its node took it back, as no longer true.
_WITHDRAWN_WITHIN = 2.0  # s


class NodeWarning(NamedTuple):
    """A warning, and when its node first gave it."""

    text: str
    since: float


class IgnoredMessage(NamedTuple):
    """What a node says when it refuses a message."""

    topic: str
    reason: str


class RecentWarnings:
    """`by_node` has each node's last warning, for as long as it is to be shown."""

    def __init__(self) -> None:
        self.by_node: dict[str, NodeWarning] = {}

    def update(self, nodes: Mapping[str, NodeStatus], now: float) -> None:
        """Take each node's newest diagnostics."""
        for node, status in nodes.items():
            text = warning_of(status)
            if text and not is_a_missed_rate(text):
                self.by_node[node] = NodeWarning(text, status.since)
            elif node in self.by_node:
                warning = self.by_node[node]
                was_withdrawn = status.heard - warning.since < _WITHDRAWN_WITHIN
                has_been_read = now >= warning.since + reading_time(warning.text)
                if was_withdrawn or has_been_read:
                    del self.by_node[node]
        for node in self.by_node.keys() - nodes.keys():
            del self.by_node[node]


def warning_of(status: NodeStatus) -> str:
    """Return the warning that a node gives now, or "". An error takes the place of a warning."""
    if status.level != WARN:
        return ""
    return status.values.get("warning", "")


def is_a_missed_rate(warning: str) -> bool:
    """Return whether it is the warning that any node gives on a busy computer."""
    return "is missing its rate" in warning


def ignored_message(warning: str) -> IgnoredMessage | None:
    """Return the topic and the reason, if a warning says that a message was ignored."""
    found = re.fullmatch(r"Ignored (\w+): (.*)", warning)
    if found is None:
        return None
    return IgnoredMessage(topic=found[1], reason=found[2])
