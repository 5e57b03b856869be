"""Judge a file as its author wrote it: right, surely wrong, or in need of an adapter.

Equations do not fit by accident, so any reading under which they fit proves them right. A reading
under which they do not fit proves them wrong only if `no_verdict.py` finds no other explanation.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from polestep.lab.check.adapters.advice import adapter_advice
from polestep.lab.check.adapters.drafts import define_adapter, draft_adapters
from polestep.lab.check.errors import CannotRun, NoVerdict
from polestep.lab.check.judging.no_verdict import Doubt, Misfit, find_doubt
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import Values
from polestep.lab.check.reading.borrowed_answers import refuse_borrowed_answers
from polestep.lab.check.reading.candidates import as_adapter, is_an_adapter
from polestep.lab.check.reading.find_equations import Ways, find_equations, is_likely
from polestep.lab.check.reading.probing import PROBE_EFFORTS, PROBES, MisplacedRows, signatures
from polestep.lab.check.reading.sampled_function import SampledFunction, sampled_layouts
from polestep.lab.check.reading.signature import Signature
from polestep.lab.check.reading.usage import Usage, find_usage
from polestep.lab.check.reporting.report import Findings
from polestep.lab.check.running.user_file import ADAPTER
from polestep.simulation.plant import Plant

_GENTLE_POSITION = 0.5  # rad or m
_GENTLE_VELOCITY = 1.5  # rad/s or m/s
_MOST_DRAFTS = 20  # of the adapters that run, how many are judged


class Referee(Protocol):
    """Knows the right equations: those of a family of machines, or those of one URDF.

    With `swings`, its findings have the curves for the energy plot.
    """

    @property
    def size(self) -> Size:
        """The machine's joints and motors."""

    @property
    def our_model_class(self) -> type[Plant]:
        """The class from which the user's file may not take its answers."""

    def accept(self, sampled: SampledFunction, usage: Usage, swings: bool) -> Findings | None:
        """Return the verdict if the sampled answers are right."""

    def diagnose(self, layouts: Sequence[SampledFunction], usage: Usage, swings: bool) -> Misfit:
        """Say what is wrong, under the layout of the state that comes nearest."""


class _BestAdapter(NamedTuple):
    text: str = ""  # empty if no draft runs
    is_right: bool = False  # whether the file's equations are right with it


