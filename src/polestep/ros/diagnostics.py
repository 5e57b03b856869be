"""A node's line on /diagnostics: what it is doing, its achieved rate, and its recent warnings."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from polestep.settings.errors import one_line

OK, WARN, ERROR = 0, 1, 2  # the levels of REP-107
_WARNING_SHOWN = 3.0  # s that a warning stays in the diagnostics, and until it is logged again
_NEWS_PERIOD = 0.05  # s, at least, between two announcements


@dataclass
class Status:
    """What a node has to say of itself."""

    level: int = OK
    message: str = "running"
    values: dict[str, object] = field(default_factory=dict)


class Diagnostics:
    """Call `tick` once a second. `diagnose` gives the node's own part of each line."""

    def __init__(self, node: Node, diagnose: Callable[[], Status]) -> None:
        self._node, self._diagnose = node, diagnose
        self._logged: dict[str, tuple[float, str]] = {}
        self._warning = (-_WARNING_SHOWN, "")
        self._wanted_rate = self._achieved_rate = 0.0
        self._cycles, self._counted_since = 0, time.monotonic()
        self._news: tuple[float, object] = (-_NEWS_PERIOD, None)
        self._in_order = threading.RLock()  # so that no thread's line goes out after a newer one
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def expect_rate(self, rate: float) -> None:
        """Warn in the diagnostics when `count_cycle` is called less often than this."""
        if rate != self._wanted_rate:
            self._wanted_rate, self._achieved_rate = rate, 0.0
            self._cycles, self._counted_since = 0, time.monotonic()

    def count_cycle(self) -> None:
        """Count one cycle of the node's main loop."""
        self._cycles += 1

    def warn(self, subject: str, text: str) -> None:
        """Log a warning, at most once a second for each subject, and show it in the diagnostics."""
        now, text = time.monotonic(), one_line(text[:500])
        self._warning = (now, text)
        then, last = self._logged.get(subject, (-_WARNING_SHOWN, ""))
        if now - then >= (_WARNING_SHOWN if text == last else 1.0):
            self._logged[subject] = (now, text)
            self._node.get_logger().warning(text)
            self.publish()

    def withdraw(self, text: str) -> None:
        """Stop showing a warning that no longer holds."""
        if self._warning[1] == text:
            self._warning = (-_WARNING_SHOWN, "")

    def announce(self, news: object) -> None:
        """Publish now if this differs from the last news, unless that was a moment ago."""
        then, last = self._news
        if news != last and (now := time.monotonic()) - then >= _NEWS_PERIOD:
            self._news = (now, news)
            self.publish()

    def publish(self) -> None:
        """Publish the diagnostics now, rather than within a second."""
        with self._in_order:
            self._publisher.publish(self._report())

    def tick(self) -> None:
        """Measure the rate, and publish."""
        now = time.monotonic()
        if now - self._counted_since > 0.5:  # a timer may fire twice in a row after a freeze
            self._achieved_rate = self._cycles / (now - self._counted_since)
            self._cycles, self._counted_since = 0, now
        self.publish()

    def _report(self) -> DiagnosticArray:
        status = self._diagnose()
        notes = [status.message]
        if self._achieved_rate:
            status.values.setdefault("rate", f"{self._achieved_rate:.1f}")
            if self._achieved_rate < 0.9 * self._wanted_rate:
                notes.append(
                    f"missing its rate: {self._achieved_rate:.0f} of {self._wanted_rate:g} Hz"
                )
                if status.level == OK:
                    status.values["warning"] = f"the node {self._node.get_name()} is {notes[-1]}"
        if time.monotonic() - self._warning[0] < _WARNING_SHOWN and self._warning[1] not in notes:
            notes.append(self._warning[1])
            status.values["warning"] = self._warning[1]
        line = DiagnosticStatus(
            level=bytes([max(status.level, WARN if len(notes) > 1 else OK)]),
            name=self._node.get_fully_qualified_name().lstrip("/"),
            message="; ".join(notes),
            hardware_id="polestep",
            values=[KeyValue(key=key, value=str(value)) for key, value in status.values.items()],
        )
        array = DiagnosticArray(status=[line])
        array.header.stamp = self._node.get_clock().now().to_msg()
        return array
