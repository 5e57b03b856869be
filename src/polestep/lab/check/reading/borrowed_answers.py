"""Refuse a function that gets its answer from polestep's own model, which would always agree."""

import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType

from polestep.lab.check.reading.usage import watch_call
from polestep.lab.check.running.user_file import located
from polestep.simulation.plant import Plant

# The methods of our models: those that give the answer, those that add up to it, and the rest.
_WHOLE_ANSWERS = {"accel", "equations", "inverse_dynamics", "linearize", "rollout", "step"}
_ALL_THE_PARTS = {"mass_matrix", "coriolis_matrix", "gravity_torque"}
_NOT_AN_ANSWER = {*_ALL_THE_PARTS, "kinetic_energy", "potential_energy"}


def refuse_borrowed_answers(
    call: Callable[[], object], our_model_class: type[Plant], path: Path
) -> None:
    """Make one call of the function in the file `path`. Raise CannotRun if it uses our answer."""
    our_files = {inspect.getfile(our_model_class), inspect.getfile(Plant)}
    used = set()

    def note(frame: FrameType, event: str) -> None:
        if frame.f_code.co_filename in our_files:
            used.add(frame.f_code.co_name)
        elif frame.f_code.co_filename == "<traced>":
            # These are compiled equations, which the file may have got before this call.
            callers = {caller.f_code.co_name for caller, _ in traceback.walk_stack(frame)}
            if not callers & _NOT_AN_ANSWER:
                used.add("equations")

    watch_call(call, note)
    if used & _WHOLE_ANSWERS or used >= _ALL_THE_PARTS:
        problem = "it takes its answer from polestep's own model, so it has no equations to judge"
        raise located(path, None, f"{problem}. Write them out")
