"""One open tab: what it may do, and what it is sent.

A tab is sent a frame only when it has answered the last one. So a slow tab skips frames, and a
line that is cut in either direction goes silent. Each message of a tab names the last frame that
it has seen, by which a command that was held up on the way is known and refused.
"""

import math
from typing import Any

from polestep.errors import UserError
from polestep.page.access import Access
from polestep.page.connection import Connection
from polestep.page.shown_rig import ShownRig

_FRAME_PERIOD = 0.06  # s
TOO_LATE = 1.0  # s after the frame that it answers, at which a command is refused


class Visitor:
    """Times are arguments, in seconds."""

    def __init__(self, connection: Connection, access: Access) -> None:
        self._connection, self._access = connection, access
        self._trusted = False  # it gave the PIN, now or on an earlier connection
        self.locked = True
        self._layout_of: tuple[ShownRig | None, bool] | None = None
        self._sent = self._seen = -math.inf  # the times of frames
        self._samples = 0
        self._news: dict[str, Any] = {}  # what goes out once, with the next frame
        self._finished: list[object] = []  # the numbers of its requests

    def serve(self, rig: ShownRig | None, now: float) -> None:
        """Act on what the tab has sent."""
        self._update_lock(rig, now)
        for _ in range(len(self._connection.inbox)):
            message = self._connection.inbox.popleft()
            seen = message.get("seen")
            if isinstance(seen, int | float) and self._seen < seen <= self._sent:
                self._seen = seen
            if "token" in message or "pin" in message:
                self._unlock(message, now)
                self._update_lock(rig, now)
            elif "request" in message:
                self._take_request(message, rig, now)
        self._connection.may_drag = not self.locked and now - self._seen < TOO_LATE

    def send_frame(self, rig: ShownRig | None, now: float) -> None:
        """Send the present state, if the tab is ready for it."""
        if self._seen < self._sent or now - self._sent < _FRAME_PERIOD or self._connection.is_busy:
            return
        frame = {"time": now, "finished": self._finished, **self._news}
        self._sent, self._finished, self._news = now, [], {}
        if rig:
            if self._layout_of != (rig, self.locked):
                self._layout_of, self._samples = (rig, self.locked), -1
                frame["layout"] = rig.layout(self.locked)
            frame["afresh"], frame["samples"] = rig.history.since(self._samples)
            self._samples = rig.history.count
            frame["controls"] = [] if self.locked else rig.control_states()
            frame |= rig.state() | {"scene": self._connection.scene_key}
        self._connection.send(frame)

    def _update_lock(self, rig: ShownRig | None, now: float) -> None:
        has_controls = bool(rig and rig.panel.sections)
        needs_pin = self._access.needs_pin(bool(rig and rig.can_stop), now)
        self.locked = has_controls and needs_pin and not self._trusted

    def _unlock(self, message: dict[str, Any], now: float) -> None:
        """A phone connects anew each time that it wakes, and then gives the token, not the PIN."""
        if "token" in message:
            self._trusted |= self._access.knows(message["token"])
        elif refusal := self._access.refusal(str(message["pin"]), now):
            self._news["pinRefusal"] = refusal
        else:
            self._trusted, self._news["token"] = True, self._access.token

    def _take_request(self, message: dict[str, Any], rig: ShownRig | None, now: float) -> None:
        def done() -> None:
            self._finished = [*self._finished[-99:], message["request"]]

        index, controls = message.get("control"), rig.panel.controls if rig else []
        if not rig:  # a STOP stays unanswered, so the tab sends it again once there is a rig
            return
        if message.get("stop"):
            rig.stop(done)
        elif self.locked or not isinstance(index, int) or not 0 <= index < len(controls):
            done()
        elif now - self._seen > TOO_LATE or self._layout_of != (rig, False):
            rig.complain("A command came late over a slow connection, and was not carried out.")
            done()
        else:
            rig.operate(controls[index], message.get("value"), self._check_rights, done)

    def _check_rights(self) -> None:
        """Real servos may have appeared since the click."""
        if self.locked:
            raise UserError("The controls need the PIN.")
