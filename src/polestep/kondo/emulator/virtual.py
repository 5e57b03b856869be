"""A line to an emulated bus with no pty, on which waiting moves a clock instead of taking time."""

import bisect

from polestep.kondo.emulator.bus import EmulatedBus
from polestep.kondo.wire.port import PortError


class VirtualLine:
    """Give `connect` and `clock` to a Bus, and add to `now` to let time pass."""

    def __init__(self, bus: EmulatedBus, baud: int = 115200) -> None:
        self.bus = bus
        self.baud = baud
        self.now = 0.0  # s
        self.plugged = True
        self._due: list[tuple[float, bytes]] = []  # bytes on their way, sorted by time of arrival
        self._arrived = b""

    def clock(self) -> float:
        """Return the time, in seconds."""
        return self.now

    def connect(self) -> "VirtualLine":
        """Return the line, or raise PortError while it is unplugged."""
        if not self.plugged:
            raise PortError("The emulated adapter is unplugged.")
        return self

    def write(self, data: bytes) -> None:
        """Send bytes."""
        self.connect()  # raises PortError while it is unplugged
        for arrival in self.bus.receive(data, self.baud, self.now):
            bisect.insort(self._due, arrival)

    def read(self, size: int, timeout: float) -> bytes:
        """Return `size` bytes, or as many as came in time."""
        deadline = self.now + timeout
        while len(self._arrived) < size and self._due and self._due[0][0] <= deadline:
            time, chunk = self._due.pop(0)
            self.now = max(self.now, time)
            self._arrived += chunk
        if len(self._arrived) < size:
            self.now = deadline
        data = self._arrived[:size]
        self._arrived = self._arrived[size:]
        return data

    def take_waiting(self) -> bytes:
        """Return what has come already."""
        return self.read(4096, 0.0)

    def close(self) -> None:
        """Drop what is on its way."""
        self._due = []
        self._arrived = b""
