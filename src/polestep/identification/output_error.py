"""Fit values so that a model predicts the measured positions, by Levenberg and Marquardt's method.

The state at each window's start is unknown too. Taking it from the noisy readings would bias the
result, so it is fitted as well. It touches only its own window, and so is solved for there and
taken out of the problem, which leaves as many unknowns as there are values.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from polestep.errors import UserError
from polestep.identification.windows import Windows
from polestep.numerics.arrays import Array
from polestep.simulation.plant import Plant

_NUDGE = 1e-6  # of a value's scale, for a derivative
_ENOUGH = 1e-3  # a step that lowers the cost by a smaller share is the last
_OUTLIER = 4.0  # times the usual error, from which a window counts for less
_LOST = 1e3  # the error of a prediction that has run away
_FLOOR = 1e-7  # m or rad; no log is taken to be more exact


class Estimate(NamedTuple):
    """Where a fit stands."""

    values: dict[str, float]
    starts: Array  # (window, state)
    errors: Array  # measured less predicted, as (window, row × joint)

    @property
    def window_errors(self) -> Array:
        """The root mean square of each window."""
        with np.errstate(over="ignore"):
            return np.asarray(np.fmin(np.sqrt(np.mean(self.errors**2, axis=1)), _LOST))

    @property
    def usual_error(self) -> float:
        """An error that three windows in four stay within."""
        return max(float(np.quantile(self.window_errors, 0.75)), _FLOOR)

    @property
    def outliers(self) -> int:
        """How many windows the model does not explain."""
        return int(np.count_nonzero(self.window_errors > 2 * _OUTLIER * self.usual_error))

    def cost(self, usual_error: float) -> float:
        """Return Cauchy's loss, under which a push or a hit on an end stop does little harm."""
        return float(np.log1p((self.window_errors / (_OUTLIER * usual_error)) ** 2).sum())


class OutputErrorFit:
    """`model_for` raises UserError for values of no real machine. No value is negative."""

    def __init__(
        self,
        windows: Windows,
        model_for: Callable[[Mapping[str, float]], Plant],
        scales: Mapping[str, float],
    ) -> None:
        self._windows, self._model_for, self._scales = windows, model_for, scales

    def estimate(self, values: Mapping[str, float], starts: Array | None = None) -> Estimate:
        """Return the errors of these values, by default from roughly the measured states."""
        starts = self._windows.rough_starts() if starts is None else starts
        errors = self._windows.position - self._windows.predict(self._model_for(values), starts)
        return Estimate(dict(values), starts, errors.reshape(len(starts), -1))

    def improved(self, estimate: Estimate, free: Sequence[str], rounds: int = 30) -> Estimate:
        """Vary the `free` values and the starts until the cost stops falling."""
        damping = 1e-4
        for _ in range(rounds):
            linear, usual = self._linearised(estimate, free), estimate.usual_error
            cost, better = estimate.cost(usual), None
            while not better and damping < 1e4:
                with contextlib.suppress(UserError):
                    trial = self._stepped(estimate, free, linear, damping)
                    better = trial if trial.cost(usual) < cost else None
                damping = damping / 10 if better else max(damping, 1e-4) * 30
            if not better:
                break
            estimate = better
            if estimate.cost(usual) > (1 - _ENOUGH) * cost:
                break
        return estimate

    def spreads(self, estimate: Estimate, free: Sequence[str]) -> dict[str, float]:
        """Return each free value's standard deviation, which is huge if the logs leave it open.

        The errors within a window are not independent where the model falls short. So this is the
        larger of the usual estimate and the one that takes each window as a whole.
        """
        _, _, slopes, errors = self._linearised(estimate, free)
        normal = np.einsum("wri,wrj->ij", slopes, slopes)
        inverse = np.linalg.inv(normal + 1e-12 * (1 + np.trace(normal)) * np.eye(len(free)))
        by_row = np.diag(inverse) * max(float(np.mean(errors**2)), _FLOOR**2 * 1e4)
        by_window = ((np.einsum("wri,wr->wi", slopes, errors) @ inverse) ** 2).sum(axis=0)
        relative = np.sqrt(np.maximum(by_row, by_window))
        return {name: float(self._scales[name] * r) for name, r in zip(free, relative, strict=True)}

    def _linearised(self, estimate: Estimate, free: Sequence[str]) -> "_Linearised":
        windows, starts = self._windows, estimate.starts
        nudges = _NUDGE * np.eye(starts.shape[1])[:, None]
        nudged = windows.predict(self._model_for(estimate.values), starts + nudges)
        now = windows.position.reshape(len(starts), -1) - estimate.errors
        by_start = (nudged.reshape(len(nudges), *now.shape) - now) / _NUDGE
        by_value = np.reshape([self._slope(estimate, name) for name in free], (-1, *now.shape))
        by_start, by_value, errors = (
            np.nan_to_num(x, posinf=0.0, neginf=0.0).clip(-1e9, 1e9)
            for x in (by_start.transpose(1, 2, 0), by_value.transpose(1, 2, 0), estimate.errors)
        )
        to_start = np.linalg.pinv(by_start)
        start_step, start_slopes = to_start @ errors[..., None], to_start @ by_value
        weights = (1 + (estimate.window_errors / (_OUTLIER * estimate.usual_error)) ** 2) ** -0.5
        return _Linearised(
            start_step[..., 0],
            start_slopes,
            weights[:, None, None] * (by_value - by_start @ start_slopes),
            weights[:, None] * (errors - (by_start @ start_step)[..., 0]),
        )

    def _slope(self, estimate: Estimate, name: str) -> Array:
        """Return how the predictions change with a value, in units of its scale."""
        for nudge in (_NUDGE, -_NUDGE):  # one way may leave the real machines
            with contextlib.suppress(UserError):
                values = estimate.values | {
                    name: estimate.values[name] + nudge * self._scales[name]
                }
                return (estimate.errors - self.estimate(values, estimate.starts).errors) / nudge
        return np.zeros_like(estimate.errors)

    def _stepped(
        self, estimate: Estimate, free: Sequence[str], linear: "_Linearised", damping: float
    ) -> Estimate:
        """Solve (JᵀJ + λ diag JᵀJ) step = Jᵀ e, with no value going below 0."""
        normal = np.einsum("wri,wrj->ij", linear.slopes, linear.slopes)
        normal += np.diag(damping * np.diag(normal) + 1e-9 * np.trace(normal) + 1e-20)
        gradient = np.einsum("wri,wr->i", linear.slopes, linear.errors)
        scales = np.array([self._scales[name] for name in free])
        lowest = -np.array([estimate.values[name] for name in free]) / scales
        step, is_open = np.zeros(len(free)), np.ones(len(free), bool)
        while True:
            rest = gradient[is_open] - normal[np.ix_(is_open, ~is_open)] @ step[~is_open]
            step[is_open] = np.linalg.solve(normal[np.ix_(is_open, is_open)], rest)
            if not (too_low := step < lowest).any():
                break
            step, is_open = np.maximum(step, lowest), is_open & ~too_low
        changed = dict(zip(free, ((step - lowest) * scales).tolist(), strict=True))
        starts = estimate.starts + linear.start_step / (1 + damping) - linear.start_slopes @ step
        return self.estimate(estimate.values | changed, starts)


class _Linearised(NamedTuple):
    """The problem near an estimate, with each window's start solved for."""

    start_step: Array  # the best change of each start, if the values stay
    start_slopes: Array  # how much less of that it needs for a step in each value
    slopes: Array  # J, as (window, row × joint, value)
    errors: Array  # e
