"""The emulated wire and adapter: framing, echo, timing, collisions and faults. It has no clock."""

import enum
import functools
import operator
import random
from collections.abc import Callable, Iterable, Iterator

from polestep.kondo.emulator.servo import EmulatedServo
from polestep.kondo.wire import frames


class Fault(enum.Enum):
    """What can go wrong in one exchange."""

    DEAF = "deaf"  # the request never reaches the servo
    SILENT = "silent"  # the servo acts, but its reply is lost
    SHORT = "short"  # the end of the reply is lost
    GARBLED = "garbled"  # the reply has a wrong header, or a top bit set in its data
    LATE = "late"  # the reply comes after `EmulatedBus.lateness`
    FLIPPED = "flipped"  # two data bits change, which neither parity nor the frame can show


class EmulatedBus:
    """Servos on one wire. Every attribute may be changed while it runs.

    `fault` is asked about each request. `latency` is the adapter's, in seconds. Without `timed`,
    bytes take no time on the wire.
    """

    def __init__(
        self,
        servos: Iterable[EmulatedServo],
        *,
        echo: bool = True,
        latency: float = 0.0,
        timed: bool = True,
        fault: Callable[[bytes], Fault | None] = lambda request: None,
    ) -> None:
        self.servos, self.echo, self.latency, self.timed = list(servos), echo, latency, timed
        self.fault, self.lateness = fault, 0.05
        self._random = random.Random(0)
        self._frame = bytearray()
        self._free_at = 0.0

    def receive(self, data: bytes, baud: int, now: float) -> list[tuple[float, bytes]]:
        """Take bytes from the host. Return what it gets back, each with its time of arrival."""
        byte_time = frames.wire_time(1, baud) if self.timed else 0.0
        sent = self._free_at = max(now, self._free_at) + len(data) * byte_time
        echo, arrivals = data if self.echo else b"", []
        for frame in self._frames(data):
            reply, delay = self._exchange(frame, baud, sent)
            if reply and delay:
                arrivals.append((sent + delay + len(reply) * byte_time, reply))
            elif reply:  # an adapter hands over a prompt reply together with the echo
                self._free_at += len(reply) * byte_time
                arrivals.append((self._free_at, echo + reply))
                echo = b""
        if echo:
            arrivals.insert(0, (sent, echo))
        return [(time + self.latency, chunk) for time, chunk in arrivals]

    def _frames(self, data: bytes) -> Iterator[bytes]:
        for byte in data:
            if byte & 0x80:
                self._frame.clear()
            elif not self._frame:
                continue
            self._frame.append(byte)
            if len(self._frame) > 1 and len(self._frame) == _size(self._frame):
                yield bytes(self._frame)
                self._frame.clear()

    def _exchange(self, frame: bytes, baud: int, now: float) -> tuple[bytes, float]:
        fault = self.fault(frame)
        listeners = [] if fault is Fault.DEAF else [s for s in self.servos if s.baud == baud]
        answers = [answer for servo in listeners if (answer := servo.answer(frame, now))[0]]
        if not answers or fault is Fault.SILENT:
            return b"", 0.0
        reply, delay = answers[0]
        if len(answers) > 1:
            reply = _collide([reply for reply, _ in answers])
        if fault is Fault.LATE:
            return reply, delay + self.lateness
        return (self._damage(reply, fault) if fault and reply else reply), delay

    def _damage(self, reply: bytes, fault: Fault) -> bytes:
        index = self._random.randrange(len(reply))
        if fault is Fault.SHORT:
            return reply[:index]
        if fault is Fault.FLIPPED:
            index = max(index, len(reply) > 1)
            mask = sum(1 << bit for bit in self._random.sample(range(7), 2))
        else:
            mask = 0x81 if index else 0x60
        return reply[:index] + bytes([reply[index] ^ mask]) + reply[index + 1 :]


def _size(frame: bytearray) -> int:
    command = frame[0] & 0xE0
    if command == frames.WRITE and frame[1] == frames.Item.EEPROM:
        return 2 + frames.EEPROM_SIZE
    return {frames.READ: 2, frames.IDENTIFY: 4}.get(command, 3)


def _collide(replies: list[bytes]) -> bytes:
    """Return what is read when servos speak at once: a low bit wins, and bad parity is dropped."""
    heard = bytearray()
    for column in zip(*replies, strict=False):
        byte = functools.reduce(operator.and_, column)
        if byte.bit_count() % 2 == all(each.bit_count() % 2 for each in column):
            heard.append(byte)
    return bytes(heard)
