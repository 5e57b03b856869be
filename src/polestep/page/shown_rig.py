"""The rig that the page shows now: its state, and what its controls may do to it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from polestep.page import status
from polestep.page.command_queue import CommandQueue, PageRequest
from polestep.page.history import History
from polestep.page.refusals import Refusals
from polestep.page.wording import about_field, reworded, sentence
from polestep.rig.definition import Rig
from polestep.rig.panel.commands import CallService, Link, LiveParameter, Publish
from polestep.rig.panel.controls import (
    Ball,
    Button,
    Control,
    Drag,
    DragPhase,
    NumberField,
    Panel,
    WalkButton,
)
from polestep.rig.panel.hold_to_walk import LAPSE, STAND, HoldToWalk
from polestep.rig.panel.live_state import Live

_ANSWERED_WITHIN = 3.0  # s after the page has published, in which a node's refusal is of that
_STOP = Button("STOP", [CallService("stop")])
_CANNOT_MOVE, _DRAG = "cannot move", "drag"  # subjects of refusals


class ShownRig:
    """Has no clock: see `set_time`. A `replay` has no servos to stop."""

    def __init__(self, rig: Rig, panel: Panel, live: Live, link: Link, replay: bool) -> None:
        self.rig = rig
        self.panel = panel
        self.history = History(rig)
        self.can_stop = rig.has_servos and not replay
        self._live = live
        self._link = link
        self._replay = replay
        self._labels = panel.labels
        self._queue = CommandQueue(link, live)
        self._walk = HoldToWalk()
        self._drags: dict[Ball, Callable[[Drag], Publish | None]] = {}
        self._refusals = Refusals()
        self._now = 0.0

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
        """Return the headline, the newest problem, the refusals and a line for each node."""
        headline = self._headline()
        note = self._problem(headline) or status.Note("idle", "")
        if not note.text or status.is_a_missed_rate(note.text):
            sentences = [headline.servos, headline.hint, note.text]
        else:
            sentences = [note.text, headline.servos]
        note = note._replace(text=" ".join(filter(None, sentences)))
        nodes = status.node_notes(self._live, None if self._replay else self._now)
        return {
            "headline": {"tone": headline.tone, "title": headline.title},
            "note": note._asdict(),
            "refusals": self._refusals.texts(),
            "nodes": [node._asdict() for node in nodes],
        }

    def control_states(self) -> list[dict[str, Any]]:
        """Return what each control shows."""
        can_move = self._headline().can_move
        return [
            control.state(self._live) | {"blocked": control.would_move() and not can_move}
            for control in self.panel.controls
        ]

    def set_time(self, now: float) -> None:
        """Let time pass."""
        self._now = now
        self._hear_refusals()
        self._refusals.expire(now)
        if self._headline().can_move:
            self._refusals.withdraw(_CANNOT_MOVE)
        elif not self.can_stop:  # a simulation or a replay, whose time stands still
            self.history.catch_up(self._live.signals)

    def send_what_is_due(self) -> None:
        """Go on with the requests, and with a walk."""
        self._queue.advance(self._now)
        velocity = self._walk.command(self._now)
        if velocity:
            self._publish(Publish("cmd_vel", velocity))

    def operate(
        self, control: Control, given: object, check: Callable[[], None], done: Callable[[], None]
    ) -> None:
        """Act on a button or a field. `check` raises UserError unless its user may command."""
        if control.would_move() and self._refuses_to_move():
            done()
        elif isinstance(control, Button) and control.halts:
            self._halt(control, done)
        else:
            steps = partial(control.steps, self._live, given)
            self._queue.add(PageRequest(steps, check, partial(self._finish, control, done)))

    def walk(self, button: WalkButton, lapse: float = LAPSE) -> None:
        """Take a beat of a held button, which then counts as held for `lapse` seconds."""
        if not self._refuses_to_move():
            self._walk.beat(button.velocity, self._now, lapse)

    def stop(self, done: Callable[[], None] = lambda: None) -> None:
        """Stop the servos. Anyone may."""
        if self.can_stop:
            self._halt(_STOP, done)
        else:
            done()

    def drag(self, ball: Ball, phase: DragPhase, drag: Drag) -> None:
        """Act on one moment of a drag."""
        if self.can_stop and self._refuses_to_move():
            self._drags = {}
        elif phase == "start":
            self._drags[ball] = ball.grab(self._live, drag)
            self._refusals.withdraw(_DRAG)
        elif ball in self._drags:
            command = self._drags[ball](drag)
            if phase == "end":
                del self._drags[ball]
            if command and not self._publish(command):
                self.refuse_drag("No node takes this drag, so nothing was done.")

    def refuse_drag(self, reason: str) -> None:
        """End every drag, since it would go on with a jump, and say why."""
        self._drags = {}
        self._refusals.add(_DRAG, f"{reason} Let go, and drag again.", self._now)

    def complain(self, text: str) -> None:
        """Show why something failed."""
        self._refusals.add(text, text, self._now)

    def end_walk(self) -> None:
        """Send zero at once, if the page is walking the robot."""
        if self._walk.command(self._now):
            self._link.send(Publish("cmd_vel", STAND))

    def _publish(self, command: Publish) -> bool:
        """Publish past the queue, and return whether a node listens."""
        self._live.published_at[command.topic] = self._now
        return self._link.send(command) is not None

    def _halt(self, button: Button, done: Callable[[], None]) -> None:
        """Act on a button ahead of all else, and drop all that the page was still to send."""
        self._queue.cancel()
        self._drags = {}
        finish = partial(self._finish, button, done)
        self._queue.add(PageRequest(lambda: button.action, lambda: None, finish))
        self._queue.advance(self._now)
        if any(isinstance(control, WalkButton) for control in self.panel.controls):
            self._walk.stop(self._now)

    def _refuses_to_move(self) -> bool:
        """Answer the press of a dimmed control with what to do first."""
        headline = self._headline()
        if not headline.can_move:
            self._refusals.add(_CANNOT_MOVE, f"It cannot move now. {headline.hint}", self._now)
        return not headline.can_move

    def _finish(self, control: Control, done: Callable[[], None], reason: str) -> None:
        self._refusals.withdraw(id(control))
        if reason:
            if isinstance(control, NumberField) and isinstance(control.source, LiveParameter):
                reason = about_field(reason, control.source.key, control.label)
            reason = reworded(reason, self._labels)
            if not reason.startswith(control.label):
                reason = f"{control.label}: {sentence(reason, self.rig.joints)}"
            self._refusals.add(id(control), sentence(reason, [control.label]), self._now)
        done()

    def _hear_refusals(self) -> None:
        """A topic has no answer, so a node refuses a message by a warning in its diagnostics."""
        for node in self._live.nodes.values():
            topic, reason = status.ignored_message(node)
            sent = self._live.published_at.get(topic, -math.inf)
            if sent <= node.heard <= sent + _ANSWERED_WITHIN:
                text = sentence(reworded(reason, self._labels), self.rig.joints)
                self._refusals.add(topic, text, node.heard)

    def _problem(self, headline: status.Headline) -> status.Note | None:
        if self._replay or headline.title == status.NO_CONNECTION:
            return None
        note = status.newest_problem(self.rig, self._live, self._now, self._refusals)
        if not note or (note.tone == "bad" and self._live.value(note.node, "file")):
            return note  # an error in a user's file has that file's names
        # A key such as `goal` or `r` may be an everyday word here.
        labels = {key: label for key, label in self._labels.items() if "_" in key}
        return note._replace(text=reworded(note.text, labels))

    def _headline(self) -> status.Headline:
        if self._replay:
            return status.replay_headline(self._live)
        return status.headline(self.rig, self._live, self._now)
