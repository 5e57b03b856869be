"""Give a player its requests and the bridge's reports in the order in which they happened.

A player refuses requests while the servos are not enabled. But a request that was sent just after
`enable` can overtake the report of that enable. So it waits here for a moment, and the report's
time of the enable then says which came first. Time is an argument, in seconds on the wall clock.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from polestep.kondo.motions.joint_player import STOPPED
from polestep.kondo.safety.states import DriverState

_NEWS_OF_ENABLE = 0.5  # s that a request waits for it
_START_UP = 3.0  # s in which a new player hears the bridge, and two bridges hear each other
_MOST_WAITING = 500  # requests

Action = Callable[[], None]


class Gated(Protocol):
    """What moves servos on request."""

    def set_enabled(self, is_enabled: bool) -> None:
        """Take the bridge's state. False ends every request, and refuses new ones."""

    def give_up(self, reason: str) -> None:
        """End every request."""


class BridgeReport(NamedTuple):
    """What the bridge's line of the diagnostics says. Its counts show what came and went unseen."""

    instance: str
    is_emulated: bool
    is_enabled: bool
    enables: int
    stops: int
    enabled_at: float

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
        """Whether emulated servos enable themselves for the first time, or have just done so."""
        return self.is_emulated and not self.stops and self.enables == int(self.is_enabled)


class RequestGate:
    """Call `hear` with each report, `ask` with each request, and `tick` in each period.

    The player must send no command while `is_starting`.
    """

    def __init__(self, player: Gated, now: float) -> None:
        self.report: BridgeReport | None = None  # the newest
        self.is_starting = True
        self.has_heard_a_stop = False
        self._player = player
        self._started_at = now
        self._told: BridgeReport | None = None  # the newest that the player knows of
        self._waiting: list[tuple[float, Action]] = []  # each with its time of arrival

    def ask(self, arrived_at: float, request: Action) -> None:
        """Pass a request on, now or later. It must deal with its own refusal."""
        is_not_enabled = self._told is not None and not self._told.is_enabled
        if self.is_starting or is_not_enabled:
            self._waiting.append((arrived_at, request))
            if len(self._waiting) > _MOST_WAITING:
                self._pass_on(until=self._waiting[0][0])
        else:
            request()

    def hear(self, now: float, report: BridgeReport) -> None:
        """Take a report of the bridge."""
        last = self.report
        self.report = report
        if last and last.instance == report.instance and last.stops != report.stops:
            self.has_heard_a_stop = True
            self._player.give_up(STOPPED)
        self._tell_the_player(now)

    def tick(self, now: float) -> None:
        """Pass on the requests that have waited long enough."""
        if self.is_starting and not self._is_young(now):
            self.is_starting = False
            self._tell_the_player(now)
        if not self.is_starting:
            self._pass_on(until=now - _NEWS_OF_ENABLE)

    def _is_young(self, now: float) -> bool:
        return 0 <= now - self._started_at < _START_UP

    def _tell_the_player(self, now: float) -> None:
        report, told = self.report, self._told
        if report is None or self._is_too_early_for(report, now):
            return
        self._told = report
        self.is_starting = False
        if not report.is_enabled:
            self._player.set_enabled(False)
            return
        hold = (report.instance, report.enables)
        if told and told.is_enabled and (told.instance, told.enables) == hold:
            return
        if told or not report.is_an_emulators_start:
            self._player.set_enabled(False)
            self._pass_on(until=report.enabled_at)  # to be refused
        self._player.set_enabled(True)
        self._pass_on(until=math.inf)

    def _is_too_early_for(self, report: BridgeReport, now: float) -> bool:
        if self._told:
            return False
        if report.is_an_emulators_start:
            return not report.is_enabled  # which is no stop, so requests stay
        # Real servos that ran before this player did may be another launch's. If so, our own
        # bridge needs a moment to make that one stop.
        ran_before = report.is_enabled and report.enabled_at < self._started_at
        return ran_before and not report.is_emulated and self._is_young(now)

    def _pass_on(self, until: float) -> None:
        due = [request for arrived_at, request in self._waiting if arrived_at <= until]
        self._waiting = [each for each in self._waiting if each[0] > until]
        for request in due:
            request()
