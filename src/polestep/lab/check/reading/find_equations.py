"""Choose the equations of motion among the candidates in someone's file, by trial calls."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from polestep.lab.check.errors import CannotRun
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import EFFORT, Values
from polestep.lab.check.reading.candidates import (
    LINEAR_MODEL,
    as_adapter,
    candidates,
    has_usual_name,
    is_an_adapter,
    may_be_tried,
)
from polestep.lab.check.reading.feedback import without_its_controller
from polestep.lab.check.reading.probing import NoState, signatures
from polestep.lab.check.reading.sampled_function import effort_ranges, sampled_layouts
from polestep.lab.check.reading.signature import Candidate, Signature
from polestep.lab.check.reading.stepped_objects import is_named_like_a_step, steps_as_functions
from polestep.lab.check.running.user_file import ADAPTER, located, renew_time_limit
from polestep.settings.errors import suggest

Ways = list[Signature]  # in which one function can be called, the likeliest first

_LINEAR_NAME = rf"(?<!non)(?<!non_)lin|{LINEAR_MODEL}"


def find_equations(path: Path, values: Values, wanted: str, size: Size) -> list[Ways]:
    """Return each function that may be the equations, the likeliest first.

    Args:
        path: The user's file.
        values: What the file defines, by name.
        wanted: The name of the function to take, or "" to search for it.
        size: The joints and motors of the machine.

    Raises:
        CannotRun: If no function can be called as equations of motion.
    """
    adapter = values.get(ADAPTER)
    if callable(adapter) and is_an_adapter(adapter, wanted):
        return [signatures(as_adapter(adapter, size), path, values, size)]

    search = _EquationSearch(path, values, size)
    functions = candidates(path, values, wanted, size)
    if wanted:
        found = [search.ways_to_call(_named(wanted, functions, path))]
    else:
        found = search.working([each for each in functions if may_be_tried(each)])

    likeliest = found[0][0]
    sampled = sampled_layouts(likeliest)[0]
    if not sampled.efforts or sampled.has_position_feedback:
        open_loop = search.ways_without_feedback(likeliest.candidate)
        if open_loop:
            found.insert(1, open_loop)
    return found


def is_likely(signature: Signature) -> bool:
    """Return whether a function looks like the equations by more than its count of results."""
    return signature.returns_rate or signature.is_adapter or has_usual_name(signature.name)


@dataclass(frozen=True)
class _EquationSearch:
    """Tries the candidates of one file as the equations of a machine of one size."""

    path: Path
    values: Values
    size: Size

    def working(self, functions: list[Candidate]) -> list[Ways]:
        """Return those that take a state and give a result of the right size, likeliest first."""
        found = []
        failures = []
        for candidate in sorted(functions, key=lambda each: not has_usual_name(each.name)):
            try:
                found.append(self.ways_to_call(candidate))
            except CannotRun as error:
                if has_usual_name(candidate.name) or not isinstance(error, NoState):
                    failures.append((candidate.name, error))
        found.sort(key=lambda ways: _rank(ways[0]))
        if found and is_likely(found[0][0]):
            return found
        if failures:
            # A helper that happens to give two numbers must not hide a fault in the equations.
            name, first_error = failures[0]
            if has_usual_name(name) or not found:
                raise first_error
        if not found:
            problem = "there is no function of a state that gives its rate or the accelerations"
            raise located(self.path, None, problem)
        return found

    def ways_to_call(self, candidate: Candidate) -> Ways:
        """Call it with a state. If that fails, try it as a step, and then without its feedback."""
        try:
            with candidate.side_effects_undone():
                return self._signatures(candidate)
        except CannotRun:
            ways = self._ways_to_step(candidate)
            if not ways:
                ways = self.ways_without_feedback(candidate)
            if not ways:
                raise
            return ways

    def ways_without_feedback(self, candidate: Candidate) -> Ways:
        """Return the ways to call a copy of the function that has no controller in it."""
        copy = without_its_controller(candidate)
        if copy is None:
            return []
        try:
            with candidate.side_effects_undone():
                return self._signatures(copy)
        except CannotRun:
            return []

    def _ways_to_step(self, method: Candidate) -> Ways:
        """Return the ways to call an object's step, and first those in which an effort acts."""
        if not is_named_like_a_step(method.name.rpartition(".")[2]):
            return []
        renew_time_limit()
        ways: Ways = []
        with method.side_effects_undone():
            for step in steps_as_functions(method, self.size):
                with contextlib.suppress(CannotRun):
                    ways += self._signatures(step)
            return sorted(ways, key=lambda way: not effort_ranges(way))

    def _signatures(self, candidate: Candidate) -> Ways:
        return signatures(candidate, self.path, self.values, self.size)


def _named(wanted: str, functions: list[Candidate], path: Path) -> Candidate:
    for candidate in functions:
        if candidate.is_named(wanted):
            return candidate
    advice = suggest(wanted, [candidate.name for candidate in functions])
    raise located(path, None, f"there is no function {wanted}; {advice}")


def _rank(signature: Signature) -> tuple[bool, ...]:
    """Lower is likelier. Prefer the equations to a linearisation, a step or a closed loop."""
    is_linear = bool(re.search(_LINEAR_NAME, signature.name))
    is_step = bool(signature.euler_step)
    has_effort = bool(signature.count(EFFORT))
    return not is_likely(signature), is_linear, is_step, not has_effort
