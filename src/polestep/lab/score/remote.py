"""A student's controller, as the marker sees it: states go out, and numbers come back.

Whatever the student's process sends is read as JSON and checked, since their code can change
anything in that process.
"""

import json
import math
import pickle
import time
from functools import partial
from pathlib import Path
from typing import Literal

from polestep.control.feedback import BadEffort, read_efforts
from polestep.control.settings import FeedbackSettings
from polestep.control.user_code.controller import Briefing, ControllerError, HasPositions
from polestep.control.user_code.failures import last_place, with_line
from polestep.control.user_code.process import GuardedProcess
from polestep.lab.score.student import IMPORT_TIME, NewRun, serve_runs
from polestep.numerics.arrays import Efforts, State

# A whole run may take this many time-outs, and this many more for each simulated second.
HEAD_START, TIME_A_SECOND = 2, 4

# The process times itself, so that it can name the line. The marker ends it this much later.
_GRACE = 3.0  # s
_OUR_SETTING_UP = 60.0  # s for Python, a rig's module or a model to load
_SHORTEST_CALL = 1e-3  # s
_LONGEST_ANSWER = 100_000  # bytes
_HUNG = "it ran out of time. Look for an endless loop; if the code is only slow, raise --timeout"


class ProcessLost(Exception):
    """The student's process has ended. `on_import` means that it would in every scenario."""

    def __init__(self, verdict: Literal["crashed", "hung"], reason: str, on_import: bool) -> None:
        super().__init__(reason)
        self.verdict = verdict
        self.on_import = on_import


class RemoteController:
    """Serves one run after another. After a ProcessLost, the next run gets a new process.

    `begin_run` and `control` raise that, or ControllerError for an exception in the file.
    """

    def __init__(self, path: Path, own_rig: str, timeout: float) -> None:
        self.path = path
        self._own_rig = own_rig
        self._timeout = timeout  # s for one call
        self._process: GuardedProcess | None = None
        self._motors: tuple[str, ...] = ()
        self._target: HasPositions
        self._is_in_a_run = False
        self._began = 0.0  # on the monotonic clock
        self._time: float | None = None  # simulated; None while the file is first imported

    def begin_run(self, settings: FeedbackSettings, target: HasPositions, seed: int) -> bool:
        """Make the controller afresh. Return whether it reads the target."""
        self._motors = settings.model.motors
        self._target = target
        loading_time = _OUR_SETTING_UP + IMPORT_TIME * self._timeout
        if not self._process:
            self._time = None
            self._process = GuardedProcess(
                partial(serve_runs, self.path, self._own_rig, self._timeout)
            )
            self._process.deadline = time.monotonic() + loading_time
            self._answer(self._process)
        self._time = 0.0
        briefing = Briefing(
            settings.model, settings.rate, settings.effort_limits, settings.travel_limits
        )
        self._process.deadline = time.monotonic() + loading_time + self._timeout
        self._process.send(NewRun(pickle.dumps(briefing), target.positions, seed))
        reads_target = bool(self._answer(self._process))
        self._is_in_a_run = True
        self._began = time.monotonic()
        return reads_target

    def control(self, state: State, t: float) -> Efforts:
        """Return the student's efforts."""
        assert self._process
        self._time = t
        now = time.monotonic()
        time_left = self._began + (HEAD_START + TIME_A_SECOND * t) * self._timeout - now
        allowed = min(self._timeout, time_left)
        self._process.deadline = now + allowed + _GRACE
        self._process.send((max(allowed, _SHORTEST_CALL), state, t, self._target.positions))
        answer = self._answer(self._process)
        try:
            return read_efforts(tuple(answer) if type(answer) is list else None, self._motors)
        except BadEffort:
            raise self._disturbed() from None

    def end_run(self) -> None:
        """Let the process rest, however the run has ended."""
        if self._process:
            self._process.deadline = math.inf
            if self._is_in_a_run:
                self._process.send(None)
        self._is_in_a_run = False

    def close(self) -> None:
        """End the process, and all that it has started."""
        if self._process:
            self._process.close()
        self._process = None

    def _answer(self, process: GuardedProcess) -> object:
        line = process.receive(_LONGEST_ANSWER)
        if line is None:
            end = process.sudden_end()
            problem = _HUNG if end.timed_out else end.problem
            located = with_line(*last_place(end.stack, self.path), problem)
            raise self._lost("hung" if end.timed_out else "crashed", located)
        try:
            answer = json.loads(line.decode())
        except (ValueError, RecursionError):
            raise self._disturbed() from None
        if isinstance(answer, str):
            raise ControllerError(answer)
        return answer

    def _disturbed(self) -> ProcessLost:
        problem = "its process gave the marker something other than a number for each motor"
        return self._lost("crashed", with_line(self.path, None, problem))

    def _lost(self, verdict: Literal["crashed", "hung"], problem: str) -> ProcessLost:
        self.close()
        when = "on import" if self._time is None else f"at {self._time:.3f} s"
        return ProcessLost(verdict, f"{when}, {problem}", on_import=self._time is None)
