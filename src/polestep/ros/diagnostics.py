"""A node's line on /diagnostics: what it is doing, its achieved rate, and its recent warnings."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from polestep.settings.errors import one_line

OK, WARN, ERROR = 0, 1, 2  # the levels of REP-107
_WARNING_SHOWN = 3.0  # s that a warning stays in the diagnostics, and until it is logged again
_LOG_PERIOD = 1.0  # s, at least, between two different warnings on one subject
_ENOUGH_RATE = 0.9  # of the expected rate
_NEWS_PERIOD = 0.05  # s, at least, between two announcements


@dataclass
class Status:
    """What a node has to say of itself."""

    level: int = OK
    message: str = "running"
    values: dict[str, object] = field(default_factory=dict)


class _Warning(NamedTuple):
    time: float = -math.inf  # s, on the monotonic clock
    text: str = ""


class Diagnostics:
    """Call `tick` once a second. `diagnose` gives the node's own part of each line."""

    def __init__(self, node: Node, diagnose: Callable[[], Status]) -> None:
        self._node = node
        self._diagnose = diagnose
        self._logged: dict[str, _Warning] = {}  # the last warning on each subject
        self._shown = _Warning()
        self._expected_rate = 0.0  # Hz
        self._achieved_rate = 0.0  # Hz; 0 until it has been measured
        self._cycles = 0
        self._counted_since = time.monotonic()
        self._news: object = None
        self._announced_at = -math.inf
        self._in_order = threading.RLock()  # so that no thread's line goes out after a newer one
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def expect_rate(self, rate: float) -> None:
        """Warn in the diagnostics when `count_cycle` is called less often than `rate` (Hz)."""
        if rate != self._expected_rate:
            self._expected_rate = rate
            self._achieved_rate = 0.0
            self._cycles = 0
            self._counted_since = time.monotonic()

    def count_cycle(self) -> None:
        """Count one cycle of the node's main loop."""
        self._cycles += 1

    def warn(self, subject: str, text: str) -> None:
        """Log a warning, at most once a second for each subject, and show it in the diagnostics."""
        warning = _Warning(time.monotonic(), one_line(text[:500]))
        self._shown = warning
        last = self._logged.get(subject, _Warning())
        pause = _WARNING_SHOWN if warning.text == last.text else _LOG_PERIOD
        if warning.time - last.time >= pause:
            self._logged[subject] = warning
            self._node.get_logger().warning(warning.text)
            self.publish()

    def withdraw(self, text: str) -> None:
        """Stop showing a warning that no longer holds."""
        if self._shown.text == text:
            self._shown = _Warning()

    def announce(self, news: object) -> None:
        """Publish now if `news` differs from the last news, unless that was a moment ago."""
        if news == self._news:
            return
        now = time.monotonic()
        if now - self._announced_at >= _NEWS_PERIOD:
            self._news = news
            self._announced_at = now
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
            self._cycles = 0
            self._counted_since = now
        self.publish()

    def _report(self) -> DiagnosticArray:
        status = self._diagnose()
        warnings = []
        if self._achieved_rate:
            status.values.setdefault("rate", f"{self._achieved_rate:.1f}")
        if 0 < self._achieved_rate < _ENOUGH_RATE * self._expected_rate:
            slow = f"missing its rate: {self._achieved_rate:.0f} of {self._expected_rate:g} Hz"
            warnings.append(slow)
            if status.level == OK:
                status.values["warning"] = f"the node {self._node.get_name()} is {slow}"
        shown = self._shown
        is_recent = time.monotonic() - shown.time < _WARNING_SHOWN
        if is_recent and shown.text not in (status.message, *warnings):
            warnings.append(shown.text)
            status.values["warning"] = shown.text
        level = max(status.level, WARN) if warnings else status.level
        line = DiagnosticStatus(
            level=bytes([level]),
            name=self._node.get_fully_qualified_name().lstrip("/"),
            message="; ".join([status.message, *warnings]),
            hardware_id="polestep",
            values=[KeyValue(key=key, value=str(value)) for key, value in status.values.items()],
        )
        array = DiagnosticArray(status=[line])
        array.header.stamp = self._node.get_clock().now().to_msg()
        return array
