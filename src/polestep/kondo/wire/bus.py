"""Requests and replies on one wire: the echo, time-outs, retries and a count of errors."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from polestep.kondo.wire import frames
from polestep.kondo.wire.eeprom import MARK, Eeprom
from polestep.kondo.wire.frames import BadReply, Item, NoReply, Request
from polestep.kondo.wire.port import Line, PortError

ATTEMPTS = 4  # this many bad replies in a row are a fault
_MORE_THAN_ANY_REPLY = 4096  # bytes
T = TypeVar("T")


class Bus:
    """The host's side of the wire. Call `open`, and `ping` before anything else.

    ICS uses one wire for both directions, so most adapters hear their own request before the
    reply. That is the echo. The bus expects it until a ping shows that there is none, so an echo is
    never taken for a reply.

    Args:
        connect: Opens the port, or raises PortError.
        timeout: How long to wait for each reply, in s.
        clock: Returns the time, in s.
    """

    def __init__(
        self,
        connect: Callable[[], Line],
        timeout: float = 0.03,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.echo: bool | None = None  # whether the adapter echoes; None while that is unknown
        self.missed: Counter[int] = Counter()  # requests with no reply, by servo ID
        self.garbled: Counter[int] = Counter()  # requests with a bad reply, by servo ID
        self.sent_at = 0.0  # s, when the last request went out
        self.clock = clock
        self._connect = connect
        self._timeout = timeout
        self._line: Line | None = None

    def __enter__(self) -> "Bus":
        if not self.is_open:
            self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        """Whether the port is open."""
        return self._line is not None

    def open(self) -> None:
        """Connect, or raise PortError."""
        self._line = self._connect()
        self.echo = None

    def close(self) -> None:
        """Release the port, if it is open."""
        line = self._line
        self._line = None
        if line is not None:
            line.close()

    def value(self, request: Request, attempts: int = ATTEMPTS) -> int:
        """Return the number that answers a request, or raise the last attempt's BadReply."""
        return self._ask(request, request.value, attempts)

    def payload(self, request: Request, attempts: int = ATTEMPTS) -> bytes:
        """Return the bytes that answer a request, or raise the last attempt's BadReply."""
        return self._ask(request, request.payload, attempts)

    def ping(self, servo: int, attempts: int = ATTEMPTS) -> bool:
        """Return whether the servo with this ID answers, and learn whether the adapter echoes.

        It reads the servo's stretch, which moves nothing.
        """
        try:
            self.value(frames.read(servo, Item.STRETCH), attempts)
        except BadReply:
            return False
        return True

    def reads_position(self, servo: int) -> bool:
        """Return whether a servo answers a position read, as ICS 3.6 does and ICS 3.5 does not.

        A missing reply is expected here, so it is not counted in `missed`.
        """
        missed = self.missed[servo]
        try:
            self.value(frames.read(servo, Item.POSITION), attempts=3)
        except BadReply:
            self.missed[servo] = missed
            return False
        return True

    def eeprom(self, servo: int) -> Eeprom | None:
        """Return a servo's EEPROM, or None unless two reads in a row agree and have its ID."""
        last = None
        with contextlib.suppress(BadReply):
            for _ in range(ATTEMPTS):
                image = Eeprom(self.payload(frames.read(servo, Item.EEPROM)))
                if image == last and image["mark"] == MARK and image["id"] == servo:
                    return image
                last = image
        return None

    def pause(self, seconds: float) -> None:
        """Leave the wire alone for a while, and drop whatever comes."""
        self._open_line().read(_MORE_THAN_ANY_REPLY, seconds)

    def _open_line(self) -> Line:
        if self._line is None:
            raise PortError("The port is not open.")
        return self._line

    def _ask(self, request: Request, decode: Callable[[bytes], T], attempts: int) -> T:
        for _ in range(attempts - 1):
            with contextlib.suppress(BadReply):
                return self._attempt(request, decode)
        return self._attempt(request, decode)

    def _attempt(self, request: Request, decode: Callable[[bytes], T]) -> T:
        try:
            return decode(self._exchange(self._open_line(), request))
        except NoReply:
            self.missed[request.servo] += 1
            raise
        except BadReply:
            self.garbled[request.servo] += 1
            self.pause(self._timeout)  # let the rest pass, or it would spoil the next exchange
            raise

    def _exchange(self, line: Line, request: Request) -> bytes:
        """Send a request, and return its reply without the echo."""
        sent = request.data
        line.take_waiting()  # what is left of an earlier reply
        self.sent_at = self.clock()
        line.write(sent)
        is_a_ping = sent == bytes([frames.READ | request.servo, Item.STRETCH])
        if is_a_ping:
            heard = self._detect_echo(line, request)
        else:
            echo_size = 0 if self.echo is False else len(sent)
            heard = line.read(echo_size + request.size, self._timeout + request.patience)
        heard += line.take_waiting()  # so that a reply with extra bytes is refused
        if self.echo is False or not heard:
            return heard
        if not heard.startswith(sent):
            raise BadReply("an echo that differs from the request")
        return heard[len(sent) :]

    def _detect_echo(self, line: Line, request: Request) -> bytes:
        """Read the answer to a ping, and set `echo` from how it begins."""
        heard = line.read(request.size, self._timeout)
        if heard.startswith(request.data):
            self.echo = True
            if len(heard) == request.size:
                heard += line.read(len(request.data), self._timeout)
        elif heard.startswith(request.starts) and self.echo is None:
            self.echo = False
        return heard
