"""Judge a file in a process of its own, so that it cannot hang or crash the command."""

import math
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from polestep.control.user_code.error_locator import place_in
from polestep.control.user_code.guard import Guard
from polestep.control.user_code.process import run_in_process
from polestep.control.user_code.watchdog import IMPORT_TIME
from polestep.lab.check import judge, trials
from polestep.lab.check.as_written import FileAsWritten, NoVerdict
from polestep.lab.check.finding import is_an_adapter
from polestep.lab.check.own_constants import FamilyReferee
from polestep.lab.check.report import Findings
from polestep.lab.check.spec import CheckSpec
from polestep.lab.check.trials import CannotRun
from polestep.lab.check.userfile import (
    ADAPTER,
    UserFunction,
    before_each_call,
    load,
    located,
    still_running,
)
from polestep.lab.check.watching import refuse_borrowed_answers
from polestep.settings.errors import UserError

CHECK_TIME = 10  # the whole check may take this many times as long as one call


class CheckRequest(NamedTuple):
    """What to check, and how."""

    path: Path  # absolute
    function: str  # empty, to find it
    zero: str  # empty, to take any
    timeout: float  # for each call
    swings: bool


Judge = Callable[[CheckRequest, dict[str, object]], Findings]  # given the file's names


def rig_judge(address: str) -> Judge:
    """Return the judge for the CheckSpec at `module:NAME`."""
    return partial(check_names, pkgutil.resolve_name(address))


def check_file(make_judge: Callable[[], Judge], request: CheckRequest) -> Findings:
    """Return what was found, or raise CannotRun. `make_judge` is pickled."""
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


def check_names(spec: CheckSpec, request: CheckRequest, names: dict[str, object]) -> Findings:
    """Judge the equations among a file's names, in this process. Raises CannotRun."""
    path = request.path
    name = request.function or "accel"
    function = names.get(name)
    referee = FamilyReferee(spec, request.zero)
    if callable(function) and not is_an_adapter(names.get(ADAPTER), request.function):
        accel = UserFunction(spec, path, name, function)
        if accel.reads_the_model():
            first_call = partial(accel, *trials.trials(spec)[0][trials.WHOLE])
            refuse_borrowed_answers(first_call, referee.ours, path)
            spec = judge.with_the_fields_that_it_reads(spec, accel)
            verdict = judge.judge(spec, accel, zero=request.zero, swings=request.swings)
            return judge.findings(spec, verdict, bool(request.zero))
    return FileAsWritten(path, names, referee, offered={}).judge(request.function, request.swings)


def _guarded_check(
    make_judge: Callable[[], Judge], request: CheckRequest, guard: Guard
) -> Iterator[Findings | UserError]:
    """Run in the guarded process, and yield one result."""
    judge_names = make_judge()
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
    # A script may stop early for want of a window, or of a package that is not here.
    note = f"The file stopped early, at {str(stopped).splitlines()[0]}" if stopped else ""
    try:
        found = judge_names(request, names)
        if note:
            found.rows.append(("Note", note))
        yield found
    except TimeoutError:
        slow = f"it is too slow to be checked in {CHECK_TIME * timeout:g} s; raise --timeout"
        yield located(path, None, slow)
    except NoVerdict as error:
        reason, gap, advice = str(error).partition("\n\n")
        yield NoVerdict(f"{reason}\n{note}{gap}{advice}") if note else error
    except CannotRun as error:
        yield stopped or error
    except Exception as error:
        yield stopped or located(path, None, f"the check itself failed, with {error!r}")
