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
from polestep.numerics.arrays import Array, Mask
from polestep.simulation.plant import Plant

_NUDGE = 1e-6  # of a value's scale, for a derivative
_ENOUGH = 1e-3  # a step that lowers the cost by a smaller share is the last
_OUTLIER = 4.0  # times the usual error, from which a window counts for less
_LOST = 1e3  # the error of a prediction that has run away
_FLOOR, _LEAST_NOISE = 1e-7, 1e-5  # m or rad: for the cost, and for judging what is determined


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
    def is_outlier(self) -> Mask:
        """Which windows the model does not explain."""
        return self.window_errors > 2 * _OUTLIER * self.usual_error

    @property
    def is_noise(self) -> bool:
        """Whether most errors change from row to row, as noise does and a model's faults do not."""
        joints = self.starts.shape[1] // 2
        changes = np.std(self.errors[:, joints:] - self.errors[:, :-joints], axis=1)
        return bool(np.median(changes / self.window_errors.clip(min=_FLOOR)) > 0.5)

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

    def estimate(self, values: Mapping[str, float], starts: Array) -> Estimate:
        """Return the errors of these values, from these states."""
        errors = self._windows.position - self._windows.predict(self._model_for(values), starts)
        errors *= self._windows.is_real[..., None]
        return Estimate(dict(values), starts, errors.reshape(len(starts), -1))

    def improved(self, estimate: Estimate, free: Sequence[str], rounds: int = 20) -> Estimate:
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

    def covariance(self, estimate: Estimate, free: Sequence[str]) -> Array:
        """Return that of the free values. It is huge in each direction that the logs leave open.

        The errors within a window are not independent where the model falls short. So the usual
        estimate is widened to the one that takes each window as a whole, if that is larger.
        """
        linear, is_good = self._linearised(estimate, free), ~estimate.is_outlier
        slopes, errors = linear.slopes[is_good], linear.errors[is_good]
        normal = np.einsum("wri,wrj->ij", slopes, slopes)
        inverse = np.linalg.inv(normal + 1e-12 * (1 + np.trace(normal)) * np.eye(len(free)))
        by_row = inverse * max(float(np.mean(errors**2)), _LEAST_NOISE**2)
        by_window = ((np.einsum("wri,wr->wi", slopes, errors) @ inverse) ** 2).sum(axis=0)
        widening = np.sqrt(np.maximum(by_window / np.diag(by_row), 1.0))
        scales = widening * [self._scales[name] for name in free]
        return np.asarray(by_row * np.outer(scales, scales))

    @np.errstate(invalid="ignore", over="ignore")  # a window's prediction may run away
    def _linearised(self, estimate: Estimate, free: Sequence[str]) -> "_Linearised":
        windows, starts = self._windows, estimate.starts
        nudges = _NUDGE * np.eye(starts.shape[1] + 1, starts.shape[1], k=-1)[:, None]  # and none
        predicted = windows.predict(self._model_for(estimate.values), starts + nudges)
        now, *nudged = (predicted * windows.is_real[..., None]).reshape(
            len(nudges), len(starts), -1
        )
        by_start = (np.array(nudged) - now) / _NUDGE
        by_value = np.reshape([self._slope(estimate, name) for name in free], (-1, *now.shape))
        by_start, by_value, errors = (
            np.nan_to_num(x, posinf=0.0, neginf=0.0).clip(-1e9, 1e9)
            for x in (by_start.transpose(1, 2, 0), by_value.transpose(1, 2, 0), estimate.errors)
        )
        to_start = np.linalg.pinv(by_start)
        start_step, start_slopes = to_start @ errors[..., None], to_start @ by_value
        weights = (1 + (estimate.window_errors / (_OUTLIER * estimate.usual_error)) ** 2) ** -0.5
        weights[estimate.window_errors >= _LOST] = 0.0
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