@dataclass(frozen=True)
class FileAsWritten:
    """A file that has been run, with the referee that judges it."""

    path: Path
    names: dict[str, object]  # of its module
    referee: Referee
    offered: Values  # for an argument to which the file gives no value

    @property
    def values(self) -> Values:
        """What an argument may be given, by name."""
        own = {name: value for name, value in self.names.items() if not name.startswith("__")}
        return {**self.offered, **own}

    def judge(self, wanted: str, swings: bool) -> Findings:
        """Judge the function named `wanted`, or the likeliest if that is "". Raises CannotRun."""
        try:
            functions = find_equations(self.path, self.values, wanted, self.referee.size)
        except MisplacedRows as error:
            rows = [("Wrong", str(error)), ("Hint", "Return the rates in the order of the state.")]
            return Findings("wrong", "", rows, None, [])
        except CannotRun as error:
            raise self._with_an_adapter(error, wanted) from None

        likeliest, *others = functions
        self._refuse_borrowed(likeliest[0])
        right = self._first_right(likeliest, swings)
        if right:
            return _with_unchecked(right, likeliest, functions)

        usage = find_usage(likeliest[0], self.values)
        misfit = self.referee.diagnose(sampled_layouts(likeliest[0]), usage, swings)
        doubt = find_doubt(misfit, usage)
        if doubt is None:
            doubt = self._doubt_from_more_calls(misfit, usage, wanted)
        if doubt is None:
            return _with_unchecked(misfit.findings, likeliest, functions)

        for other in others:
            is_without_feedback = bool(other[0].candidate.proviso)
            with contextlib.suppress(CannotRun):
                self._refuse_borrowed(other[0])
                right = self._first_right(other, swings, may_be_linear=is_without_feedback)
                if right:
                    return _with_unchecked(right, other, functions)
        raise self._no_verdict(doubt, wanted)

    def _first_right(self, ways: Ways, swings: bool, may_be_linear: bool = True) -> Findings | None:
        """Return the verdict of the first way to call a function that is right, if there is one."""
        for signature in ways:
            # Any linear function, such as a controller, is some machine's linearisation.
            accepts_linear = may_be_linear and is_likely(signature)
            try:
                usage = find_usage(signature, self.values)
                for sampled in sampled_layouts(signature):
                    if sampled.is_linear and not accepts_linear:
                        continue
                    right = self.referee.accept(sampled, usage, swings)
                    if right:
                        return right
            except CannotRun:
                if signature is ways[0]:
                    raise
        return None

    def _doubt_from_more_calls(self, misfit: Misfit, usage: Usage, wanted: str) -> Doubt | None:
        """Look for right equations behind a misfit: at gentle states, or through an adapter."""
        signature = misfit.sampled.signature
        gentle = replace(
            misfit.sampled, most_position=_GENTLE_POSITION, most_velocity=_GENTLE_VELOCITY
        )
        if self.referee.accept(gentle, usage, swings=False):
            return Doubt(
                f"{signature.name} is right for small positions and speeds, but not for large "
                "ones. If that is a wall, a speed limit or a reset, take it out for the check."
            )
        is_sure = signature.returns_rate or signature.is_adapter or misfit.is_near_miss
        if not is_sure and self._best_adapter(wanted).is_right:
            reason = f"What {signature.name} returns may be efforts, and not accelerations."
            return Doubt(reason, needs_an_adapter=True)
        return None

    def _refuse_borrowed(self, signature: Signature) -> None:
        call = partial(signature.result, PROBES[0][: 2 * signature.joints], PROBE_EFFORTS)
        refuse_borrowed_answers(call, self.referee.our_model_class, self.path)

    def _no_verdict(self, doubt: Doubt, wanted: str) -> NoVerdict:
        message = f"{self.path.name}: no verdict. {doubt.reason}"
        adapter = self._best_adapter(wanted)
        if adapter.is_right or doubt.needs_an_adapter:
            message += f"\n\n{adapter_advice(adapter.text, self.referee.size)}"
        return NoVerdict(message)

    def _with_an_adapter(self, error: CannotRun, wanted: str) -> CannotRun:
        """Add to an error the adapter that would avoid it."""
        if is_an_adapter(self.names.get(ADAPTER), wanted):
            return error
        adapter = self._best_adapter(wanted)
        message = f"{error}\n\n{adapter_advice(adapter.text, self.referee.size)}"
        return NoVerdict(message) if adapter.text else CannotRun(message)

    def _best_adapter(self, wanted: str) -> _BestAdapter:
        """Return the first draft that is right, or else the first that runs."""
        if is_an_adapter(self.names.get(ADAPTER), wanted):
            return _BestAdapter()
        size = self.referee.size
        names_before = dict(self.names)
        first_that_runs = ""
        judged = 0
        for draft in draft_adapters(self.path, self.names, wanted, size):
            try:
                function = define_adapter(draft, self.names)
                ways = signatures(as_adapter(function, size), self.path, self.values, size)
                self._refuse_borrowed(ways[0])
                if self._first_right(ways, swings=False, may_be_linear=False):
                    return _BestAdapter(draft.text, is_right=True)
            except CannotRun:
                continue
            finally:
                self.names.update(names_before)  # since a draft may set a global
            if not first_that_runs and (ways[0].returns_rate or not draft.is_a_guess):
                first_that_runs = draft.text
            judged += 1
            if judged == _MOST_DRAFTS:
                break
        return _BestAdapter(first_that_runs)


def _with_unchecked(found: Findings, judged: Ways, functions: list[Ways]) -> Findings:
    """Add a row that names the other functions which may be equations too."""
    others = [ways[0] for ways in functions if ways[0].name != judged[0].name]
    names = dict.fromkeys(other.name for other in others if is_likely(other))
    if not names:
        return found
    row = "Not checked", f"{', '.join(names)}; name one as {judged[0].path.name}:FUNCTION"
    return found._replace(rows=[*found.rows, row])
