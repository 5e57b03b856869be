"""Judge a file in a process of its own, so that it cannot hang or crash the command."""

import math
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polestep.equations import judge, trials
from polestep.equations.arguments import file_values
from polestep.equations.finding import find_equations
from polestep.equations.own_constants import judge_own_constants
from polestep.equations.report import Findings
from polestep.equations.signature import MisplacedRows, Size
from polestep.equations.spec import CheckSpec
from polestep.equations.trials import CannotRun
from polestep.equations.userfile import (
    UserFunction,
    before_each_call,
    load,
    located,
    refuse_borrowed_answers,
    still_running,
)
from polestep.usercode.failures import last_place
from polestep.usercode.guard import Guard
from polestep.usercode.process import run_apart

# In time-outs: the file's import, and the whole check.
IMPORT_TIME, PATIENCE = 4, 10


class CheckRequest(NamedTuple):
    """What to check, and how."""

    path: Path  # absolute
    function: str  # empty, to find it
    zero: str  # empty, to take any
    timeout: float  # for each call
    swings: bool


Judge = Callable[[CheckRequest, dict[str, Any]], Findings]  # given the file's names


def rig_judge(address: str) -> Judge:
    """Return the judge for the CheckSpec at `module:NAME`."""
    return partial(check_names, pkgutil.resolve_name(address))


def check_file(make_judge: Callable[[], Judge], request: CheckRequest) -> Findings:
    """Return what was found, or raise CannotRun. `make_judge` is pickled."""
    results, end = run_apart(partial(_guarded_check, make_judge, request))
    if end:
        allowed = request.timeout * (IMPORT_TIME if math.isnan(end.progress) else 1)
        problem = still_running(allowed) if end.timed_out else end.problem
        raise located(*last_place(end.stack, request.path), problem)
    if isinstance(results[0], Findings):
        return results[0]
    raise results[0]


def check_names(spec: CheckSpec, request: CheckRequest, names: dict[str, Any]) -> Findings:
    """Judge the equations among a file's names, in this process. Raises CannotRun."""
    path, name = request.path, request.function or "accel"
    ours = type(spec.models[0])
    if callable(names.get(name)):
        accel = UserFunction(spec, path, name, names[name])
        if accel.reads_the_model():
            refuse_borrowed_answers(
                partial(accel, *trials.trials(spec)[0][trials.WHOLE]), ours, path
            )
            spec = judge.with_the_fields_that_it_reads(spec, accel)
            verdict = judge.judge(spec, accel, zero=request.zero, swings=request.swings)
            return judge.findings(spec, verdict, bool(request.zero))
    values = file_values(path, names)
    try:
        functions = find_equations(path, values, request.function, Size(2, len(spec.efforts)))
    except MisplacedRows as error:
        return misplaced(error)
    refuse_borrowed_answers(partial(functions[0][0].result, np.ones(4), np.ones(2)), ours, path)
    return judge_own_constants(spec, functions, values, request.zero, request.swings)


def misplaced(error: MisplacedRows) -> Findings:
    """Return the verdict on a function whose rows are out of order."""
    hint = "Return the rates in the order of the state."
    return Findings("wrong", "", [("Wrong", str(error)), ("Hint", hint)], None, [])


def _guarded_check(
    make_judge: Callable[[], Judge], request: CheckRequest, guard: Guard
) -> Iterator[Findings | CannotRun]:
    judge_names, path, timeout = make_judge(), request.path, request.timeout
    sys.argv[:] = [str(path)]
    guard.allow(IMPORT_TIME * timeout)
    names, stopped = load(path, timeout)
    guard.note_progress(0.0)
    deadline = time.monotonic() + PATIENCE * timeout

    def limited() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError
        guard.allow(timeout)

    before_each_call.append(limited)
    try:
        found = judge_names(request, names)
        if stopped:  # as a script does that needs a window, or a package that is not here
            found.rows.append(
                ("Note", f"The file stopped early, at {str(stopped).splitlines()[0]}")
            )
        yield found
    except TimeoutError:
        slow = f"it is too slow to be checked in {PATIENCE * timeout:g} s; raise --timeout"
        yield located(path, None, slow)
    except CannotRun as error:
        yield stopped or error
    except Exception as error:
        yield stopped or located(path, None, f"the check itself failed, with {error!r}")
