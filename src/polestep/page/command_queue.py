"""Carry out what the browsers ask for, one request after another. Time is an argument."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from polestep.rig.panel.commands import Command, Link, OnlyIf, Publish, Step, WaitUntil
from polestep.rig.panel.live_state import Live
from polestep.settings.errors import UserError

PATIENCE = 2.0  # s for a service to appear, and again for its answer
_LONGEST_QUEUE = 20

_Work = Generator[None, None, None]  # yields whenever it has to wait


@dataclass(frozen=True)
class PageRequest:
    """One press of a button, or one new value."""

    steps: Callable[[], Sequence[Step]]  # called in its turn, so it sees what the others changed
    check: Callable[[], None]  # raises UserError if it may not go on; called before each command
    done: Callable[[str], None]  # gets the reason for a failure, or nothing


class CommandQueue:
    """Call `advance` often. Nothing here waits."""

    def __init__(self, link: Link, live: Live) -> None:
        self._link, self._live, self._now = link, live, 0.0
        self._queue: deque[tuple[PageRequest, _Work]] = deque()

    def add(self, request: PageRequest) -> None:
        """Queue a request."""
        if len(self._queue) < _LONGEST_QUEUE:
            self._queue.append((request, self._carry_out(request)))
        else:
            request.done("The rig is not keeping up, so that was not sent.")

    def cancel(self) -> None:
        """Drop every request, also one that is half done."""
        while self._queue:
            self._queue.popleft()[0].done("")

    def advance(self, now: float) -> None:
        """Take all the steps that can be taken now."""
        self._now = now
        while self._queue:
            try:
                next(self._queue[0][1])
                return
            except StopIteration:
                self._queue.popleft()[0].done("")
            except UserError as error:
                self._queue.popleft()[0].done(str(error))

    def _carry_out(self, request: PageRequest) -> _Work:
        for step in request.steps():
            if isinstance(step, WaitUntil):
                yield from self._wait(step)
            elif not isinstance(step, OnlyIf):
                yield from self._send(step, request.check)
            elif step.condition.holds(self._live):
                yield from self._send(step.command, request.check)

    def _wait(self, step: WaitUntil) -> _Work:
        condition, deadline = step.condition, self._now + step.patience
        while condition.source.read(self._live) is not None and self._now < deadline:
            if condition.holds(self._live):
                return
            yield

    def _send(self, command: Command, check: Callable[[], None]) -> _Work:
        deadline = self._now + PATIENCE
        check()
        while not (answer := self._link.send(command)):
            if self._now > deadline:
                raise UserError("No node takes this command, so nothing was done.")
            yield
            check()
        if isinstance(command, Publish):
            self._live.published[command.topic] = command.value
            self._live.published_at[command.topic] = self._now
        deadline = self._now + PATIENCE
        while not answer.done():
            if self._now > deadline:
                raise UserError("No answer came, so it may not have acted.")
            yield
        if reason := answer.result():
            raise UserError(reason)
