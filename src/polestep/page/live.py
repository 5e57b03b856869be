"""The page's two links to ROS: what it has heard of the rig, and what it may ask of it."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

_LEVELS = ("#2f9e44", "#f08c00", "#e03131", "#868e96")  # REP-107: OK, WARN, ERROR, STALE
_SILENCE, _FORGOTTEN = 3.5, 60.0  # s until a node is shown as silent, and no longer shown
_MAX_LINES, _MAX_TEXT = 20, 300


class Link(Protocol):
    """Commands to the rig. None blocks; a refusal comes back through `Live.complain`."""

    def send_effort(self, topic: str, joint: str, effort: float) -> None: ...
    def send_number(self, topic: str, number: float) -> None: ...
    def send_text(self, topic: str, text: str) -> None: ...
    def send_point(self, topic: str, frame: str, point: Sequence[float]) -> None: ...
    def send_poses(self, topic: str, frame: str, points: Sequence[Sequence[float]]) -> None: ...
    def send_velocity(self, topic: str, forward: float, left: float) -> None: ...
    def call(self, service: str, flag: bool | None = None) -> None: ...
    def configure(self, values: Mapping[str, Any]) -> None: ...


class NodeStatus(NamedTuple):
    """A node's diagnostics."""

    level: int
    message: str
    values: dict[str, str]
    time: float


@dataclass
class Live:
    """The newest of everything. Times are the monotonic clock's."""

    signals: dict[str, float] = field(default_factory=dict)  # such as `position/JOINT`
    parameters: dict[str, Any] = field(default_factory=dict)  # the controller's
    poses: dict[str, list[tuple[float, ...]]] = field(default_factory=dict)  # positions, by topic
    lines: dict[str, NodeStatus] = field(default_factory=dict)

    def hear(self, node: str, line: NodeStatus) -> None:
        """Take a node's diagnostics."""
        self.lines = {n: l for n, l in self.lines.items() if line.time - l.time < _FORGOTTEN}
        if node in self.lines or len(self.lines) < _MAX_LINES:
            self.lines[node] = line

    def complain(self, text: str, now: float) -> None:
        """Show for a few seconds why a command failed."""
        self.lines[""] = NodeStatus(2, text, {}, now)

    def value(self, node: str, key: str) -> str:
        """Return a value from a node's diagnostics, or nothing."""
        return self.lines[node].values.get(key, "") if node in self.lines else ""

    def number(self, node: str, key: str) -> float | None:
        """Return such a value if it is a finite number."""
        try:
            number = float(self.value(node, key))
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def words(self, now: float) -> str:
        """Return the diagnostics as HTML, the worst first. What a topic said stays text."""
        paused = any(self.value(node, "paused") == "True" for node in self.lines)
        rows = []
        for node, (level, message, values, time) in self.lines.items():
            if now - time > _SILENCE:
                if not node:
                    continue
                level, message = 3, f"silent for {now - time:.0f} s"
            elif level == 0 and "rate" in values and not paused:
                message += f" · {values['rate'].partition('.')[0]} Hz"
            rows.append((-min(level, 3), node, message))
        return "".join(
            f'<div class="line"><i style="background:{_LEVELS[-rank]}"></i><span>'
            f"<b>{html.escape(node[:40])}</b> {html.escape(message[:_MAX_TEXT])}</span></div>"
            for rank, node, message in sorted(rows or [(-3, "", "Waiting for a rig")])
        )
