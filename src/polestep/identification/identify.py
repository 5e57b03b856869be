"""Fit a model to logs, keep what they do not determine, and try it on data held back."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polestep.errors import UserError
from polestep.identification.first_guess import first_guess
from polestep.identification.logs import Log
from polestep.identification.output_error import Estimate, OutputErrorFit
from polestep.identification.spec import FitSpec
from polestep.identification.windows import Windows, cut
from polestep.numerics.arrays import Array, Mask
from polestep.simulation.plant import Plant

HELD_BACK = 5  # every fifth window is not fitted
DETERMINED = 0.1  # the largest standard deviation of a determined value, as a share of it
_SIGNIFICANT = 4.0  # standard deviations by which a rough friction must differ from the given one
_DIGITS = 6


class Identified(NamedTuple):
    """A fitted model, and how far to trust it."""

    model: Plant
    fields: dict[str, float]  # those that were fitted
    values: dict[str, float]  # the constants and the frictions
    spreads: dict[str, float]  # the standard deviation of each one that the logs determine
    windows: Windows
    is_held_back: Mask
    outliers: int
    predicted: Array  # the fitted model's positions in every window
    predicted_at_first: Array  # and those of the model that it started from


def identify(
    spec: FitSpec, start: Plant, chosen: Collection[str], logs: Sequence[Log]
) -> Identified:
    """`chosen` names the fields of `start` that the user has set. Raises UserError."""
    given = spec.constants_of(start) | {name: getattr(start, name) for name in spec.frictions}
    free = [name for name in given if name not in spec.tied(start)]

    def fields_for(values: Mapping[str, float]) -> dict[str, float]:
        frictions = {name: values[name] for name in spec.frictions}
        if all(values[name] == given[name] for name in spec.constants):
            return frictions
        return spec.fields_for(values, start, chosen) | frictions

    def model_for(values: Mapping[str, float]) -> Plant:
        return replace(start, **fields_for(values))

    # A log does not say whether a row's effort came before it or after it, so both are tried.
    tries: list[tuple[Estimate, OutputErrorFit, Windows]] = []
    for effort_is_past in (False, True):
        windows = cut(logs, effort_is_past)
        is_held_back = np.arange(len(windows)) % HELD_BACK == HELD_BACK // 2
        fitted_windows = windows[~is_held_back]
        values = given | (tries[0][0].values if tries else first_guess(spec, start, fitted_windows))
        try:
            model_for(values)
        except UserError:
            values = given
        fit = OutputErrorFit(fitted_windows, model_for, _scales(spec, values, given, windows))
        tries.append((fit.improved(fit.estimate(values), free), fit, windows))
    usual = min(estimate.usual_error for estimate, _, _ in tries)
    estimate, fit, windows = min(tries, key=lambda each: each[0].cost(usual))

    while free and (open_ones := _undetermined(spec, estimate, fit.spreads(estimate, free), given)):
        free = [name for name in free if name not in open_ones]
        estimate = _with_given(
            fit, estimate, {name: given[name] for name in open_ones}, given, free
        )
    fields = {
        name: rounded
        for name, value in fields_for(estimate.values).items()
        if (rounded := float(f"{value:.{_DIGITS}g}"))
        != float(f"{getattr(start, name):.{_DIGITS}g}")
    }
    model = replace(start, **fields)
    return Identified(
        model,
        fields,
        estimate.values,
        fit.spreads(estimate, free) if free else {},
        windows,
        is_held_back,
        estimate.outliers,
        _prediction(model, windows),
        _prediction(start, windows),
    )


def _scales(
    spec: FitSpec, values: Mapping[str, float], given: Mapping[str, float], windows: Windows
) -> dict[str, float]:
    """Return a usual size for each value. A friction's follows from the efforts."""
    effort = float(np.abs(windows.effort).max()) or 1.0
    scales = {name: abs(values[name]) or given[name] or 1.0 for name in spec.constants}
    return scales | dict.fromkeys(spec.frictions, effort / 100)


def _undetermined(
    spec: FitSpec, estimate: Estimate, spreads: Mapping[str, float], given: Mapping[str, float]
) -> list[str]:
    """Return the least determined value, if any is too open. Without it, others may be known."""
    shares = {name: s / max(abs(estimate.values[name]), 1e-300) for name, s in spreads.items()}
    open_ones = [
        name
        for name, share in shares.items()
        if share > DETERMINED
        and (
            name not in spec.frictions
            or abs(estimate.values[name] - given[name]) < _SIGNIFICANT * spreads[name]
        )
    ]
    hopeless = [name for name in open_ones if name in spec.frictions and shares[name] > 1]
    return hopeless or sorted(open_ones, key=shares.__getitem__)[-1:]


def _with_given(
    fit: OutputErrorFit,
    estimate: Estimate,
    kept: Mapping[str, float],
    given: Mapping[str, float],
    free: Sequence[str],
) -> Estimate:
    """Put some values back, and fit the rest again. If that is no real machine, start afresh."""
    with contextlib.suppress(UserError):
        return fit.improved(fit.estimate(estimate.values | dict(kept), estimate.starts), free)
    return fit.improved(fit.estimate(given), free)


def _prediction(model: Plant, windows: Windows) -> Array:
    """Find each window's first state from its first third alone, and predict the rest unseen."""
    rows = max(windows.time.shape[1] // 3, 4)
    parts = (array[:, :rows] for array in (windows.time, windows.position, windows.effort))
    fit = OutputErrorFit(Windows(windows.log, *parts), lambda _: model, {})
    return windows.predict(model, fit.improved(fit.estimate({}, windows.rough_starts()), []).starts)
