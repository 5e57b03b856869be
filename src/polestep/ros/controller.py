"""The diagnostics that every controller's node has."""

import time

from polestep.control.feedback import Feedback
from polestep.ros.diagnostics import ERROR, WARN, Diagnostics, Status


class ControllerHealth:
    """Notices a plant that is silent, or whose stamps repeat."""

    def __init__(self, diagnostics: Diagnostics, feedback: Feedback, rate: float) -> None:
        """`rate` is the number of states that are expected each second."""
        self._diagnostics = diagnostics
        self._coarse_clock = feedback.observer.stamps.coarse_clock
        self._longest_silence = 1 + 1 / rate  # s
        self._last_answer = 0.0  # s, on the monotonic clock
        self._has_warned_of_repeats = False

    def note_answer(self) -> None:
        """Call this after each command."""
        self._last_answer = time.monotonic()
        self._diagnostics.count_cycle()
        if self._coarse_clock.active and not self._has_warned_of_repeats:
            self._has_warned_of_repeats = True
            self._diagnostics.warn(
                "stamps",
                "The stamps of joint_states repeat, so time is counted in states. "
                "Publish /clock at least as often as the states.",
            )

    def status(self, while_running: Status) -> Status:
        """Return the controller's own status, unless no states come and it has no error."""
        is_silent = time.monotonic() - self._last_answer > self._longest_silence
        if is_silent and while_running.level < ERROR:
            return Status(WARN, "waiting for joint_states", while_running.values)
        return while_running
