"""The page's two seams with ROS: what it has heard of the rig, and what it may ask of it."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

Point = Sequence[float]

_LEVELS = ("#2f9e44", "#f08c00", "#e03131", "#868e96")  # REP-107: OK, WARN, ERROR, STALE
_SILENCE, _FORGOTTEN = 3.5, 60.0  # s until a node is shown as silent, and no longer shown
_MAX_LINES, _MAX_TEXT = 20, 300


class Link(Protocol):
    """Commands to the rig. None blocks; a refusal comes back through `Live.complain`."""

    def push(self, joint: str, effort: float) -> None: ...
    def aim_cart(self, x: float) -> None: ...
    def aim_tip(self, x: float, z: float) -> None: ...
    def place_feet(self, soles: Sequence[Point]) -> None: ...
    def start_motion(self, name: str) -> None: ...
    def walk(self, forward: float, left: float) -> None: ...
    def call(self, service: str, flag: bool | None = None) -> None: ...
    def configure(self, values: Mapping[str, Any]) -> None: ...


class Line(NamedTuple):
    """A node's diagnostics."""

    level: int
    message: str
    values: dict[str, str]
    time: float


@dataclass
class Live:
    """The newest of everything. Times are the monotonic clock's."""

    signals: dict[str, float] = field(default_factory=dict)  # such as `position/cart`
    parameters: dict[str, Any] = field(default_factory=dict)  # the controller's
    soles: Sequence[Point] = ()  # left and right in base_link, from `foot_targets`
    lines: dict[str, Line] = field(default_factory=dict)

    def hear(self, node: str, line: Line) -> None:
        """Take a node's diagnostics."""
        self.lines = {n: l for n, l in self.lines.items() if line.time - l.time < _FORGOTTEN}
        if node in self.lines or len(self.lines) < _MAX_LINES:
            self.lines[node] = line

    def complain(self, text: str, now: float) -> None:
        """Show for a few seconds why a command failed."""
        self.lines[""] = Line(2, text, {}, now)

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
