"""Judge a file in a process of its own, so that it cannot hang or crash the command."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from polestep.control.user_code.error_locator import place_in
from polestep.control.user_code.guard import Guard
from polestep.control.user_code.process import run_in_process
from polestep.control.user_code.watchdog import IMPORT_TIME
from polestep.lab.check.errors import CannotRun, NoVerdict
from polestep.lab.check.reporting.report import Findings
from polestep.lab.check.request import CheckRequest, Judge
from polestep.lab.check.running.user_file import before_each_call, load, located, still_running
from polestep.settings.errors import UserError

CHECK_TIME = 10  # the whole check may take this many times as long as one call


def check_file(make_judge: Callable[[], Judge], request: CheckRequest) -> Findings:
    """Run a user's file of equations in a new process, and return what the judge finds.

    Args:
        make_judge: Is pickled, and called in that process.
        request: The file, and how to check it.

    Raises:
        CannotRun: The file fails, hangs or crashes, or has no equations that can be read.
    """
    results, end = run_in_process(partial(_guarded_check, make_judge, request))
    if end:
        file, line = place_in(end.stack, request.path)
        if not end.timed_out:
            raise located(file, line, end.problem)
        was_loading = math.isnan(end.progress)
        allowed = IMPORT_TIME * request.timeout if was_loading else request.timeout
        raise located(file, line, still_running(allowed))
    outcome = results[0]
    if isinstance(outcome, Findings):
        return outcome
    raise outcome


def _guarded_check(
    make_judge: Callable[[], Judge], request: CheckRequest, guard: Guard
) -> Iterator[Findings | UserError]:
    """Run in the guarded process, and yield one result."""
    judge = make_judge()
    path = request.path
    timeout = request.timeout
    sys.argv[:] = [str(path)]
    guard.watchdog.end_process_after(IMPORT_TIME * timeout)
    try:
        names, stopped = load(path, timeout)
    except UserError as error:  # a notebook that cannot be read
        yield error
        return
    guard.note_progress(0.0)  # which tells the parent that the file is loaded
    deadline = time.monotonic() + CHECK_TIME * timeout

    def renew_limit() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError
        guard.watchdog.end_process_after(timeout)

    before_each_call.append(renew_limit)
    yield _judge(judge, request, names, stopped)


def _judge(
    judge: Judge, request: CheckRequest, names: dict[str, object], stopped: CannotRun | None
) -> Findings | UserError:
    """Judge the names that a file has defined, even if the error `stopped` ended it early.

    A script may stop early because there is no window, or because a package is not installed.
    """
    note = ""
    if stopped:
        note = f"The file stopped early, at {str(stopped).splitlines()[0]}"
    try:
        findings = judge(request, names)
    except TimeoutError:
        seconds = CHECK_TIME * request.timeout
        problem = f"it is too slow to be checked in {seconds:g} s; raise --timeout"
        return located(request.path, None, problem)
    except NoVerdict as error:
        if not note:
            return error
        reason, gap, advice = str(error).partition("\n\n")
        return NoVerdict(f"{reason}\n{note}{gap}{advice}")
    except Exception as error:
        if stopped:  # which is the likely cause
            return stopped
        if isinstance(error, CannotRun):
            return error
        return located(request.path, None, f"the check itself failed, with {error!r}")
    if note:
        findings.rows.append(("Note", note))
    return findings
