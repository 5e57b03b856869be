"""Keep a terminal that does not read from holding up a node.

After Ctrl-S, or into a full pipe, a write waits. ROS logs while it holds Python's lock, so that
wait would stop every thread, the servos' too.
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

_STDOUT, _STDERR = 1, 2
_LAST_WORDS = 1.0  # s to wait at the end for output that is still on its way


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
    real = os.dup(descriptor)
    outlet, inlet = os.pipe()
    os.set_blocking(inlet, False)
    os.dup2(inlet, descriptor)
    os.close(inlet)
    relay = threading.Thread(target=_copy, args=(outlet, real), name="output", daemon=True)
    relay.start()
    try:
        yield
    finally:
        os.dup2(real, descriptor)  # which closes the pipe, so the relay ends once it is empty
        relay.join(_LAST_WORDS)


def _copy(source: int, destination: int) -> None:
    while data := os.read(source, 4096):
        with contextlib.suppress(OSError):  # the terminal may be gone
            while data:
                data = data[os.write(destination, data) :]
