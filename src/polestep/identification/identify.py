"""Fit a model to logs, keep what they do not determine, and try it on data held back."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polestep.errors import UserError
from polestep.identification.belief import Belief, undetermined
from polestep.identification.first_guess import first_guess
from polestep.identification.logs import Log
from polestep.identification.output_error import Estimate, OutputErrorFit
from polestep.identification.spec import FitSpec
from polestep.identification.windows import FEWEST, LONGEST_STEP, Windows, cut
from polestep.numerics.arrays import Array
from polestep.simulation.plant import Plant

_DIGITS = 6
_JOININGS = 2  # so windows grow to 1 s
_WORSE = 1.5  # times the errors of the shorter windows, from which longer ones are given up
_POOR = 0.02  # an error against the motion in a window, from which the model is doubted


class Identified(NamedTuple):
    """A fitted model, and how far to trust it."""

    model: Plant
    fields: dict[str, float]  # those that were fitted
    values: dict[str, float]  # the unknowns and the frictions
    spreads: dict[str, float]  # the standard deviation of each one that the logs determine
    windows: Windows
    outliers: int  # windows
    is_poor: bool  # the model does not explain the logs
    predicted: Array  # the fitted model's positions in every window
    predicted_at_first: Array  # and those of the model that it started from


def identify(
    spec: FitSpec, start: Plant, chosen: Collection[str], logs: Sequence[Log]
) -> Identified:
    """`chosen` names the fields of `start` that the user has set. Raises UserError."""
    problem = _Problem(spec, start, chosen, has_effort=any(log.effort.any() for log in logs))
    # A log does not say whether a row's effort came before it or after it, so both are tried.
    windows, shifted = (cut(logs, effort_is_past) for effort_is_past in (False, True))
    best = problem.first_attempt(windows[~windows.is_held_back])
    other = problem.attempt(
        shifted[~shifted.is_held_back], best.estimate.values, best.estimate.starts
    )
    usual = min(best.estimate.usual_error, other.estimate.usual_error)
    if other.estimate.cost(usual) < best.estimate.cost(usual):
        best, windows = other, shifted
    outliers, is_noise = int(best.estimate.is_outlier.sum()), best.estimate.is_noise
    motion = float(np.quantile(np.ptp(windows.position, axis=1), 0.75))
    # Against noise, longer windows pin the values down far better, unless the machine runs away.
    for _ in range(_JOININGS if is_noise else 0):
        best = problem.with_longer_windows(best)

    estimate, spreads = problem.without_the_undetermined(best)
    fields = {
        name: _rounded(value)
        for name, value in problem.fields_for(estimate.values).items()
        if _rounded(value) != _rounded(getattr(start, name))
    }
    model, is_poor = replace(start, **fields), not is_noise and usual > _POOR * motion
    predictions = (windows.predict(m, _starts(m, windows)) for m in (model, start))
    return Identified(
        model, fields, estimate.values, spreads, windows, outliers, is_poor, *predictions
    )


class _Attempt(NamedTuple):
    windows: Windows
    fit: OutputErrorFit
    estimate: Estimate


class _Problem:
    """Joins a rig's unknowns to the general fit."""

    def __init__(
        self, spec: FitSpec, start: Plant, chosen: Collection[str], has_effort: bool
    ) -> None:
        self._spec, self._start, self._chosen = spec, start, chosen
        self._unknowns = spec.unknowns_for(spec.constants_of(start), start)
        self._given = self._unknowns | {name: getattr(start, name) for name in spec.frictions}
        # With no effort, all the masses could be scaled together. So the first stays.
        self._free = list(self._given)[0 if has_effort else 1 :]

    def fields_for(self, values: Mapping[str, float]) -> dict[str, float]:
        frictions = {name: values[name] for name in self._spec.frictions}
        if self._unknowns.items() <= values.items():
            return frictions
        return self._spec.fields_for(values, self._start, self._chosen) | frictions

    def first_attempt(self, windows: Windows) -> _Attempt:
        guess, starts = first_guess(self._spec, self._start, windows), windows.rough_starts()
        guess = self._given | {name: guess[name] for name in self._free}
        with contextlib.suppress(UserError):  # it may be no real machine
            return self.attempt(windows, guess, starts)
        return self.attempt(windows, self._given, starts)

    def attempt(self, windows: Windows, values: Mapping[str, float], starts: Array) -> _Attempt:
        scales = {name: abs(values[name]) or 1.0 for name in self._unknowns}
        scales |= dict.fromkeys(
            self._spec.frictions, float(np.abs(windows.effort).max() or 1) / 100
        )
        fit = OutputErrorFit(windows, self._model_for, scales)
        return _Attempt(windows, fit, fit.improved(fit.estimate(values, starts), self._free))

    def with_longer_windows(self, attempt: _Attempt) -> _Attempt:
        """Return the attempt with its windows joined in pairs, or as it is if that fits worse."""
        short = attempt.estimate
        windows, firsts = attempt.windows.joined(may_join=~short.is_outlier)
        if len(windows) < FEWEST:
            return attempt
        longer = self.attempt(windows, short.values, short.starts[firsts])
        was_good = ~short.is_outlier
        worst = longer.estimate.window_errors[was_good[firsts]].max()
        return longer if worst <= _WORSE * short.window_errors[was_good].max() else attempt

    def without_the_undetermined(self, attempt: _Attempt) -> tuple[Estimate, dict[str, float]]:
        """Put back what the logs leave open, and fit the rest again. Return their spreads too."""
        _, fit, estimate = attempt
        values = {name: estimate.values[name] for name in self._free}
        belief = Belief(values, fit.covariance(estimate, self._free))
        kept = undetermined(belief, self._given, self._spec.frictions)
        if not kept:
            return estimate, belief.spreads
        spreads = belief.spreads
        for name in sorted(kept, key=lambda name: name in self._unknowns):
            belief = belief.knowing(name, self._given[name])
            if name in self._spec.frictions:  # a mass that is only assumed makes nothing surer
                spreads = belief.spreads
        free = list(belief.values)
        shifted = {name: max(value, 0.0) for name, value in belief.values.items()}
        try:
            estimate = fit.estimate(self._given | shifted, estimate.starts)
        except UserError:  # that is no real machine
            estimate = fit.estimate(self._given, estimate.starts)
        return fit.improved(estimate, free), {name: spreads[name] for name in free}

    def _model_for(self, values: Mapping[str, float]) -> Plant:
        model = replace(self._start, **self.fields_for(values))
        if -np.trace(model.linearize()[0]) > 1 / LONGEST_STEP:
            raise UserError(
                "The model's viscous friction stops it too fast to be fitted. Lower it."
            )
        return model


def _starts(model: Plant, windows: Windows) -> Array:
    """Find each window's first state from its first third alone, so that the rest is unseen."""
    third = windows.beginnings(max(windows.time.shape[1] // 3, 6))
    fit = OutputErrorFit(third, lambda _: model, {})
    return fit.improved(fit.estimate({}, third.rough_starts()), free=[], rounds=5).starts


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
