"""A servo's EEPROM: 64 nibbles, of which 22 are factory data that must never change."""

import enum
import zlib
from dataclasses import dataclass

from polestep.kondo.wire.frames import EEPROM_SIZE, HIGHEST, LOWEST

FIELDS = {  # each field's first nibble, and its number of nibbles
    "mark": (0, 2),
    "stretch": (2, 2),  # twice the value that a stretch read gives
    "speed": (4, 2),
    "punch": (6, 2),
    "dead_band": (8, 2),
    "damping": (10, 2),
    "stall_timer": (12, 2),
    "flags": (14, 2),
    "upper_limit": (16, 4),
    "lower_limit": (20, 4),
    "baud": (26, 2),
    "temperature_limit": (28, 2),
    "current_limit": (30, 2),
    "response": (50, 2),
    "user_offset": (52, 2),
    "id": (56, 2),
    "stretch_1": (58, 2),
    "stretch_2": (60, 2),
    "stretch_3": (62, 2),
}
BAUD_CODES = {115200: 0x0A, 625000: 0x01, 1250000: 0x00}
MARK = 0x5A  # the field `mark` of every valid image
_FACTORY = (24, 25, *range(32, 50), 54, 55)  # the nibbles of the factory data


class Flag(enum.IntFlag):
    """The bits of the `flags` field."""

    REVERSE = 0x01
    FREE = 0x02  # read-only
    ALWAYS = 0x04  # set in every servo
    SERIAL_ONLY = 0x08  # never starts in PWM mode
    ROTATION = 0x10  # turns without end, and a position sets its speed
    SLAVE = 0x80  # never replies


@dataclass(frozen=True)
class Eeprom:
    """A copy (an image) of a servo's EEPROM, with one nibble in each byte, as on the wire.

    `image["id"]` reads one of the FIELDS. Only those can be changed, so the factory data is safe.
    """

    nibbles: bytes

    @classmethod
    def from_hex(cls, digits: str) -> "Eeprom":
        """Read one hex digit for each nibble, or raise ValueError."""
        if len(digits) != EEPROM_SIZE:
            raise ValueError(f"an EEPROM image is {EEPROM_SIZE} hex digits")
        return cls(bytes(int(digit, 16) for digit in digits))

    def hex(self) -> str:
        """Return one hex digit for each nibble."""
        two_digits_each = self.nibbles.hex().upper()
        return two_digits_each[1::2]

    def __getitem__(self, field: str) -> int:
        start, size = FIELDS[field]
        return int(self.hex()[start : start + size], 16)

    def replace(self, **fields: int) -> "Eeprom":
        """Return a copy with these fields changed."""
        digits = self.hex()
        for field, value in fields.items():
            start, size = FIELDS[field]
            new_digits = f"{int(value):0{size}X}"
            digits = digits[:start] + new_digits + digits[start + size :]
        return Eeprom.from_hex(digits)

    def has(self, flag: Flag) -> bool:
        """Return whether a flag is set."""
        return bool(self["flags"] & flag)

    def with_flag(self, flag: Flag, on: bool) -> "Eeprom":
        """Return a copy with one flag set or cleared."""
        if on:
            return self.replace(flags=self["flags"] | flag.value)
        return self.replace(flags=self["flags"] & ~flag.value)

    def changes_to(self, other: "Eeprom") -> list[str]:
        """Return the fields that differ in another image, apart from the read-only flag."""
        other = other.with_flag(Flag.FREE, self.has(Flag.FREE))
        return [field for field in FIELDS if self[field] != other[field]]

    @property
    def factory(self) -> bytes:
        """The factory data, which is assumed to tell one servo from another."""
        return bytes(self.nibbles[index] for index in _FACTORY)

    @property
    def fingerprint(self) -> str:
        """A checksum of the factory data, the reverse flag and the user offset."""
        checksum = zlib.crc32(self.factory)
        return f"{checksum:08X}-{self.has(Flag.REVERSE):d}-{self['user_offset']:02X}"

    @property
    def travel(self) -> tuple[int, int]:
        """The lowest and highest count that the servo goes to, whatever it is told."""
        return max(LOWEST, self["lower_limit"]), min(HIGHEST, self["upper_limit"])

    @property
    def has_limits(self) -> bool:
        """Whether the travel is less than the whole range."""
        return self.travel != (LOWEST, HIGHEST)

    @property
    def baud(self) -> int | None:
        """The baud rate, or None for an unknown code."""
        for baud, code in BAUD_CODES.items():
            if code == self["baud"]:
                return baud
        return None
