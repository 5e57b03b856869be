"""Serve an emulated bus on a pty, which any program can open like a serial port."""

import array
import bisect
import contextlib
import fcntl
import os
import select
import termios
import threading
import time
import tty
from pathlib import Path

from serial.serialposix import TCGETS2, TCSETS2

from polestep.kondo.emulator.bus import EmulatedBus
from polestep.settings.errors import UserError

_IDLE = 0.05  # s between looks at the pty's settings, and at whether to stop
_OVERSLEEP = 0.0002  # s by which a timer may wake late
_MOST_REPLIES = 1000  # that may wait. Like an adapter's buffer, this one overflows.

# Places in Linux's struct termios2.
_IFLAG = 0
_OSPEED = 10


class PtyServer:
    """Serves from a thread between `start` and `stop`, or inside `with`.

    To the client, `stop` looks like an adapter that is unplugged. `link` is a fixed path to the
    pty, so that the client finds it again after another `start`.
    """

    def __init__(self, bus: EmulatedBus, link: Path | str | None = None) -> None:
        self.bus = bus
        self.path = ""  # what a client opens
        self._link = Path(link) if link else None
        self._thread: threading.Thread | None = None

    def __enter__(self) -> "PtyServer":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        """Whether the adapter is plugged in."""
        return self._thread is not None

    def start(self) -> None:
        """Make the pty and the link, or raise UserError."""
        with contextlib.ExitStack() as undo:
            master, slave = os.openpty()
            undo.callback(os.close, master)
            undo.callback(os.close, slave)
            tty.setraw(slave)
            os.set_blocking(master, False)
            self.path = str(self._link or os.ttyname(slave))
            if self._link:
                _make_link(self._link, slave)
                undo.callback(self._link.unlink, missing_ok=True)
            self._undo = undo.pop_all()
        self._thread = threading.Thread(target=self._serve, args=(master,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Close the pty and remove the link."""
        thread = self._thread
        self._thread = None
        if thread:
            thread.join()
            self._undo.close()

    def _serve(self, master: int) -> None:
        due: list[tuple[float, bytes]] = []  # the replies to send, sorted by their times
        settings = _settings(master)
        while self.running:
            readable, _, _ = select.select([master], [], [], self._time_to_wait(due))
            if readable:
                now = time.monotonic()
                settings = _settings(master)
                _allow_reopening(master, settings)
                data = os.read(master, 256)
                for arrival in self.bus.receive(data, settings[_OSPEED], now):
                    bisect.insort(due, arrival)
                del due[_MOST_REPLIES:]
            elif not due:
                before = settings
                settings = _settings(master)
                if before == settings:  # so no client is in the middle of changing them
                    _allow_reopening(master, settings)
            while due and due[0][0] <= time.monotonic():
                _, reply = due.pop(0)
                with contextlib.suppress(BlockingIOError):
                    os.write(master, reply)

    def _time_to_wait(self, due: list[tuple[float, bytes]]) -> float:
        """Return the seconds to sleep. The last moment before a reply is polled, to be on time."""
        if not due:
            return _IDLE
        next_time, _ = due[0]
        early = min(_OVERSLEEP, self.bus.latency)
        return min(_IDLE, max(0.0, next_time - early - time.monotonic()))


def _make_link(link: Path, slave: int) -> None:
    """Link through /proc, so that the link dangles when we die and never leads to another pty."""
    try:
        if link.is_symlink() and not link.exists():
            link.unlink()
        link.symlink_to(f"/proc/{os.getpid()}/fd/{slave}")
    except FileExistsError:
        raise UserError(f"{link} is in use. Remove it, or choose another path.") from None
    except OSError as error:
        raise UserError(f"{link}: {error.strerror}. Choose another path.") from None


def _settings(master: int) -> "array.array[int]":
    settings = array.array("I", [0] * 64)
    fcntl.ioctl(master, TCGETS2, settings)
    return settings


def _allow_reopening(master: int, settings: "array.array[int]") -> None:
    """Set a harmless flag that every client clears when it opens the port.

    A pty ignores a request for parity. The C library reports an error if none of the requested
    changes took effect, so a second client could not open the port unless it also changed a flag.
    """
    if not settings[_IFLAG] & termios.IGNBRK:
        settings[_IFLAG] |= termios.IGNBRK
        fcntl.ioctl(master, TCSETS2, settings)
