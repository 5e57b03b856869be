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
_IFLAG, _OSPEED = 0, 10  # places in struct termios2


class PtyServer:
    """Serves from a thread between `start` and `stop`, or inside `with`.

    To the client, `stop` is an unplugged adapter. With a `link`, `start` brings it back there.
    """

    def __init__(self, bus: EmulatedBus, link: Path | str | None = None) -> None:
        self.bus, self.path = bus, ""  # `path` is what a client opens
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
        thread, self._thread = self._thread, None
        if thread:
            thread.join()
            self._undo.close()

    def _serve(self, master: int) -> None:
        due: list[tuple[float, bytes]] = []
        settings = _settings(master)
        while self.running:
            # Poll through the last moment, so that oversleeping does not add to the latency.
            early = min(_OVERSLEEP, self.bus.latency)
            wait = min(_IDLE, max(0.0, due[0][0] - early - time.monotonic())) if due else _IDLE
            if select.select([master], [], [], wait)[0]:
                now, settings = time.monotonic(), _settings(master)
                _allow_reopening(master, settings)
                for arrival in self.bus.receive(os.read(master, 256), settings[_OSPEED], now):
                    bisect.insort(due, arrival)
                del due[1000:]  # like an adapter's buffer, this one overflows rather than grows
            elif not due:
                before, settings = settings, _settings(master)
                if before == settings:  # so no client is in the middle of changing them
                    _allow_reopening(master, settings)
            while due and due[0][0] <= time.monotonic():
                with contextlib.suppress(BlockingIOError):
                    os.write(master, due.pop(0)[1])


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
    """Set a harmless flag that every client clears.

    A pty drops parity, and the C library fails a request for parity that changes nothing else.
    """
    if not settings[_IFLAG] & termios.IGNBRK:
        settings[_IFLAG] |= termios.IGNBRK
        fcntl.ioctl(master, TCSETS2, settings)
