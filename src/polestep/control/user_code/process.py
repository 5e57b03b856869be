"""Run a job in a process of its own, where a user's code may print, hang or crash without harm.

This protects against accidents. It is not a sandbox: the code has all the rights of the user.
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
from pathlib import Path
from typing import NamedTuple, TypeVar

from polestep.control.user_code import guard
from polestep.control.user_code.error_locator import SourceLine, Stack

Result = TypeVar("Result")

_DEADLINE_CHECK_PERIOD = 0.25  # s
_EXIT_CODE_WAIT = 0.25  # s; a process closes its pipes a moment before it has an exit code
_REPORT_WAIT = 5.0  # s for the end of the crash report
_REPORT_LINES = 2000  # the last lines that are kept
_LONGEST_REPORT_LINE = 2000  # bytes
# How faulthandler writes a call, and a letter of a file's name that is not ASCII.
_CALL = r'File "(.*)", line (\d{1,9}) in '
_ESCAPED_LETTER = r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"


class SuddenEnd(NamedTuple):
    """Why a process ended before its job did."""

    timed_out: bool
    problem: str  # what went wrong, if it did not time out
    stack: Stack
    progress: float  # the last number that the job gave to `Guard.note_progress`, or NaN


class GuardedProcess:
    """A new Python process that calls `job` with its Guard. Call `close` to end it.

    It is sent pickled objects, and answers with lines of bytes. Nothing passes through a file, so
    a full disk does not stop it.

    Attributes:
        deadline: A time on the monotonic clock at which the process is ended from outside. So it
            holds even if the code inside has switched off its watchdog.
    """

    def __init__(self, job: Callable[[guard.Guard], object]) -> None:
        self.deadline = math.inf
        self._child = _start_python()
        assert self._child.stdin and self._child.stdout
        self._requests = self._child.stdin
        self._answers = self._child.stdout
        self._has_greeted = False
        self._is_overdue = False
        self._is_closed = threading.Event()
        self._crash_report: deque[bytes] = deque(maxlen=_REPORT_LINES)
        self._report_reader = threading.Thread(target=self._read_crash_report, daemon=True)
        self._report_reader.start()
        threading.Thread(target=self._enforce_deadline, daemon=True).start()
        self.send(job)

    def send(self, request: object) -> None:
        """Send an object to `Guard.receive`. If the process has ended, `receive` shows that."""
        try:
            self._requests.write(pickle.dumps(request))
            self._requests.flush()
        except OSError:
            return

    def receive(self, most_bytes: int = -1) -> bytes | None:
        """Wait for the next line from `Guard.answer`. Return None if the process has ended."""
        while not self._has_greeted:  # a site-wide script may have printed before the guard began
            early_line = self._answers.readline()
            if not early_line:
                return None
            self._has_greeted = guard.GREETING in early_line
        line = self._answers.readline(most_bytes)
        if not line.endswith(b"\n"):
            return None
        return line

    def sudden_end(self) -> SuddenEnd:
        """Close the process, and say why `receive` gave None."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_CODE_WAIT)
        self.close()
        report = b"".join(self._crash_report.copy()).decode(errors="replace")
        watchdog_has_acted = re.search(r"^Timeout \(", report, re.MULTILINE) is not None
        return SuddenEnd(
            timed_out=watchdog_has_acted or self._is_overdue,
            problem=_read_problem(report, self._child.returncode),
            stack=_read_stack(report),
            progress=_read_progress(report),
        )

    def close(self) -> None:
        """End the process, and every process that it has started."""
        if self._is_closed.is_set():
            return
        self._is_closed.set()
        guard.end_process_tree(self._child.pid)
        self._child.wait()
        self._report_reader.join(_REPORT_WAIT)
        for pipe in (self._requests, self._answers):
            with contextlib.suppress(OSError):
                pipe.close()

    def _read_crash_report(self) -> None:
        assert self._child.stderr
        with self._child.stderr as pipe:
            while True:
                line = pipe.readline(_LONGEST_REPORT_LINE)
                if not line:
                    return
                self._crash_report.append(line)

    def _enforce_deadline(self) -> None:
        while not self._is_closed.wait(_DEADLINE_CHECK_PERIOD):
            if time.monotonic() > self.deadline:
                self._is_overdue = True
                guard.end_process_tree(self._child.pid)
                return


def run_in_process(
    job: Callable[[guard.Guard], Iterable[Result]],
) -> tuple[list[Result], SuddenEnd | None]:
    """Run a generator in a GuardedProcess.

    The job and its results are pickled, so use this only for code that the user trusts.

    Returns:
        What the job has yielded, and why its process ended early, if it did.
    """
    results: list[Result] = []
    process = GuardedProcess(partial(_send_results, job))
    with contextlib.closing(process):
        while True:
            line = process.receive()
            if line is None:
                return results, process.sudden_end()
            if not line.strip():
                return results, None
            results.append(pickle.loads(base64.b64decode(line)))


def _send_results(job: Callable[[guard.Guard], Iterable[object]], own_guard: guard.Guard) -> None:
    """Answer with a line for each result, and then with an empty line."""
    for result in job(own_guard):
        own_guard.answer(base64.b64encode(pickle.dumps(result)))
        own_guard.printed = 0
    own_guard.answer(b"")


def _start_python() -> "subprocess.Popen[bytes]":
    program = (
        # With our own search path, a random.py in the working directory replaces no library.
        f"import sys; sys.path[:] = {sys.path!a}; "
        f"import {guard.__name__} as guard; guard.serve({os.getpid()})"
    )
    environment = os.environ | {
        "MPLBACKEND": "agg",  # so that pyplot.show() returns
        "OPENBLAS_NUM_THREADS": "1",  # so that sums are always rounded in the same order
    }
    return subprocess.Popen(
        [sys.executable, "-X", "utf8", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
        start_new_session=True,
    )


def _read_problem(report: str, exit_code: int) -> str:
    stopped = re.search(f"^{guard.STOPPED}(.*)", report, re.MULTILINE)
    if stopped:
        return stopped[1].strip()
    fatal = re.search("Fatal Python error: (.*)", report)
    if fatal:
        return f"Python itself crashed ({fatal[1].strip()})"
    problem = f"Python ended with code {exit_code} before it gave an answer"
    lines = [line for line in report.splitlines() if not line.startswith(guard.PROGRESS)]
    if lines:
        return f"{problem}: {lines[-1]}"
    return problem


def _read_stack(report: str) -> Stack:
    stack = []
    for escaped_name, line in reversed(re.findall(_CALL, report)):  # it has the innermost first
        name = re.sub(_ESCAPED_LETTER, _unescaped_letter, escaped_name)
        stack.append(SourceLine(Path(name), int(line)))
    return stack


def _unescaped_letter(match: re.Match[str]) -> str:
    hex_digits = match[1][1:]
    return chr(int(hex_digits, 16))


def _read_progress(report: str) -> float:
    progress = math.nan
    for number in re.findall(f"^{guard.PROGRESS}(.*)", report, re.MULTILINE):
        with contextlib.suppress(ValueError):
            progress = float(number)
    return progress
