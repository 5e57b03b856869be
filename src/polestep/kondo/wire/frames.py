"""The frames of Kondo's ICS protocol, as functions from values to bytes and back.

A position is a count: 3500 to 11500 is -135° to +135°. Count 0 makes a servo limp, so only `free`
can encode it. Our own mistake is a ValueError, and the servo's or the line's is a BadReply.
"""

import enum
import math
from typing import NamedTuple

BAUDS = (115200, 625000, 1250000)
IDS = range(32)
LOWEST, CENTRE, HIGHEST = 3500, 7500, 11500
COUNTS_PER_RAD = (HIGHEST - LOWEST) / math.radians(270)
REPORTABLE = range(LOWEST - 500, HIGHEST + 501)  # a shaft may rest a little outside the range
MOVE, READ, WRITE, IDENTIFY = 0x80, 0xA0, 0xC0, 0xE0  # the top three bits of a header
EEPROM_SIZE = 64  # nibbles, one to a byte


class Item(enum.IntEnum):
    """What a read or a write is about. Writing CURRENT or TEMPERATURE sets its limit."""

    EEPROM = 0
    STRETCH = 1
    SPEED = 2
    CURRENT = 3
    TEMPERATURE = 4
    POSITION = 5


WRITABLE = {Item.STRETCH: 127, Item.SPEED: 127, Item.CURRENT: 63, Item.TEMPERATURE: 127}


class BadReply(Exception):
    """What came back is not the answer to the request."""


class NoReply(BadReply):
    """Nothing came back but, at most, the echo."""


class Request(NamedTuple):
    """The bytes to send, and what a good reply looks like."""

    data: bytes
    starts: tuple[bytes, ...]  # a reply begins with one of these
    size: int  # of the whole reply
    patience: float = 0.0  # s that the servo may need before it replies

    @property
    def servo(self) -> int:
        """The ID in the header."""
        return self.data[0] & 0x1F

    def payload(self, reply: bytes) -> bytes:
        """Return the data in a reply that has lost its echo, or raise BadReply."""
        if not reply:
            raise NoReply("no reply")
        if len(reply) != self.size:
            raise BadReply(f"a reply of {len(reply)} bytes, not {self.size}")
        if not reply.startswith(self.starts):
            raise BadReply("a reply to another request")
        payload = reply[len(self.starts[0]) :]
        if payload and max(payload) > (0x0F if len(payload) == EEPROM_SIZE else 0x7F):
            raise BadReply("a garbled reply")
        return payload

    def value(self, reply: bytes) -> int:
        """Return the position, setting or ID in a reply, or raise BadReply."""
        payload = self.payload(reply)
        if len(payload) < 2:
            return payload[0] if payload else reply[0] & 0x1F
        if (count := join(payload)) not in REPORTABLE:
            raise BadReply(f"the impossible position {count}")
        return count


def split(count: int) -> bytes:
    """Return a count as it goes on the wire."""
    return bytes(divmod(count, 128))


def join(data: bytes) -> int:
    """Return the count in two bytes from the wire."""
    return data[0] << 7 | data[1]


def wire_time(size: int, baud: int) -> float:
    """Return the seconds that bytes take, with their start, parity and stop bits."""
    return 11 * size / baud


def move(servo: int, count: int) -> Request:
    """Drive to a position. The reply is the position before the move."""
    return _position_request(servo, _within("position", count, LOWEST, HIGHEST))


def free(servo: int) -> Request:
    """Go limp. The reply is the position."""
    return _position_request(servo, 0)


def read(servo: int, item: Item) -> Request:
    """Ask for a value. ICS 3.5 does not answer for POSITION."""
    data = bytes([_header(READ, servo), item])
    size = {Item.EEPROM: EEPROM_SIZE, Item.POSITION: 2}.get(item, 1)
    return Request(data, (_answer(data),), 2 + size, 0.1 if item is Item.EEPROM else 0.0)


def write(servo: int, item: Item, value: int) -> Request:
    """Set the stretch, the speed or a limit."""
    value = _within(item.name.lower(), value, 1, WRITABLE[item])
    data = bytes([_header(WRITE, servo), item, value])
    return Request(data, (_answer(data[:2]),), 3)


def write_eeprom(servo: int, nibbles: bytes) -> Request:
    """Replace the whole EEPROM, factory data included."""
    if len(nibbles) != EEPROM_SIZE or max(nibbles) > 0x0F:
        raise ValueError(f"an EEPROM image is {EEPROM_SIZE} nibbles")
    start = bytes([_header(WRITE, servo), Item.EEPROM])
    return Request(start + nibbles, (_answer(start),), 2, 1.0)


def read_id() -> Request:
    """Ask every servo on the wire for its ID."""
    return Request(b"\xff\0\0\0", tuple(bytes([IDENTIFY | servo]) for servo in IDS), 1, 0.1)


def write_id(servo: int) -> Request:
    """Give this ID to every servo on the wire."""
    header = bytes([_header(IDENTIFY, servo)])
    return Request(header + b"\1\1\1", (header,), 1, 1.0)


def _position_request(servo: int, count: int) -> Request:
    header = bytes([_header(MOVE, servo)])
    # At 115200 baud, ID 0 may leave the top bit of its header set.
    return Request(header + split(count), (b"\0", header) if servo == 0 else (_answer(header),), 3)


def _answer(start: bytes) -> bytes:
    return bytes([start[0] & 0x7F]) + start[1:]


def _header(command: int, servo: int) -> int:
    return command | _within("ID", servo, IDS[0], IDS[-1])


def _within(name: str, value: int, low: int, high: int) -> int:
    if not (isinstance(value, int) and low <= value <= high):
        raise ValueError(f"{name} is {value}, but must be a whole number from {low} to {high}")
    return value
