"""Run one controller through the scenarios, in a process of its own, and give each a verdict."""

import contextlib
import math
import os
import random
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from polestep.errors import UserError, one_line
from polestep.numerics.arrays import Efforts, State
from polestep.rig import Rig
from polestep.rigs import find_rig
from polestep.runs.experiment import Experiment
from polestep.runs.result import SimulatedRun
from polestep.runs.simulate import following, run_experiment, run_loop
from polestep.scoring.scenarios import Scenario
from polestep.usercode.controller import UserController
from polestep.usercode.failures import last_place, place_of, problem_of, with_line
from polestep.usercode.guard import Guard
from polestep.usercode.loading import run_file
from polestep.usercode.process import SuddenEnd, run_apart

# In time-outs: the first import of a file, and each simulated second after a head start.
IMPORT_TIME, TIME_A_SECOND, HEAD_START = 4, 4, 2
_OUR_OWN_WORK = 600.0  # s for our controller, or for the figures of the longest run
_HUNG = "it ran out of time. Look for an endless loop; if the code is only slow, raise --timeout"


class Mark(NamedTuple):
    """One controller's result in one scenario. Of several seeds, each figure is the worst."""

    verdict: Literal["passed", "failed", "crashed", "hung"]
    reason: str
    figures: dict[str, float]


def mark_file(
    rig: str, path: Path | None, scenarios: Sequence[Scenario], timeout: float
) -> list[Mark]:
    """Return a mark for each scenario. No `path` stands for the rig's own controller.

    When the process dies in one scenario, a new one takes those that are left.
    """
    marks: list[Mark] = []
    while left := scenarios[len(marks) :]:
        results, end = run_apart(partial(_mark_all, rig, path, left, timeout))
        marks += results
        if end and len(marks) < len(scenarios):
            died_on_import = math.isnan(end.progress)  # and so would in every other scenario
            marks += [_mark_of(end, path)] * (len(left) if died_on_import else 1)
    return marks


def _mark_of(end: SuddenEnd, path: Path | None) -> Mark:
    reason = _HUNG if end.timed_out else end.problem
    if path:
        reason = with_line(*last_place(end.stack, path), reason)
    when = "on import" if math.isnan(end.progress) else f"at {end.progress:.3f} s"
    return _stopped("hung" if end.timed_out else "crashed", f"{when}, {reason}")


def _stopped(verdict: Literal["crashed", "hung"], message: str) -> Mark:
    """Leave out the quoted line of code, so that the reason fits a row."""
    return Mark(verdict, one_line(message.splitlines()[0]), {})


def _mark_all(
    address: str, path: Path | None, scenarios: Sequence[Scenario], timeout: float, guard: Guard
) -> Iterator[Mark]:
    """This and all below run in the guarded process."""
    rig = find_rig(address)
    if path:
        sys.argv[:] = [str(path)]
        os.chdir(path.parent)  # where the file's own data is
        guard.allow(IMPORT_TIME * timeout)
        with contextlib.suppress(BaseException):  # each scenario reports it
            run_file(path)  # so that the libraries which it imports are loaded before any run
    for scenario in scenarios:
        try:
            mark = _mark(rig, path, scenario, timeout, guard)
        except UserError as error:
            mark = _stopped("crashed", str(error))
        except BaseException as error:  # such as a KeyboardInterrupt that the file raises
            place = place_of(error, path or Path(rig.controller))
            mark = _stopped("crashed", with_line(*place, problem_of(error)))
        yield mark


def _mark(rig: Rig, path: Path | None, scenario: Scenario, timeout: float, guard: Guard) -> Mark:
    reason, worst = "", dict[str, float]()
    for seed, experiment in scenario.experiments(rig):
        random.seed(seed)  # so that a controller which draws numbers gets the same mark each time
        np.random.seed(seed)
        run = _guarded_run(experiment, path, timeout, guard)
        if not reason and (reason := _shortfall(run, scenario.limits)) and len(scenario.seeds) > 1:
            reason = f"with seed {seed}, {reason}"
        for name, value in run.figures.items():
            if math.isnan(value) or abs(value) >= abs(worst.get(name, 0.0)):
                worst[name] = value
    passed = "it keeps to the limits" if scenario.limits else "it ends settled"
    return Mark("failed" if reason else "passed", reason or passed, worst)


def _guarded_run(
    experiment: Experiment, path: Path | None, timeout: float, guard: Guard
) -> SimulatedRun:
    began = time.monotonic()

    def watch(t: float) -> None:
        guard.note_progress(t)
        time_left = began + (HEAD_START + TIME_A_SECOND * t) * timeout - time.monotonic()
        guard.allow(max(min(timeout, time_left), 1e-3))

    if path:
        watch(0.0)
    else:  # ours may stop to plan
        guard.note_progress(0.0)
        guard.allow(_OUR_OWN_WORK)
    if path:
        settings = experiment.config.controller_settings()
        target = experiment.config.rig.make_target(settings)
        users = UserController(path, settings, target)

        def control(state: State, t: float) -> Efforts:
            watch(t)
            return users.control(state, t)

        law = following(target, control) if users.reads_target else control
        with users.imports:
            run = run_loop(experiment, law, target, path.name)
    else:
        run = run_experiment(experiment, None)
    guard.allow(_OUR_OWN_WORK)
    return run


def _shortfall(run: SimulatedRun, limits: dict[str, float]) -> str:
    """Return why a run fails, or nothing."""
    if run.cut_short:
        return f"the run {run.cut_short}"
    if not limits:
        return "" if run.settled else "it does not end settled"
    figures, problems = run.figures, []
    for name, limit in limits.items():
        if math.isnan(size := abs(figures.get(name, math.nan))):
            problems.append(f"{name} was not reached")
        elif size > limit:
            problems.append(f"{name} is {size:.4g}, over the limit of {limit:g}")
    return "; ".join(problems)
