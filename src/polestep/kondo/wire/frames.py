"""The frames of Kondo's ICS protocol, as functions from values to bytes and back.

A position is a count: 3500 to 11500 is -135° to +135°. Count 0 makes a servo limp, so only `free`
can encode it.

A frame's first byte is its header, with the command in the top three bits and the servo's ID in the
other five. Only the header of a request has its top bit set.

A mistake of the caller raises ValueError. A mistake of the servo or the line raises BadReply.
"""

import enum
import math
from typing import NamedTuple

BAUDS = (115200, 625000, 1250000)
IDS = range(32)

# Positions, in counts.
LOWEST = 3500
CENTRE = 7500
HIGHEST = 11500
COUNTS_PER_RAD = (HIGHEST - LOWEST) / math.radians(270)
REPORTABLE = range(LOWEST - 500, HIGHEST + 501)  # a shaft may rest a little outside the range

# The two parts of a header.
COMMAND_BITS = 0xE0
ID_BITS = 0x1F

# The commands.
MOVE = 0x80
READ = 0xA0
WRITE = 0xC0
IDENTIFY = 0xE0

EEPROM_SIZE = 64  # nibbles, one to a byte


class Item(enum.IntEnum):
    """What a read or a write is about. Writing CURRENT or TEMPERATURE sets its limit."""

    EEPROM = 0
    STRETCH = 1
    SPEED = 2
    CURRENT = 3
    TEMPERATURE = 4
    POSITION = 5


# The items that can be written, each with its highest value.
WRITABLE = {Item.STRETCH: 127, Item.SPEED: 127, Item.CURRENT: 63, Item.TEMPERATURE: 127}


class BadReply(Exception):
    """What came back is not the answer to the request."""


class NoReply(BadReply):
    """Nothing came back but, at most, the echo."""


class Request(NamedTuple):
    """The bytes to send, and what a good reply looks like."""

    data: bytes
    starts: tuple[bytes, ...]  # a reply begins with one of these
    size: int  # bytes in the whole reply
    patience: float = 0.0  # s that the servo may need before it replies

    @property
    def servo(self) -> int:
        """The ID in the header."""
        return self.data[0] & ID_BITS

    def payload(self, reply: bytes) -> bytes:
        """Return the data in a reply, which is given without the echo, or raise BadReply."""
        if not reply:
            raise NoReply("no reply")
        if len(reply) != self.size:
            raise BadReply(f"a reply of {len(reply)} bytes, not {self.size}")
        if not reply.startswith(self.starts):
            raise BadReply("a reply to another request")
        payload = reply[len(self.starts[0]) :]
        largest_byte = 0x0F if len(payload) == EEPROM_SIZE else 0x7F
        if payload and max(payload) > largest_byte:
            raise BadReply("a garbled reply")
        return payload

    def value(self, reply: bytes) -> int:
        """Return the position, setting or ID in a reply, or raise BadReply."""
        payload = self.payload(reply)
        if not payload:
            return reply[0] & ID_BITS
        if len(payload) == 1:
            return payload[0]
        count = join(payload)
        if count not in REPORTABLE:
            raise BadReply(f"the impossible position {count}")
        return count


def split(count: int) -> bytes:
    """Return a count as two bytes of seven bits each, the high one first."""
    return bytes(divmod(count, 128))


def join(data: bytes) -> int:
    """Return the count in two bytes from the wire."""
    return data[0] << 7 | data[1]


def wire_time(size: int, baud: int) -> float:
    """Return the seconds that `size` bytes take. With start, parity and stop, each is 11 bits."""
    return 11 * size / baud


def move(servo: int, count: int) -> Request:
    """Drive the servo with this ID to a count. The reply is the position before the move."""
    return _position_request(servo, _within("position", count, LOWEST, HIGHEST))


def free(servo: int) -> Request:
    """Go limp. The reply is the position."""
    return _position_request(servo, 0)


def read(servo: int, item: Item) -> Request:
    """Ask for a value. ICS 3.5 does not answer for POSITION."""
    data = bytes([_header(READ, servo), item])
    starts = (_answer(data),)
    if item is Item.EEPROM:
        return Request(data, starts, size=2 + EEPROM_SIZE, patience=0.1)
    value_size = 2 if item is Item.POSITION else 1
    return Request(data, starts, size=2 + value_size)


def write(servo: int, item: Item, value: int) -> Request:
    """Set the stretch, the speed or a limit."""
    value = _within(item.name.lower(), value, 1, WRITABLE[item])
    data = bytes([_header(WRITE, servo), item, value])
    return Request(data, (_answer(data[:2]),), size=3)


def write_eeprom(servo: int, nibbles: bytes) -> Request:
    """Replace the whole EEPROM, factory data included."""
    if len(nibbles) != EEPROM_SIZE or max(nibbles) > 0x0F:
        raise ValueError(f"an EEPROM image is {EEPROM_SIZE} nibbles")
    start = bytes([_header(WRITE, servo), Item.EEPROM])
    return Request(start + nibbles, (_answer(start),), size=2, patience=1.0)


def read_id() -> Request:
    """Ask every servo on the wire for its ID."""
    any_header = tuple(bytes([IDENTIFY | servo]) for servo in IDS)
    return Request(b"\xff\0\0\0", any_header, size=1, patience=0.1)


def write_id(servo: int) -> Request:
    """Give this ID to every servo on the wire."""
    header = bytes([_header(IDENTIFY, servo)])
    return Request(header + b"\1\1\1", (header,), size=1, patience=1.0)


def _position_request(servo: int, count: int) -> Request:
    header = bytes([_header(MOVE, servo)])
    starts: tuple[bytes, ...] = (_answer(header),)
    if servo == 0:  # at 115200 baud, it may leave the top bit of its header set
        starts += (header,)
    return Request(header + split(count), starts, 3)


def _answer(start: bytes) -> bytes:
    """Return how the reply begins: as the request does, with the header's top bit cleared."""
    return bytes([start[0] & 0x7F]) + start[1:]


def _header(command: int, servo: int) -> int:
    return command | _within("ID", servo, IDS[0], IDS[-1])


def _within(name: str, value: int, low: int, high: int) -> int:
    if not (isinstance(value, int) and low <= value <= high):
        raise ValueError(f"{name} is {value}, but must be a whole number from {low} to {high}")
    return value
