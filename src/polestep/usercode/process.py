"""Run a job in a process of its own, where a user's code may print, hang or crash without harm.

That contains accidents. It is no sandbox: the code has all the rights of the user.
"""

import contextlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polestep.usercode import guard
from polestep.usercode.failures import Place

Job = Callable[[guard.Guard], Iterable[Any]]  # it and what it yields are pickled


class SuddenEnd(NamedTuple):
    """Why a process ended before its job did."""

    timed_out: bool
    problem: str  # unless it timed out
    stack: list[Place]  # innermost last
    progress: float  # what the job had last told `Guard.note_progress`, or NaN


def run_apart(job: Job) -> tuple[list[Any], SuddenEnd | None]:
    """Return what a job yields in a new process, and how that process ended if it did so early."""
    # Our own search path, so that a random.py in the working directory does not replace Python's.
    start = f"import sys; sys.path[:] = {sys.path!a}; import {guard.__name__} as m; m.serve()"
    # With this backend pyplot.show() returns, and with one thread a sum has one order.
    environment = os.environ | {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        files = guard.Files.within(Path(name))
        files.job.write_bytes(pickle.dumps(job))
        files.results.touch()
        np.array([np.nan]).tofile(files.progress)
        with (
            files.last_words.open("wb") as last_words,
            subprocess.Popen(
                [sys.executable, "-X", "utf8", "-c", start, name],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=last_words,
                env=environment,
                start_new_session=True,
            ) as child,
        ):
            try:
                child.wait()
            finally:
                guard.end_group(child.pid)
        results = _unpickle_all(files.results)
        if results[-1:] == [guard.DONE]:
            return results[:-1], None
        words = files.last_words.read_text(encoding="utf-8", errors="replace")
        return results, _explain(words, child.returncode, float(np.fromfile(files.progress)[0]))


def _unpickle_all(path: Path) -> list[Any]:
    results = []
    with path.open("rb") as file, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            results.append(pickle.load(file))
    return results


def _explain(words: str, code: int, progress: float) -> SuddenEnd:
    """Read what the guard and faulthandler wrote."""
    frames = re.findall(r'File "(.*)", line (\d+) in ', words)  # innermost first, and escaped
    stack: list[Place] = [
        (re.sub(r"\\(x..|u....|U........)", lambda m: chr(int(m[1][1:], 16)), name), int(line))
        for name, line in reversed(frames)
    ]
    if stopped := re.search(f"^{guard.STOPPED}(.*)", words, re.MULTILINE):
        problem = stopped[1].strip()
    elif fatal := re.search("Fatal Python error: (.*)", words):
        problem = f"Python itself crashed ({fatal[1].strip()})"
    else:
        last_line = "".join(f": {line}" for line in words.splitlines()[-1:])
        problem = f"Python ended with code {code} before it gave an answer{last_line}"
    return SuddenEnd(bool(re.search(r"^Timeout \(", words, re.MULTILINE)), problem, stack, progress)
