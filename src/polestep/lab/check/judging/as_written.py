"""Judge a file as its author wrote it: right, surely wrong, or in need of an adapter.

Any reading under which the equations fit proves them right, since a fit is no accident. A reading
under which they do not fit proves nothing, until `doubts.py` finds no other way to explain it.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from polestep.lab.check.adapters import drafts as adapters
from polestep.lab.check.errors import CannotRun, NoVerdict
from polestep.lab.check.judging.no_verdict import Doubt, Misfit, find_doubt
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import Values
from polestep.lab.check.reading.find_equations import (
    Ways,
    as_adapter,
    find_equations,
    is_an_adapter,
    is_likely,
)
from polestep.lab.check.reading.probing import PROBE_EFFORTS, PROBES, MisplacedRows, signatures
from polestep.lab.check.reading.sampled_function import Sampler, samplers
from polestep.lab.check.reading.signature import Signature
from polestep.lab.check.reading.usage import Usage, refuse_borrowed_answers, usage
from polestep.lab.check.reporting.report import Findings
from polestep.lab.check.userfile import ADAPTER
from polestep.simulation.plant import Plant

_GENTLE_POSITION, _GENTLE_VELOCITY = 0.5, 1.5
_MOST_DRAFTS = 20  # to judge, of those that run


class Referee(Protocol):
    """Knows the right equations: those of a family of machines, or those of one URDF."""

    @property
    def size(self) -> Size:
        """The machine's joints and motors."""

    @property
    def ours(self) -> type[Plant]:
        """Our own model of it, from which no answer may be borrowed."""

    def accept(self, sampler: Sampler, usage: Usage, swings: bool) -> Findings | None:
        """Return the verdict if the sampled answers are right."""

    def diagnose(self, samplers: Sequence[Sampler], usage: Usage, swings: bool) -> Misfit:
        """Say what is wrong, under the layout that comes nearest."""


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
        """Judge the function `wanted`, or else the likeliest. Raises CannotRun."""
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

        used = usage(likeliest[0], self.values)
        misfit = self.referee.diagnose(samplers(likeliest[0]), used, swings)
        doubt = find_doubt(misfit, used) or self._hidden_doubt(misfit, used, wanted)
        if not doubt:
            return _with_unchecked(misfit.findings, likeliest, functions)
        for other in others:
            with contextlib.suppress(CannotRun):
                self._refuse_borrowed(other[0])
                right = self._first_right(other, swings, may_be_linear=bool(_proviso(other)))
                if right:
                    return _with_unchecked(right, other, functions)
        raise self._no_verdict(doubt, wanted)

    def _first_right(self, ways: Ways, swings: bool, may_be_linear: bool = True) -> Findings | None:
        """Return the verdict of the first reading that is right, if there is one."""
        for signature in ways:
            try:
                used = usage(signature, self.values)
                for sampler in samplers(signature):
                    # Any linear function, such as a controller, is some machine's linearisation.
                    if sampler.samples.is_linear and not (may_be_linear and is_likely(signature)):
                        continue
                    right = self.referee.accept(sampler, used, swings)
                    if right:
                        return right
            except CannotRun:
                if signature is ways[0]:
                    raise
        return None

    def _hidden_doubt(self, misfit: Misfit, used: Usage, wanted: str) -> Doubt | None:
        """Look for a right file behind a misfit, in the ways that take more calls."""
        signature = misfit.sampler.signature
        gentle = replace(
            misfit.sampler, most_position=_GENTLE_POSITION, most_velocity=_GENTLE_VELOCITY
        )
        if self.referee.accept(gentle, used, swings=False):
            reason = (
                f"{signature.name} is right for small positions and speeds, but not for large "
                "ones. If that is a wall, a speed limit or a reset, take it out for the check."
            )
            return Doubt(reason, is_about_the_call=False)
        is_sure = signature.returns_rate or signature.is_adapter or misfit.is_near_miss
        if not is_sure and self._best_adapter(wanted)[1]:
            return Doubt(f"What {signature.name} returns may be efforts, and not accelerations.")
        return None

    def _refuse_borrowed(self, signature: Signature) -> None:
        call = partial(signature.result, PROBES[0][: 2 * signature.joints], PROBE_EFFORTS)
        refuse_borrowed_answers(call, self.referee.ours, self.path)

    def _no_verdict(self, doubt: Doubt, wanted: str) -> NoVerdict:
        message = f"{self.path.name}: no verdict. {doubt.reason}"
        adapter, is_right = self._best_adapter(wanted)
        if is_right or doubt.is_about_the_call:
            message += f"\n\n{adapters.advice(adapter, self.referee.size)}"
        return NoVerdict(message)

    def _with_an_adapter(self, error: CannotRun, wanted: str) -> CannotRun:
        """Add to an error the adapter that would get round it."""
        if is_an_adapter(self.names.get(ADAPTER), wanted):
            return error
        adapter, _ = self._best_adapter(wanted)
        message = f"{error}\n\n{adapters.advice(adapter, self.referee.size)}"
        return NoVerdict(message) if adapter else CannotRun(message)

    def _best_adapter(self, wanted: str) -> tuple[str, bool]:
        """Return the first draft that is right, or else the first that runs; and which it is."""
        if is_an_adapter(self.names.get(ADAPTER), wanted):
            return "", False
        size, first, judged = self.referee.size, "", 0
        before = dict(self.names)
        for draft in adapters.drafts(self.path, self.names, wanted, size):
            try:
                function = adapters.define(draft, self.names)
                ways = signatures(as_adapter(function, size), self.path, self.values, size)
                self._refuse_borrowed(ways[0])
                if self._first_right(ways, swings=False, may_be_linear=False):
                    return draft.text, True
            except CannotRun:
                continue
            finally:
                self.names.update(before)  # since a draft may set a global
            if not first and (ways[0].returns_rate or not draft.is_a_guess):
                first = draft.text
            judged += 1
            if judged == _MOST_DRAFTS:
                break
        return first, False


def _proviso(ways: Ways) -> str:
    return ways[0].candidate.proviso


def _with_unchecked(found: Findings, judged: Ways, functions: list[Ways]) -> Findings:
    """Name the other functions that may be equations too."""
    others = [ways[0] for ways in functions if ways[0].name != judged[0].name]
    names = dict.fromkeys(other.name for other in others if is_likely(other))
    if not names:
        return found
    row = "Not checked", f"{', '.join(names)}; name one as {judged[0].path.name}:FUNCTION"
    return found._replace(rows=[*found.rows, row])
