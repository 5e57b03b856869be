"""One open tab: what it may do, and what it is sent.

A tab is sent a frame only when it has answered the last one. So a slow tab skips frames, and a
line that is cut in either direction goes silent. Each message of a tab names the last frame that
it has seen, by which a command that was held up on the way is known. It is refused wherever the
PIN is needed. A simulation on this machine comes to no harm, and serves the slowest tab.
"""

import math
from collections import deque
from typing import Any

from polestep.numerics.arrays import clip
from polestep.page.access import Access
from polestep.page.connection import Connection
from polestep.page.shown_rig import ShownRig
from polestep.rig.panel.controls import WalkButton
from polestep.rig.panel.hold_to_walk import LAPSE
from polestep.settings.errors import UserError

_FRAME_PERIOD = 0.06  # s
TOO_LATE = 1.0  # s after the frame that it answers, at which a command is refused
_LONGEST_LAPSE = 3.0  # s for which a slow tab's walk button counts as held, in a simulation
_ROUND_TRIPS_KEPT = 5
_LATE = "came over a second late, and was not carried out. The connection or this tab is slow."


class Visitor:
    """Times are arguments, in seconds."""

    def __init__(self, connection: Connection, access: Access) -> None:
        self._connection, self._access = connection, access
        self._trusted = False  # it gave the PIN, now or on an earlier connection
        self.locked = True
        self._is_guarded = True  # whether the rig needs the PIN, given or not
        self._round_trips = deque([0.0], maxlen=_ROUND_TRIPS_KEPT)  # s from a frame to its answer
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
                self._round_trips.append(now - seen)
            if "token" in message or "pin" in message:
                self._unlock(message, now)
                self._update_lock(rig, now)
            elif "request" in message:
                self._take_request(message, rig, now)
        self._watch_drags(rig, now)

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
        self._is_guarded = self._access.needs_pin(bool(rig and rig.can_stop), now)
        self.locked = has_controls and self._is_guarded and not self._trusted

    def _is_too_late(self, now: float) -> bool:
        return self._is_guarded and now - self._seen > TOO_LATE

    def _watch_drags(self, rig: ShownRig | None, now: float) -> None:
        """Drags come through the 3-D view's own socket, whose relay drops those that may not."""
        connection = self._connection
        if connection.has_dropped_a_drag:
            connection.has_dropped_a_drag = False
            if self.locked:
                self._news["pinRefusal"] = "Dragging needs the PIN too."
            elif rig:
                rig.refuse_drag(f"A drag {_LATE}")
        connection.may_drag = not (self.locked or self._is_too_late(now))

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
            return
        if self.locked or not isinstance(index, int) or not 0 <= index < len(controls):
            done()
            return
        control = controls[index]
        if self._layout_of != (rig, False):
            rig.complain("The controls have just changed, so that was not carried out.")
            done()
        elif self._is_too_late(now):
            rig.complain(f"A command {_LATE}")
            done()
        elif isinstance(control, WalkButton):
            self._walk(rig, control)
            done()
        else:
            rig.operate(control, message.get("value"), self._check_rights, done)

    def _walk(self, rig: ShownRig, button: WalkButton) -> None:
        """A slow tab's beats come far apart. Only a simulation may walk on in between."""
        if self._is_guarded:
            rig.walk(button)
            if self._round_trips[-1] > LAPSE:
                rig.complain("The connection or this tab is too slow for a steady walk.")
        else:
            rig.walk(button, lapse=clip(2 * max(self._round_trips), LAPSE, _LONGEST_LAPSE))

    def _check_rights(self) -> None:
        """Real servos may have appeared since the click."""
        if self.locked:
            raise UserError("The controls need the PIN.")
