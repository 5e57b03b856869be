"""Run a job in a process of its own, where a user's code may print, hang or crash without harm.

That contains accidents. It is no sandbox: the code has all the rights of the user.
"""

import base64
import contextlib
import math
import os
import pickle
import re
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from polestep.control.user_code import guard
from polestep.control.user_code.failures import Place

Job = Callable[[guard.Guard], Iterable[Any]]  # it and what it yields are pickled

_LOOK_PERIOD = 0.25  # s between looks at the deadline
_LAST_LINES, _LONGEST_LINE = 2000, 2000  # of the last words that are kept
_ESCAPED_LETTER = r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"  # as faulthandler writes it


class SuddenEnd(NamedTuple):
    """Why a process ended before its job did."""

    timed_out: bool
    problem: str  # unless it timed out
    stack: list[Place]  # innermost last
    progress: float  # what the job had last told `Guard.note_progress`, or NaN


class GuardedProcess:
    """A new Python that calls `job` with its Guard. It is sent objects, and answers with lines.

    Nothing passes through a file, so a full disk does not stop it. `deadline` is on the monotonic
    clock, and ends the process even if the code inside has disarmed its guard. Call `close`.
    """

    def __init__(self, job: Callable[[guard.Guard], object]) -> None:
        # Our own search path, so that a random.py in the working directory replaces nothing.
        start = f"import sys; sys.path[:] = {sys.path!a}; import {guard.__name__} as guard"
        # With this backend pyplot.show() returns, and with one thread a sum has one order.
        environment = os.environ | {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}
        self._child = subprocess.Popen(
            [sys.executable, "-X", "utf8", "-c", f"{start}; guard.serve({os.getpid()})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self._requests = self._child.stdin
        self._answers = self._child.stdout
        self.deadline = math.inf
        self._has_greeted = False
        self._is_overdue = False
        self._last_words: deque[bytes] = deque(maxlen=_LAST_LINES)
        self._is_closed = threading.Event()
        self._listener = threading.Thread(target=self._keep_last_words, daemon=True)
        self._listener.start()
        threading.Thread(target=self._keep_the_deadline, daemon=True).start()
        self.send(job)

    def send(self, request: object) -> None:
        """Send what `Guard.receive` returns. If the process has ended, `receive` shows it."""
        try:
            self._requests.write(pickle.dumps(request))
            self._requests.flush()
        except OSError:
            return

    def receive(self, most_bytes: int = -1) -> bytes | None:
        """Wait for the next line of `Guard.answer`. Return None if the process has ended."""
        while not self._has_greeted:  # a site-wide script may have printed before the guard was up
            early = self._answers.readline()
            if not early:
                return None
            self._has_greeted = guard.GREETING in early
        line = self._answers.readline(most_bytes)
        return line if line.endswith(b"\n") else None

    def sudden_end(self) -> SuddenEnd:
        """Say why `receive` gave None, and close the process."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(_LOOK_PERIOD)  # its pipe closes a moment before it has an exit code
        self.close()
        words = b"".join(self._last_words.copy()).decode(errors="replace")
        end = _explain(words, self._child.returncode)
        return end._replace(timed_out=end.timed_out or self._is_overdue)

    def close(self) -> None:
        """End the process, and all that it has started."""
        if self._is_closed.is_set():
            return
        self._is_closed.set()
        guard.end_group(self._child.pid)
        self._child.wait()
        self._listener.join(timeout=5)
        for pipe in (self._requests, self._answers):
            with contextlib.suppress(OSError):
                pipe.close()

    def _keep_last_words(self) -> None:
        assert self._child.stderr
        with self._child.stderr as pipe:
            self._last_words.extend(iter(partial(pipe.readline, _LONGEST_LINE), b""))

    def _keep_the_deadline(self) -> None:
        while not self._is_closed.wait(_LOOK_PERIOD):
            if time.monotonic() > self.deadline:
                self._is_overdue = True
                guard.end_group(self._child.pid)
                return


def run_apart(job: Job) -> tuple[list[Any], SuddenEnd | None]:
    """Return what a job yields in a new process, and how that process ended if it did so early.

    The results are unpickled, so this is for code that the user trusts.
    """
    results: list[Any] = []
    with contextlib.closing(GuardedProcess(partial(_send_results, job))) as process:
        while True:
            line = process.receive()
            if line is None:
                return results, process.sudden_end()
            if not line.strip():
                return results, None
            results.append(pickle.loads(base64.b64decode(line)))


def _send_results(job: Job, own_guard: guard.Guard) -> None:
    """Answer with a line for each result, and then with an empty one."""
    for result in job(own_guard):
        own_guard.answer(base64.b64encode(pickle.dumps(result)))
        own_guard.printed = 0
    own_guard.answer(b"")


def _explain(words: str, code: int) -> SuddenEnd:
    """Read what the guard and faulthandler wrote."""
    frames = re.findall(r'File "(.*)", line (\d{1,9}) in ', words)  # innermost first
    stack: list[Place] = [(_unescaped(name), int(line)) for name, line in reversed(frames)]
    stopped = re.search(f"^{guard.STOPPED}(.*)", words, re.MULTILINE)
    fatal = re.search("Fatal Python error: (.*)", words)
    if stopped:
        problem = stopped[1].strip()
    elif fatal:
        problem = f"Python itself crashed ({fatal[1].strip()})"
    else:
        lines = [line for line in words.splitlines() if not line.startswith(guard.PROGRESS)]
        last_line = f": {lines[-1]}" if lines else ""
        problem = f"Python ended with code {code} before it gave an answer{last_line}"
    progress = math.nan
    for number in re.findall(f"^{guard.PROGRESS}(.*)", words, re.MULTILINE):
        with contextlib.suppress(ValueError):
            progress = float(number)
    timed_out = bool(re.search(r"^Timeout \(", words, re.MULTILINE))
    return SuddenEnd(timed_out, problem, stack, progress)


def _unescaped(name: str) -> str:
    return re.sub(_ESCAPED_LETTER, lambda match: chr(int(match[1][1:], 16)), name)
