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

    Args:
        servos: The servos on the wire.
        echo: Whether the host hears its own requests, as it does with Kondo's adapters.
        latency: The adapter's delay, in s.
        timed: Whether bytes take time on the wire.
        fault: Gets the bytes of each request, and returns what goes wrong with it, or None.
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
        self.servos = list(servos)
        self.echo = echo
        self.latency = latency
        self.timed = timed
        self.fault = fault
        self.lateness = 0.05  # s by which Fault.LATE delays a reply
        self._random = random.Random(0)
        self._frame = bytearray()  # the part of a request that has come so far
        self._free_at = 0.0  # s, when the wire has carried all that it was given

    def receive(self, data: bytes, baud: int, now: float) -> list[tuple[float, bytes]]:
        """Take bytes that the host sends at the time `now`, in s.

        Returns what the host gets back, as pairs of the time of arrival and the bytes.
        """
        byte_time = frames.wire_time(1, baud) if self.timed else 0.0
        sent = max(now, self._free_at) + len(data) * byte_time
        self._free_at = sent
        echo = data if self.echo else b""
        arrivals = []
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
        """Yield each request that these bytes complete. Bytes before a header are dropped."""
        for byte in data:
            is_a_header = byte & 0x80
            if is_a_header:
                self._frame.clear()
            elif not self._frame:
                continue
            self._frame.append(byte)
            if len(self._frame) > 1 and len(self._frame) == _size(self._frame):
                yield bytes(self._frame)
                self._frame.clear()

    def _exchange(self, frame: bytes, baud: int, now: float) -> tuple[bytes, float]:
        """Return the reply to one request, which may be empty, and the seconds until it starts."""
        fault = self.fault(frame)
        if fault is Fault.DEAF:
            return b"", 0.0
        answers = []
        for servo in self.servos:
            if servo.baud == baud:
                reply, delay = servo.answer(frame, now)
                if reply:
                    answers.append((reply, delay))
        if not answers or fault is Fault.SILENT:
            return b"", 0.0
        reply, delay = answers[0]
        if len(answers) > 1:
            reply = _collide([reply for reply, _ in answers])
        if fault is Fault.LATE:
            delay += self.lateness
        elif fault is not None and reply:
            reply = self._damage(reply, fault)
        return reply, delay

    def _damage(self, reply: bytes, fault: Fault) -> bytes:
        index = self._random.randrange(len(reply))
        if fault is Fault.SHORT:
            return reply[:index]
        if fault is Fault.FLIPPED:
            if index == 0 and len(reply) > 1:  # a changed header would be noticed
                index = 1
            first_bit, second_bit = self._random.sample(range(7), 2)
            mask = (1 << first_bit) | (1 << second_bit)
        elif index == 0:
            mask = 0x60  # the header of another command
        else:
            mask = 0x81  # a top bit in the data, and one more bit to keep the parity
        return reply[:index] + bytes([reply[index] ^ mask]) + reply[index + 1 :]


def _size(frame: bytearray) -> int:
    """Return the length of the request that begins with these two or more bytes."""
    command = frame[0] & frames.COMMAND_BITS
    if command == frames.WRITE and frame[1] == frames.Item.EEPROM:
        return 2 + frames.EEPROM_SIZE
    if command == frames.READ:
        return 2
    if command == frames.IDENTIFY:
        return 4
    return 3


def _collide(replies: list[bytes]) -> bytes:
    """Return what is read when servos speak at once: a low bit wins, and bad parity is dropped."""
    heard = bytearray()
    for column in zip(*replies, strict=False):
        byte = functools.reduce(operator.and_, column)
        parity_bit = min(each.bit_count() % 2 for each in column)
        if byte.bit_count() % 2 == parity_bit:
            heard.append(byte)
    return bytes(heard)
