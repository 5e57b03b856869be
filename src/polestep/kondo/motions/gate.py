"""Give a player its requests and the bridge's reports in the order in which they happened.

A player refuses requests while the servos are not enabled. But a request that was sent just after
`enable` can arrive before the report of that enable. So it waits here for a moment. The report
gives the time of the enable, which shows which came first.

Each time in this module is in seconds on the wall clock.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from polestep.kondo.motions.joint_player import STOPPED
from polestep.kondo.safety.states import DriverState

_WAIT_FOR_ENABLE = 0.5  # s that a request waits for the report of an enable
_START_UP = 3.0  # s in which a new player hears the bridge, and two bridges hear each other
_MOST_WAITING = 500  # requests

Request = Callable[[], None]


class GatedPlayer(Protocol):
    """What the gate needs of a player."""

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state. False ends every request, and refuses new ones."""

    def give_up(self, reason: str) -> None:
        """End every request."""


class BridgeReport(NamedTuple):
    """The bridge's line of the diagnostics. Its counts reveal a stop between two reports."""

    instance: str  # which differs each time that a bridge starts
    is_emulated: bool
    is_enabled: bool
    enables: int  # so far
    stops: int  # so far
    enabled_at: float  # the time of the last enable

    @classmethod
    def from_values(cls, values: Mapping[str, str]) -> "BridgeReport":
        """Read the line's values. A number that is missing or malformed counts as 0."""

        def number(key: str) -> float:
            try:
                value = float(values.get(key, "0"))
            except ValueError:
                return 0.0
            return value if math.isfinite(value) else 0.0

        return cls(
            instance=values.get("instance", ""),
            is_emulated=values.get("hardware") == "emulated",
            is_enabled=values.get("state") == DriverState.ENABLED.value,
            enables=int(number("enables")),
            stops=int(number("stops")),
            enabled_at=number("enabled_at"),
        )

    @property
    def is_an_emulators_start(self) -> bool:
        """Whether emulated servos are about to enable themselves at start-up, or have done so."""
        enables_at_start = 1 if self.is_enabled else 0
        return self.is_emulated and self.stops == 0 and self.enables == enables_at_start

    def has_the_same_enable(self, other: "BridgeReport") -> bool:
        """Return whether the servos were enabled all the time from one report to the other."""
        are_both_enabled = self.is_enabled and other.is_enabled
        return are_both_enabled and (self.instance, self.enables) == (other.instance, other.enables)


class _WaitingRequest(NamedTuple):
    arrived_at: float
    request: Request


class RequestGate:
    """Call `hear` with each report, `ask` with each request, and `tick` in each period.

    Attributes:
        report: The bridge's newest.
        is_starting: While it is true, the player must send no command.
        has_heard_a_stop: Whether the servos were stopped since the first report.
    """

    def __init__(self, player: GatedPlayer, now: float) -> None:
        self.report: BridgeReport | None = None
        self.is_starting = True
        self.has_heard_a_stop = False
        self._player = player
        self._started_at = now
        self._told: BridgeReport | None = None  # the newest report that the player was told of
        self._waiting: list[_WaitingRequest] = []

    def ask(self, arrived_at: float, request: Request) -> None:
        """Call a request, now or later. It must catch the player's refusal itself."""
        is_disabled = self._told is not None and not self._told.is_enabled
        if not self.is_starting and not is_disabled:
            request()
            return
        self._waiting.append(_WaitingRequest(arrived_at, request))
        if len(self._waiting) > _MOST_WAITING:
            self._pass_on(until=self._waiting[0].arrived_at)

    def hear(self, now: float, report: BridgeReport) -> None:
        """Take a report of the bridge."""
        last = self.report
        self.report = report
        if last is not None and last.instance == report.instance and last.stops != report.stops:
            self.has_heard_a_stop = True
            self._player.give_up(STOPPED)
        self._tell_the_player(now)

    def tick(self, now: float) -> None:
        """Pass on the requests that have waited long enough."""
        if self.is_starting and not self._is_in_start_up(now):
            self.is_starting = False
            self._tell_the_player(now)
        if not self.is_starting:
            self._pass_on(until=now - _WAIT_FOR_ENABLE)

    def _is_in_start_up(self, now: float) -> bool:
        return 0 <= now - self._started_at < _START_UP

    def _tell_the_player(self, now: float) -> None:
        """Pass on the newest report. At an enable, pass on the waiting requests around it."""
        report = self.report
        if report is None or self._is_too_early_for(report, now):
            return
        told = self._told
        self._told = report
        self.is_starting = False
        if not report.is_enabled:
            self._player.set_enabled(False)
            return
        if told is not None and told.has_the_same_enable(report):
            return

        # A request from before the enable must be refused. The only exception is the enable by
        # which emulated servos start, since nobody has stopped them.
        keeps_old_requests = told is None and report.is_an_emulators_start
        if not keeps_old_requests:
            self._player.set_enabled(False)
            self._pass_on(until=report.enabled_at)
        self._player.set_enabled(True)
        self._pass_on(until=math.inf)

    def _is_too_early_for(self, report: BridgeReport, now: float) -> bool:
        """Return whether to keep this report from a player that has had none yet."""
        if self._told is not None:
            return False
        if report.is_an_emulators_start:
            return not report.is_enabled  # They will be in a moment, so the requests stay.
        # Real servos that ran before this player did may belong to another launch. If so, our own
        # bridge needs a moment to make that one stop.
        ran_before = report.is_enabled and report.enabled_at < self._started_at
        return ran_before and not report.is_emulated and self._is_in_start_up(now)

    def _pass_on(self, until: float) -> None:
        """Call the waiting requests that arrived up to this time."""
        due = [each for each in self._waiting if each.arrived_at <= until]
        self._waiting = [each for each in self._waiting if each.arrived_at > until]
        for each in due:
            each.request()
