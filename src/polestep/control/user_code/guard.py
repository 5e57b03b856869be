"""The inside of a GuardedProcess: watch for a hang, a flood and an exit."""

import contextlib
import faulthandler
import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MOST_OUTPUT = 10_000_000  # bytes printed, until the job sets `printed` to 0
MOST_MEMORY = 1_000_000_000  # bytes
# These start the lines that the guard writes among its last words.
STOPPED, PROGRESS = "Stopped: ", "Progress: "
GREETING = b"The guard is up."  # its first answer

_LOOK_PERIOD = 0.02  # s between looks at the memory
_LOOKS_FOR_THE_PARENT = 10  # of those, for each look at the parent
_exit_now = os._exit


class Guard:
    """Ends this process when the user's code misbehaves, and first says where it was.

    It takes the standard streams for itself. The user's code reads nothing and prints to nowhere.
    """

    def __init__(self, parent: int) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._answers = os.fdopen(os.dup(1), "wb")
        self._last_words = os.dup(2)
        self._pid = os.getpid()
        self._allowed = 0.0  # s
        self._renew_at = 0.0
        self.printed = 0  # bytes
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        sink = io.BufferedWriter(_Sink(self._count))
        sys.stdout = sys.stderr = io.TextIOWrapper(sink, "utf-8", "replace")
        vars(os)["_exit"] = self._on_exit
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: self._cut_off(nowhere))
        faulthandler.enable(self._last_words)
        self._start_watching(parent)
        self.answer(GREETING)

    def receive(self) -> Any:
        """Wait for what the parent sends next."""
        return pickle.load(self._requests)

    def answer(self, line: bytes) -> None:
        """Send the parent one line."""
        self._answers.write(line + b"\n")
        self._answers.flush()

    def allow(self, seconds: float) -> None:
        """End the process unless this, or `allow_any_time`, is called again within that time."""
        now = time.monotonic()
        if seconds != self._allowed or now > self._renew_at:  # each watchdog is a new thread
            self._allowed = seconds
            self._renew_at = now + seconds / 50
            # This watchdog needs no GIL, and no `except` can catch it.
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._last_words)

    def allow_any_time(self) -> None:
        """Lift the limit that `allow` has set."""
        self._allowed = 0.0
        faulthandler.cancel_dump_traceback_later()

    def note_progress(self, value: float) -> None:
        """Leave a number for the parent to find, however this process ends."""
        os.write(self._last_words, f"{PROGRESS}{value}\n".encode())

    def _stop(self, problem: str) -> NoReturn:
        os.write(self._last_words, f"{STOPPED}{problem}\n".encode())
        faulthandler.dump_traceback(self._last_words)
        _exit_now(1)

    def _on_exit(self, status: int) -> NoReturn:
        if os.getpid() != self._pid:  # a process that the user's code has forked ends in this way
            _exit_now(status)
        self._stop(f"Python ended with code {status} before it gave an answer")

    def _cut_off(self, nowhere: int) -> None:
        """Keep a forked process from speaking for this one, and from holding its pipes open."""
        for pipe in (self._requests.fileno(), self._answers.fileno(), self._last_words):
            os.dup2(nowhere, pipe, inheritable=False)

    def _count(self, size: int) -> None:
        self.printed += size
        if self.printed > MOST_OUTPUT:
            self._stop(f"it has printed over {MOST_OUTPUT / 1e6:g} MB. Print less")

    def _start_watching(self, parent_pid: int) -> None:
        import psutil

        this, parent = psutil.Process(), psutil.Process(parent_pid)

        def watch() -> None:
            with contextlib.suppress(psutil.NoSuchProcess):
                while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                    for _ in range(_LOOKS_FOR_THE_PARENT):
                        self._check_memory(this.memory_info().rss)
                        time.sleep(_LOOK_PERIOD)
            end_group(self._pid)

        threading.Thread(target=watch, daemon=True).start()

    def _check_memory(self, size: int) -> None:
        if size > MOST_MEMORY:
            limit = f"{MOST_MEMORY / 1e9:g} GB"
            self._stop(f"it uses over {limit} of memory. Look for a list that grows")


class _Sink(io.RawIOBase):
    """Drops what is written to it, and reports its size."""

    def __init__(self, count: Callable[[int], None]) -> None:
        self._count = count

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        size = memoryview(data).nbytes
        self._count(size)
        return size

    def fileno(self) -> int:
        return 1


def end_group(leader: int) -> None:
    """End a guarded process, with all that it started if the system has process groups."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


def serve(parent: int) -> None:
    """Do the job that the parent sends first."""
    sys.dont_write_bytecode = True
    guard = Guard(parent)
    try:
        guard.receive()(guard)
    except (EOFError, BrokenPipeError):  # the parent is gone
        end_group(os.getpid())
    except BaseException as error:
        guard._stop(f"Python ended before it gave an answer, with {error!r:.200}")
    _exit_now(0)  # without waiting for the user's threads
