"""The inside of a student's process, which holds their file and nothing that decides a mark.

It is sent what any controller is told: the model, the period and the limits, and then each state
with its time and target. It answers each request with one line of JSON, which holds the efforts
as a list of numbers, or else a text that says what went wrong.
"""

import contextlib
import json
import os
import pickle
import random
import sys
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from polestep.control.user_code.controller import Briefing, UserController
from polestep.control.user_code.failures import place_of, problem_of, with_line
from polestep.control.user_code.guard import Guard
from polestep.control.user_code.imports import OwnImports
from polestep.control.user_code.loading import run_file_with
from polestep.settings.errors import UserError

IMPORT_TIME = 4  # time-outs for executing the file


class NewRun(NamedTuple):
    """Is answered with whether the controller reads the target.

    Then comes a tuple for each call: the seconds that it may take, the state, the time and the
    target. None ends the run.
    """

    briefing: bytes  # a pickled Briefing
    target: tuple[float, ...]
    seed: int  # so that a controller which draws numbers gets the same mark each time


def seed_random_numbers(seed: int) -> None:
    """Seed Python's and numpy's global generators."""
    random.seed(seed)
    np.random.seed(seed)


def serve_runs(path: Path, own_rig: str, timeout: float, guard: Guard) -> None:
    """Execute the file, answer with True, and then serve one run after another.

    `own_rig` is the address of a rig that is not shipped, whose model needs its module.
    """
    if own_rig:
        from polestep.rig.registry import find_rig  # which is slow to import

        find_rig(own_rig)
    sys.argv[:] = [str(path)]
    os.chdir(path.parent)  # where the file's own data is
    guard.allow(IMPORT_TIME * timeout)
    with contextlib.suppress(BaseException):  # each run reports it
        run_file_with(path, OwnImports(path))  # which loads its libraries before any run
    guard.allow_any_time()
    guard.answer(b"true")
    while True:
        _serve_run(guard.receive(), path, timeout, guard)
        guard.allow_any_time()


def _serve_run(run: NewRun, path: Path, timeout: float, guard: Guard) -> None:
    briefing = _read_briefing(run.briefing)
    target = SimpleNamespace(positions=run.target)
    guard.printed = 0
    seed_random_numbers(run.seed)
    guard.allow(IMPORT_TIME * timeout)
    try:
        controller = UserController(path, briefing, target, partial(guard.allow, timeout))
    except BaseException as error:
        guard.answer(_problem(error, path))
        return
    guard.answer(json.dumps(controller.reads_target).encode())
    with controller.imports:
        for seconds, state, t, positions in iter(guard.receive, None):
            target.positions = positions
            guard.allow(seconds)
            try:
                answer = json.dumps(controller.control(state, t)).encode()
            except BaseException as error:
                answer = _problem(error, path)
            guard.answer(answer)


@lru_cache(maxsize=1)
def _read_briefing(pickled: bytes) -> Briefing:
    """Also use the model once, so that a mechanism derives its equations in our own time."""
    briefing: Briefing = pickle.loads(pickled)
    model = briefing.model
    with contextlib.suppress(ValueError, ArithmeticError):
        model.accel(model.upright, (0.0,) * len(model.motors))
    return briefing


def _problem(error: BaseException, path: Path) -> bytes:
    if isinstance(error, UserError):
        return json.dumps(str(error)).encode()
    # UserController lets some pass, such as a KeyboardInterrupt that the file raises.
    return json.dumps(with_line(*place_of(error, path), problem_of(error))).encode()
