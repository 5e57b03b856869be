"""The inside of the process that `run_apart` starts: watch for a hang, a flood and an exit."""

import contextlib
import faulthandler
import io
import mmap
import os
import pickle
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

MOST_OUTPUT = 10_000_000  # bytes printed between two results
MOST_MEMORY = 1_000_000_000  # bytes
DONE = "done"  # follows a job's last result
STOPPED = "Stopped: "  # starts the line that says why the guard ended the process

_MEMORY_PERIOD = 0.02  # s between looks
_exit_now = os._exit


class Files(NamedTuple):
    """How the two processes talk. Files outlast a process that is killed."""

    job: Path
    results: Path
    progress: Path  # one float
    last_words: Path

    @classmethod
    def within(cls, folder: Path) -> "Files":
        """Return their paths in a folder."""
        return cls(*(folder / name for name in cls._fields))


class Guard:
    """Ends this process when the user's code misbehaves, and first writes down where it was."""

    def __init__(self, files: Files) -> None:
        with files.progress.open("r+b") as file:
            self._progress = mmap.mmap(file.fileno(), 0)
        self._parent, self._last_words = os.dup(0), os.dup(2)
        self._allowed = self._renew_at = 0.0
        self.printed = 0
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        sink = io.BufferedWriter(_Sink(self._count))
        sys.stdout = sys.stderr = io.TextIOWrapper(sink, "utf-8", "replace")
        vars(os)["_exit"] = self._on_exit
        faulthandler.enable(self._last_words)
        for watch in (self._follow_parent, self._watch_memory):
            threading.Thread(target=watch, daemon=True).start()

    def allow(self, seconds: float) -> None:
        """End the process unless this is called again within that time."""
        now = time.monotonic()
        if seconds != self._allowed or now > self._renew_at:  # each watchdog is a new thread
            self._allowed, self._renew_at = seconds, now + seconds / 50
            # This watchdog needs no GIL, and no `except` can catch it.
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._last_words)

    def note_progress(self, value: float) -> None:
        """Keep a number where the parent finds it, however this process ends."""
        struct.pack_into("d", self._progress, 0, value)

    def _stop(self, problem: str) -> NoReturn:
        os.write(self._last_words, f"{STOPPED}{problem}\n".encode())
        faulthandler.dump_traceback(self._last_words)
        _exit_now(1)

    def _on_exit(self, code: int) -> NoReturn:
        self._stop(f"Python ended with code {code} before it gave an answer")

    def _count(self, size: int) -> None:
        self.printed += size
        if self.printed > MOST_OUTPUT:
            self._stop(f"it has printed over {MOST_OUTPUT / 1e6:g} MB. Print less")

    def _watch_memory(self) -> None:
        import psutil

        process = psutil.Process()
        while process.memory_info().rss <= MOST_MEMORY:
            time.sleep(_MEMORY_PERIOD)
        self._stop(f"it uses over {MOST_MEMORY / 1e9:g} GB of memory. Look for a list that grows")

    def _follow_parent(self) -> None:
        os.read(self._parent, 1)  # returns when the parent is gone, however it ended
        end_group(os.getpid())


class _Sink(io.RawIOBase):
    """Drops what is written to it, and reports its size."""

    def __init__(self, count: Callable[[int], None]) -> None:
        self._count = count

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._count(len(data))
        return len(data)

    def fileno(self) -> int:
        return 1


def end_group(leader: int) -> None:
    """End a guarded process, with all that it started if the system has process groups."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


def serve() -> None:
    """Do the job in the folder that the command line names."""
    files = Files.within(Path(sys.argv.pop()))
    job = pickle.loads(files.job.read_bytes())
    sys.dont_write_bytecode = True
    guard = Guard(files)
    with files.results.open("wb", buffering=0) as results:
        for result in job(guard):
            pickle.dump(result, results)
            guard.printed = 0
        pickle.dump(DONE, results)
    _exit_now(0)  # without waiting for the user's threads
