"""Keep a terminal that does not read from holding up a node.

A write to a full pipe, or to a terminal after Ctrl-S, waits. ROS holds Python's global lock while
it logs, so that wait would stop every thread, also the one that drives the servos.
"""

import contextlib
import io
import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STDOUT = 1
_STDERR = 2
_FINAL_WAIT = 1.0  # s to wait at the end for output that is still on its way


@contextlib.contextmanager
def output_that_never_waits() -> Iterator[None]:
    """Send all of this process's output through pipes. What does not fit into them is dropped."""
    if os.isatty(_STDERR):  # ROS would take the pipe for a file, and leave its colours out
        os.environ.setdefault("RCUTILS_COLORIZED_OUTPUT", "1")
    with (
        _relayed(_STDOUT),
        _relayed(_STDERR),
        contextlib.redirect_stdout(_dropping_stream(_STDOUT, sys.stdout.encoding)) as stdout,
        contextlib.redirect_stderr(_dropping_stream(_STDERR, sys.stderr.encoding)) as stderr,
    ):
        try:
            yield
        finally:
            stdout.flush()
            stderr.flush()


class _DroppingFile(io.FileIO):
    """Drops what a full pipe refuses. Python's own streams would raise BlockingIOError."""

    def write(self, data: "ReadableBuffer") -> int:
        with contextlib.suppress(OSError):
            os.write(self.fileno(), data)
        return memoryview(data).nbytes


def _dropping_stream(descriptor: int, encoding: str) -> TextIO:
    file = io.BufferedWriter(_DroppingFile(descriptor, "w", closefd=False))
    return io.TextIOWrapper(file, encoding, errors="backslashreplace", line_buffering=True)


@contextlib.contextmanager
def _relayed(descriptor: int) -> Iterator[None]:
    """Replace a stream by a pipe that never waits. A thread copies the pipe to the real stream."""
    real = os.dup(descriptor)
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    os.dup2(write_end, descriptor)
    os.close(write_end)
    relay = threading.Thread(target=_copy, args=(read_end, real), name="output", daemon=True)
    relay.start()
    try:
        yield
    finally:
        os.dup2(real, descriptor)  # which closes the pipe, so the relay ends once it is empty
        relay.join(_FINAL_WAIT)


def _copy(source: int, destination: int) -> None:
    while True:
        data = os.read(source, 4096)
        if not data:
            return
        with contextlib.suppress(OSError):  # the terminal may be gone
            while data:
                written = os.write(destination, data)
                data = data[written:]
