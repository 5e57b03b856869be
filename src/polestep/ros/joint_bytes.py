"""The bytes of a JointState of one known shape, for the control loop's two topics.

rclpy spends over a third of that loop's CPU on converting messages between Python and C. A message
of any other shape still takes that path.
"""

import math
import struct
from collections.abc import Sequence
from operator import itemgetter

from polestep.numerics.arrays import SECOND

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"


class Layout:
    """A message with no frame, these names, and this many positions, velocities and efforts."""

    def __init__(self, names: Sequence[str], sizes: tuple[int, int, int]) -> None:
        self._codes, self._fields = "<", list[object]()  # None stands for a field that varies
        self._add("4s", _LITTLE_ENDIAN_CDR, 1)
        self._add("i", None)
        self._add("I", None)
        self._add_text("")
        self._add("I", len(names))
        for name in names:
            self._add_text(name)
        for size in sizes:
            self._add("I", size)
            for _ in range(size):
                self._add("d", None, 8)
        self._struct = struct.Struct(self._codes)
        fixed = [i for i, field in enumerate(self._fields) if field is not None]
        free = [i for i, field in enumerate(self._fields) if field is None]
        self._get_fixed, self._get_free = itemgetter(*fixed), itemgetter(*free)
        self._fixed = self._get_fixed(self._fields)
        self._interleave = itemgetter(*map((fixed + free).index, range(len(self._fields))))

    def pack(self, stamp: int, numbers: tuple[float, ...]) -> bytes:
        """Return the serialised message."""
        return self._struct.pack(*self._interleave(self._fixed + divmod(stamp, SECOND) + numbers))

    def unpack(self, data: bytes) -> tuple[int, tuple[float, ...]] | None:
        """Return the stamp and the numbers, or None for another shape or a bad number."""
        if len(data) < self._struct.size:
            return None
        fields = self._struct.unpack_from(data)
        free = self._get_free(fields)
        if self._get_fixed(fields) != self._fixed or not math.isfinite(sum(free)):
            return None
        if free[1] >= SECOND:
            return None
        return free[0] * SECOND + free[1], free[2:]

    def _add(self, code: str, value: object, alignment: int = 4) -> None:
        padding = (len(_LITTLE_ENDIAN_CDR) - struct.calcsize(self._codes)) % alignment
        self._codes += "x" * padding + code
        self._fields.append(value)

    def _add_text(self, text: str) -> None:
        data = text.encode() + b"\0"
        self._add("I", len(data))
        self._add(f"{len(data)}s", data, 1)
