"""Carry out what the browsers ask for, one request after another. Time is an argument."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from polestep.rig.panel.commands import Command, Link, OnlyIf, Publish, Step, WaitUntil
from polestep.rig.panel.live_state import LiveState
from polestep.settings.errors import UserError

PATIENCE = 2.0  # s for a service to appear, and again for its answer
_LONGEST_QUEUE = 20

_Work = Generator[None, None, None]  # yields whenever it has to wait


@dataclass(frozen=True)
class PageRequest:
    """One press of a button, or one new value.

    Attributes:
        steps: Called when its turn comes, so that it sees what earlier requests have changed.
        check: Called before each command. It raises UserError if the request may not go on.
        done: Called at the end, with the reason for a failure or with "".
    """

    steps: Callable[[], Sequence[Step]]
    check: Callable[[], None]
    done: Callable[[str], None]


class CommandQueue:
    """Call `advance` often. Nothing here blocks."""

    def __init__(self, link: Link, live: LiveState) -> None:
        self._link = link
        self._live = live
        self._now = 0.0
        self._queue: deque[tuple[PageRequest, _Work]] = deque()

    def add(self, request: PageRequest) -> None:
        """Queue a request."""
        if len(self._queue) < _LONGEST_QUEUE:
            self._queue.append((request, self._carry_out(request)))
        else:
            request.done("Too many commands are waiting for the rig, so this one was not sent.")

    def cancel(self) -> None:
        """Drop every request, also one that is half done."""
        while self._queue:
            self._finish_first("")

    def advance(self, now: float) -> None:
        """Take all the steps that can be taken now."""
        self._now = now
        while self._queue:
            _, work = self._queue[0]
            try:
                next(work)
            except StopIteration:
                self._finish_first("")
            except UserError as error:
                self._finish_first(str(error))
            else:
                return  # the first request has to wait, and so do those behind it

    def _finish_first(self, reason: str) -> None:
        request, _ = self._queue.popleft()
        request.done(reason)

    def _carry_out(self, request: PageRequest) -> _Work:
        for step in request.steps():
            if isinstance(step, WaitUntil):
                yield from self._wait(step)
            elif isinstance(step, OnlyIf):
                if step.condition.holds(self._live):
                    yield from self._send(step.command, request.check)
            else:
                yield from self._send(step, request.check)

    def _wait(self, step: WaitUntil) -> _Work:
        deadline = self._now + step.patience
        while self._now < deadline:
            is_known = step.condition.source.read(self._live) is not None
            if not is_known or step.condition.holds(self._live):
                return
            yield

    def _send(self, command: Command, check: Callable[[], None]) -> _Work:
        deadline = self._now + PATIENCE
        while True:
            check()
            answer = self._link.send(command)
            if answer is not None:
                break
            if self._now > deadline:
                raise UserError("No node takes this command, so nothing was done.")
            yield

        if isinstance(command, Publish):
            self._live.published[command.topic] = command.value
            self._live.published_at[command.topic] = self._now

        deadline = self._now + PATIENCE
        while not answer.done():
            if self._now > deadline:
                raise UserError("No answer came from the rig, so this may not have been done.")
            yield
        refusal = answer.result()
        if refusal:
            raise UserError(refusal)
