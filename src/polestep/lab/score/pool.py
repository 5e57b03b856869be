"""Mark several files at a time, each in a marking process, to use every core."""

import json
import queue
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from polestep.control.user_code.guard import Guard
from polestep.control.user_code.process import GuardedProcess
from polestep.lab.score.marking import Mark, mark_file, mark_ours, unfinished
from polestep.lab.score.scenarios import Scenario
from polestep.rig.registry import find_rig

_OUR_OWN_RUN = 600.0  # s for one run of the rig's own controller, which may stop to plan


class MarkingPool:
    """Starts a marking process for each thread that calls `mark`, and reuses it for later files.

    Args:
        rig: A shipped rig's name, or `module:NAME`.
        scenarios: Those to run for each file.
        timeout: The seconds that one call of a controller may take.
    """

    def __init__(self, rig: str, scenarios: Sequence[Scenario], timeout: float) -> None:
        self._job = partial(_serve_files, rig, scenarios, timeout)
        self._scenario_count = len(scenarios)
        self._idle: queue.SimpleQueue[GuardedProcess] = queue.SimpleQueue()
        self._started: list[GuardedProcess] = []

    def mark(self, path: Path | None) -> list[Mark]:
        """Return a mark for each scenario. A `path` of None means the rig's own controller."""
        try:
            process = self._idle.get_nowait()
        except queue.Empty:
            process = GuardedProcess(self._job)
            self._started.append(process)
        process.send(path)
        answer = process.receive()
        if answer is None:
            end = process.sudden_end()
            if end.timed_out:
                mark = unfinished("hung", "the marking itself ran out of time")
            else:
                mark = unfinished("crashed", f"the marking itself stopped: {end.problem}")
            return [mark] * self._scenario_count
        self._idle.put(process)
        return [Mark(*fields) for fields in json.loads(answer)]

    def close(self) -> None:
        """End every process."""
        for process in self._started:
            process.close()


def _serve_files(address: str, scenarios: Sequence[Scenario], timeout: float, guard: Guard) -> None:
    """Run in a marking process, and answer each path with its marks."""
    rig = find_rig(address)
    while True:
        path = guard.receive()
        guard.printed = 0
        if path:
            marks = mark_file(rig, path, scenarios, timeout)
        else:
            runs = sum(len(scenario.seeds) for scenario in scenarios)
            guard.watchdog.end_process_after(_OUR_OWN_RUN * runs)
            marks = mark_ours(rig, scenarios)
            guard.watchdog.lift_limit()
        guard.answer(json.dumps(marks).encode())
