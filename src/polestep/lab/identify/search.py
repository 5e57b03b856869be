"""Search for the signs, zeros and units under which the model fits the logs."""

import itertools
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from polestep.lab.identify.conventions import LogConvention, conventions, possible_units, scales
from polestep.lab.identify.estimate import CLEARLY, SURE, Estimate, estimate
from polestep.lab.identify.least_squares import LeastSquares
from polestep.lab.identify.logs import Log
from polestep.lab.identify.motion import SHORTEST, SmoothMotion, first_seconds, pieces_of, smooth
from polestep.lab.identify.regression import Regression
from polestep.lab.identify.spec import FitSpec
from polestep.settings.errors import UserError
from polestep.simulation.plant import Plant

MOST_SECONDS = 120.0  # of the logs that are fitted
_LEAST_SECONDS = 1.25
_SEARCH_SECONDS = 5.0  # at the least, on which each convention is tried
_FINALISTS = 2  # of the conventions with equally many differences, these are fitted in full
WORST_MISFIT = 0.2  # beyond this, the model does not fit
_WORST_QUICK_MISFIT = 0.35  # beyond this in a quick fit, a convention gets no full one


class NoFit(Exception):
    """The logs were read, but the model does not explain them. The message says how."""


class FitTrial(NamedTuple):
    """The logs as one convention reads them, and the fit to that."""

    convention: LogConvention
    motions: list[SmoothMotion]
    estimate: Estimate


class ConventionSearch:
    """`chosen` names the fields of `start` that the user has set. Raises UserError or NoFit."""

    def __init__(
        self, spec: FitSpec, start: Plant, chosen: Collection[str], logs: Sequence[Log]
    ) -> None:
        self._spec = spec
        self._start = start
        self._chosen = chosen
        self._logs = logs
        self._pieces = pieces_of(logs)
        self._smoothed = cache(self._smooth)
        for index, log in enumerate(logs):
            if not any(piece.log == index for piece in self._pieces):
                raise UserError(
                    f"{log.name} is too short: no part of it lasts {SHORTEST:g} s with no gap."
                )
        if sum(np.ptp(logs[p.log].time[p.rows]) for p in self._pieces) < _LEAST_SECONDS:
            raise UserError("The logs are too short: give 2 s or more, with no gaps.")

    def best(self) -> FitTrial:
        """Try the conventions that differ least from ours first, until one fits well."""
        driven = np.any([np.nan_to_num(log.effort).any(axis=0) for log in self._logs], axis=0)
        every = [
            convention
            for units in possible_units(self._spec, self._logs)
            for convention in conventions(self._spec, units, driven.tolist())
        ]
        if not every:
            raise NoFit(
                "The joints move too fast for any usual unit. If the positions are an encoder's "
                "counts, give the size of a count with --scale."
            )
        every.sort(key=self._differences)
        best, best_quick = self._fitted(every[0]), _WORST_QUICK_MISFIT
        for _, equally_far in itertools.groupby(every[1:], key=self._differences):
            # In a wrong unit, an angle's wrapping may pass for noise that hides all its motion.
            if best.estimate.fits_well and len(best.estimate.moving_joints) == len(driven):
                break
            quick = {convention: self._quick_misfit(convention) for convention in equally_far}
            for convention in sorted(quick, key=quick.__getitem__)[:_FINALISTS]:
                if quick[convention] < CLEARLY * best_quick:
                    best_quick = min(best_quick, quick[convention])
                    other = self._fitted(convention)
                    if self._is_clearly_better(other.estimate, best.estimate):
                        best = other
        return best

    def _is_clearly_better(self, other: Estimate, best: Estimate) -> bool:
        """Another convention must also determine the masses, or it may fit merely by chance."""
        unknowns = list(self._spec.unknowns_of(self._start))[1:]  # the first may set the scale
        is_determined = all(other.values[n] > other.spreads.get(n, np.inf) for n in unknowns)
        if other.fields is None or not is_determined or other.misfit > WORST_MISFIT:
            return False
        explains_more = other.fits_well and other.moving_joints > best.moving_joints
        return best.fields is None or explains_more or CLEARLY * other.misfit < best.misfit

    def _quick_misfit(self, convention: LogConvention) -> float:
        """Return the worst misfit in a few seconds with no flaws; infinity for a mass below 0."""
        motions = map(convention.applied, self._smoothed(convention.units, _SEARCH_SECONDS))
        regressions = [Regression(self._spec, motion) for motion in motions]
        problem = LeastSquares(self._spec, self._start, regressions)
        quick = problem.first_solution()
        for name, variance in zip(quick.free, np.diag(quick.inverse), strict=True):
            if name in problem.unknowns and quick.values[name] < -SURE * np.sqrt(abs(variance)):
                return np.inf
        return max(problem.misfits(quick.values).values(), default=np.inf)

    def _fitted(self, convention: LogConvention) -> FitTrial:
        motions = list(map(convention.applied, self._smoothed(convention.units, MOST_SECONDS)))
        found = estimate(self._spec, self._start, self._chosen, motions)
        return FitTrial(convention, motions, found)

    def _smooth(self, units: tuple[str, ...], seconds: float) -> list[SmoothMotion]:
        turns = [not slides for slides in self._spec.sliding]
        by_log = zip(self._logs, first_seconds(self._pieces, self._logs, seconds), strict=True)
        return [smooth(log, pieces, scales(units, log), turns) for log, pieces in by_log]

    def _differences(self, convention: LogConvention) -> int:
        return len(convention.differences(self._start.joints))
