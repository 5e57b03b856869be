"""The rig that the page shows now: its state, and what its controls may do to it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from polestep.errors import UserError
from polestep.page import status
from polestep.page.command_queue import CommandQueue, PageRequest
from polestep.page.commands import CallService, Link, Publish, Step
from polestep.page.controls import Ball, Button, Control, Drag, Panel, WalkButton
from polestep.page.history import History
from polestep.page.hold_to_walk import STAND, HoldToWalk
from polestep.page.live import Live
from polestep.rig import Rig

_SHOWN_FOR = 6.0  # s for which a refusal stays beside the state
_STOP_TAKES = 2.0  # s within which the bridge will have reported a stop


class ShownRig:
    """Has no clock: see `set_time`. A `replay` has no servos to stop."""

    def __init__(self, rig: Rig, panel: Panel, live: Live, link: Link, replay: bool) -> None:
        self.rig, self.panel, self.history = rig, panel, History(rig)
        self.can_stop = rig.has_servos and not replay
        self._live, self._link, self._replay = live, link, replay
        self._queue, self._walk = CommandQueue(link, live), HoldToWalk()
        self._drags: dict[Ball, Callable[[Drag], Publish | None]] = {}
        self._now = 0.0
        self._stopped_at: float | None = None  # until the bridge has reported that stop
        self._complaint: tuple[float, str] | None = None

    def layout(self, locked: bool) -> dict[str, Any]:
        """Return what the browser builds its page from."""
        sections = [
            section._asdict() | {"rows": [[c.describe() for c in row] for row in section.rows]}
            for section in ([] if locked else self.panel.sections)
        ]
        return {
            "title": self.rig.title + (" (replay)" if self._replay else ""),
            "canStop": self.can_stop,
            "locked": locked,
            "sections": sections,
            "charts": self.history.describe(),
            "isReplay": self._replay,
        }

    def state(self) -> dict[str, Any]:
        """Return the headline, the newest problem and a line for each node."""
        headline, live = self._headline(), self._live
        note = None if self._replay else status.newest_problem(self.rig, live, self._now)
        if self._complaint and self._now - self._complaint[0] < _SHOWN_FOR:
            note = status.Note("bad", self._complaint[1])
        elif not note or headline.title == status.NO_CONNECTION:
            note = status.Note("idle", headline.hint)
        nodes = status.node_notes(live, None if self._replay else self._now)
        return {
            "headline": headline._asdict(),
            "note": note._asdict(),
            "nodes": [node._asdict() for node in nodes],
        }

    def control_states(self) -> list[dict[str, Any]]:
        """Return what each control shows."""
        held_back = bool(self.why_it_cannot_move())
        return [
            control.state(self._live) | {"blocked": control.moves and held_back}
            for control in self.panel.controls
        ]

    def why_it_cannot_move(self) -> str:
        """Return why a control that moves the servos is refused, or nothing."""
        headline = self._headline()
        if self._stopped_at is not None and headline is status.ENABLED:
            headline = status.STOPPED
        if not self.can_stop or headline is status.ENABLED:
            return ""
        return f"It cannot move now. {headline.hint}"

    def set_time(self, now: float) -> None:
        """Let time pass."""
        self._now = now
        if self._stopped_at is not None:
            has_stopped = self._headline() is not status.ENABLED
            if has_stopped or now - self._stopped_at > _STOP_TAKES:
                self._stopped_at = None

    def send_what_is_due(self) -> None:
        """Go on with the requests, and with a walk."""
        self._queue.advance(self._now)
        if velocity := self._walk.command(self._now):
            self._link.send(Publish("cmd_vel", velocity))

    def operate(
        self, control: Control, given: object, check: Callable[[], None], done: Callable[[], None]
    ) -> None:
        """Act on a control. `check` raises UserError unless its user may still command."""

        def check_all() -> None:
            check()
            if control.moves and (reason := self.why_it_cannot_move()):
                raise UserError(reason)

        try:
            check_all()
        except UserError as error:
            self._finish(done, str(error))
            return
        if isinstance(control, WalkButton):
            self._walk.beat(control.velocity, self._now)
            done()
        elif isinstance(control, Button) and control.halts:
            self._halt(control.action, done)
        else:
            steps = partial(control.steps, self._live, given)
            self._complaint = None
            self._queue.add(PageRequest(steps, check_all, partial(self._finish, done)))

    def stop(self, done: Callable[[], None] = lambda: None) -> None:
        """Stop the servos. Anyone may."""
        if self.can_stop:
            self._halt([CallService("stop")], done)
        else:
            done()

    def drag(self, ball: Ball, is_start: bool, drag: Drag) -> None:
        """Act on one moment of a drag."""
        if reason := self.why_it_cannot_move():
            self.complain(reason)
        elif is_start:
            self._drags[ball] = ball.grab(self._live, drag)
        elif ball in self._drags and (command := self._drags[ball](drag)):
            self._link.send(command)

    def complain(self, text: str) -> None:
        """Show for a few seconds why something failed."""
        self._complaint = (self._now, text)

    def end_walk(self) -> None:
        """Send zero at once, if the page is walking the robot."""
        if self._walk.command(self._now):
            self._link.send(Publish("cmd_vel", STAND))

    def _halt(self, steps: Sequence[Step], done: Callable[[], None]) -> None:
        """Send these steps ahead of all else, and end whatever could move the servos again."""
        self._queue.cancel()
        self._complaint, self._stopped_at, self._drags = None, self._now, {}
        self._queue.add(PageRequest(lambda: steps, lambda: None, partial(self._finish, done)))
        self._queue.advance(self._now)
        if any(isinstance(control, WalkButton) for control in self.panel.controls):
            self._walk.stop(self._now)
        for command in self.panel.on_stop:
            self._link.send(command)

    def _finish(self, done: Callable[[], None], reason: str) -> None:
        if reason:
            self.complain(reason)
        done()

    def _headline(self) -> status.Headline:
        if self._replay:
            return status.replay_headline(self._live)
        return status.headline(self.rig, self._live, self._now)
