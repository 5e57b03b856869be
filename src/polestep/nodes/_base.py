"""What every node has: checked parameters, wall-time loops, warnings and diagnostics."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from polestep.errors import UserError, one_line
from polestep.nodes._parameters import Parameters
from polestep.settings import S

OK, WARN, ERROR = 0, 1, 2  # the levels of REP-107
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# For a control loop's inputs: a lost packet never holds up a newer one.
FRESH = QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT)

_COPIES_KEPT = 16
_LONGEST_RESEND, _AT_ONCE = 5.0, 0.1  # s by which a reliable copy, or a best-effort one, can trail
_WARNING_SHOWN = 3.0  # s that a warning stays in the diagnostics, and until it is logged again


@dataclass
class Status:
    """A node's line on /diagnostics."""

    level: int = OK
    message: str = "running"
    values: dict[str, object] = field(default_factory=dict)


class RigNode(Node, Generic[S]):
    """Wires topics to a plain object. Override `reconfigure`, `diagnose` and `close` as needed."""

    def __init__(self, name: str, schema: type[S]) -> None:
        super().__init__(name)
        self._settings = Parameters(self, name, schema, self.reconfigure)
        self._wall_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._logged: dict[str, tuple[float, str]] = {}
        self._warning = (-_WARNING_SHOWN, "")
        self._wanted_rate = self._achieved_rate = 0.0
        self._cycles, self._counted_since = 0, time.monotonic()
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._report_periodically)

    @property
    def settings(self) -> S:
        """The parameters, with every live change so far."""
        return self._settings.settings

    def reconfigure(self, settings: S) -> None:
        """Take up a live change before it reaches `settings`, or raise UserError to refuse it."""

    def diagnose(self) -> Status:
        """Say how the node is doing. The achieved rate and recent warnings are added to it."""
        return Status()

    def close(self) -> None:
        """Release what the node holds. Runs on every exit once the node is built."""

    def between_events(self) -> float:
        """Do any work that is due, and return the seconds until there is more."""
        return 1.0

    def frame(self, name: str) -> str:
        """Return a frame's name under this node's namespace, as robot_state_publisher is told."""
        return f"{self.get_namespace()}/{name}".lstrip("/")

    def every(self, period: float, callback: Callable[[], None]) -> Any:
        """Call back on wall time, whatever /clock does. Missed calls are skipped, not made up."""
        return self.create_timer(period, callback, clock=self._wall_clock)

    def expect_rate(self, rate: float) -> None:
        """Warn in the diagnostics when `count_cycle` is called less often than this."""
        if rate != self._wanted_rate:
            self._wanted_rate, self._achieved_rate = rate, 0.0
            self._cycles, self._counted_since = 0, time.monotonic()

    def count_cycle(self) -> None:
        """Count one cycle of the node's main loop."""
        self._cycles += 1

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: Any = FRESH,
        raw: bool = False,
    ) -> None:
        """Subscribe. If the callback raises UserError, the message is ignored with a warning."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except UserError as error:
                self.warn(topic, f"Ignored {topic}: {error}")

        self.create_subscription(kind, topic, guarded, qos, raw=raw)

    def subscribe_to_events(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        """Subscribe to messages that are sent once, from publishers of either reliability.

        Only a reliable subscription is sure to get such a message, and only a best-effort one
        hears a best-effort publisher. So there is one of each, and a second copy is passed over.
        """
        unpaired: deque[tuple[float, bool, Any]] = deque(maxlen=_COPIES_KEPT)

        def on_copy(reliable: bool, message: Any) -> None:
            now, latest = time.monotonic(), _LONGEST_RESEND if reliable else _AT_ONCE
            for copy in unpaired:
                then, was_reliable, earlier = copy
                if was_reliable != reliable and earlier == message and now - then < latest:
                    unpaired.remove(copy)
                    return
            unpaired.append((now, reliable, message))
            callback(message)

        self.subscribe(kind, topic, partial(on_copy, True), FRESH.depth)
        self.subscribe(kind, topic, partial(on_copy, False), FRESH)

    def warn(self, subject: str, text: str) -> None:
        """Log a warning, at most once a second for each subject, and show it in the diagnostics."""
        now, text = time.monotonic(), one_line(text[:500])
        self._warning = (now, text)
        then, last = self._logged.get(subject, (-_WARNING_SHOWN, ""))
        if now - then >= (_WARNING_SHOWN if text == last else 1.0):
            self._logged[subject] = (now, text)
            self.get_logger().warning(text)
            self.report()

    def report(self) -> None:
        """Publish the diagnostics now, rather than within a second."""
        status = self.diagnose()
        notes = [status.message]
        if self._achieved_rate:
            status.values.setdefault("rate", f"{self._achieved_rate:.1f}")
            if self._achieved_rate < 0.9 * self._wanted_rate:
                notes.append(
                    f"missing its rate: {self._achieved_rate:.0f} of {self._wanted_rate:g} Hz"
                )
        if time.monotonic() - self._warning[0] < _WARNING_SHOWN and self._warning[1] not in notes:
            notes.append(self._warning[1])
        line = DiagnosticStatus(
            level=bytes([max(status.level, WARN if len(notes) > 1 else OK)]),
            name=self.frame(self.get_name()),
            message="; ".join(notes),
            hardware_id="polestep",
            values=[KeyValue(key=key, value=str(value)) for key, value in status.values.items()],
        )
        array = DiagnosticArray(status=[line])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def _report_periodically(self) -> None:
        now = time.monotonic()
        if now - self._counted_since > 0.5:  # a timer may fire twice in a row after a freeze
            self._achieved_rate = self._cycles / (now - self._counted_since)
            self._cycles, self._counted_since = 0, now
        self.report()
