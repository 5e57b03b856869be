"""The inside of a GuardedProcess: watch for a hang, endless printing, full memory and an exit.

The process has three pipes to its parent. It reads requests from the first, and writes answers to
the second. On the third it writes its crash report, which says why it ended and where it was.
"""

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

import psutil

from polestep.control.user_code.watchdog import Watchdog

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MOST_OUTPUT = 10_000_000  # bytes printed, until the job sets `Guard.printed` to 0
MOST_MEMORY = 1_000_000_000  # bytes
GREETING = b"The guard is up."  # the first answer
# These start the guard's own lines in the crash report.
STOPPED = "Stopped: "
PROGRESS = "Progress: "

_MEMORY_CHECK_PERIOD = 0.02  # s
_MEMORY_CHECKS_PER_PARENT_CHECK = 10
_exit_now = os._exit  # the real one; the guard replaces `os._exit` for the user's code


class Guard:
    """Ends this process when the user's code misbehaves, and first reports where it was.

    It takes the standard streams for itself. So the user's code reads no input, and what it prints
    is counted and dropped.

    Attributes:
        watchdog: Sets the time limit. There is none until the job sets one.
        printed: The bytes that have been printed. The job may set this back to 0.
    """

    def __init__(self, parent_pid: int) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._answers = os.fdopen(os.dup(1), "wb")
        self._crash_report = os.dup(2)
        self._pid = os.getpid()
        self.watchdog = Watchdog(self._crash_report)
        self.printed = 0

        null_device = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(null_device, stream)
        sink = io.BufferedWriter(_CountingSink(self._count_output))
        sys.stdout = io.TextIOWrapper(sink, "utf-8", "replace")
        sys.stderr = sys.stdout
        vars(os)["_exit"] = self._on_exit
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: self._disconnect(null_device))
        faulthandler.enable(self._crash_report)

        parent = psutil.Process(parent_pid)
        threading.Thread(target=self._watch, args=(parent,), daemon=True).start()
        self.answer(GREETING)

    def receive(self) -> Any:
        """Wait for the next object that the parent sends."""
        return pickle.load(self._requests)

    def answer(self, line: bytes) -> None:
        """Send the parent one line."""
        self._answers.write(line + b"\n")
        self._answers.flush()

    def note_progress(self, value: float) -> None:
        """Leave a number that the parent will find, however this process ends."""
        os.write(self._crash_report, f"{PROGRESS}{value}\n".encode())

    def stop(self, problem: str) -> NoReturn:
        """Report a problem with the present stack, and end this process."""
        os.write(self._crash_report, f"{STOPPED}{problem}\n".encode())
        faulthandler.dump_traceback(self._crash_report)
        _exit_now(1)

    def _on_exit(self, status: int) -> NoReturn:
        if os.getpid() != self._pid:  # this is how a process that the user has forked ends
            _exit_now(status)
        self.stop(f"Python ended with code {status} before it gave an answer")

    def _disconnect(self, null_device: int) -> None:
        """Close the pipes in a forked process, so that it cannot answer or hold them open."""
        for pipe in (self._requests.fileno(), self._answers.fileno(), self._crash_report):
            os.dup2(null_device, pipe, inheritable=False)

    def _count_output(self, size: int) -> None:
        self.printed += size
        if self.printed > MOST_OUTPUT:
            self.stop(f"it has printed over {MOST_OUTPUT / 1e6:g} MB. Print less")

    def _watch(self, parent: psutil.Process) -> None:
        """Check the memory for as long as the parent lives, and then end this process."""
        this_process = psutil.Process()
        with contextlib.suppress(psutil.NoSuchProcess):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                for _ in range(_MEMORY_CHECKS_PER_PARENT_CHECK):
                    self._check_memory(this_process.memory_info().rss)
                    time.sleep(_MEMORY_CHECK_PERIOD)
        end_process_tree(self._pid)

    def _check_memory(self, size: int) -> None:
        if size > MOST_MEMORY:
            limit = f"{MOST_MEMORY / 1e9:g} GB"
            self.stop(f"it uses over {limit} of memory. Look for a list that grows")


class _CountingSink(io.RawIOBase):
    """A stream that drops what is written to it, and passes its size to `count`."""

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


def end_process_tree(pid: int) -> None:
    """End a guarded process, and every process that it has started."""
    if hasattr(os, "killpg"):  # a process group also holds children whose parent has ended
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        return
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        for child in process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.terminate()
        process.terminate()


def serve(parent_pid: int) -> None:
    """Run as the new process: receive a job from the parent, and call it with the guard."""
    sys.dont_write_bytecode = True
    guard = Guard(parent_pid)
    try:
        job = guard.receive()
        job(guard)
    except (EOFError, BrokenPipeError):  # the parent is gone
        end_process_tree(os.getpid())
    except BaseException as error:
        guard.stop(f"Python ended before it gave an answer, with {error!r:.200}")
    _exit_now(0)  # without waiting for the user's threads
