"""Fit a model to logs, in whichever signs, zeros and units they have, or say why none fits."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polestep.lab.identify.conventions import LogConvention
from polestep.lab.identify.estimate import CLEARLY, SURE, Estimate
from polestep.lab.identify.flaws import corrected, flaws_of
from polestep.lab.identify.least_squares import trimmed_rms
from polestep.lab.identify.logs import Log
from polestep.lab.identify.motion import SmoothMotion
from polestep.lab.identify.prediction import Prediction, predict
from polestep.lab.identify.regression import Regression
from polestep.lab.identify.search import WORST_MISFIT, ConventionSearch, NoFit
from polestep.lab.identify.spec import FitSpec
from polestep.simulation.plant import Plant

_DELAYS_TRIED = np.arange(-0.03, 0.1, 0.001)  # s, of a stepper's command
_RUN_AWAY = 1e3  # m or rad; all larger errors of a prediction are equally bad


class Identified(NamedTuple):
    """A fitted model, and how far to trust it. Each list has an entry for each log."""

    model: Plant
    estimate: Estimate
    convention: LogConvention
    motions: list[SmoothMotion]
    predictions: list[Prediction]
    start_predictions: list[Prediction]  # of the model that it started from


def identify(
    spec: FitSpec, start: Plant, chosen: Collection[str], logs: Sequence[Log]
) -> Identified:
    """Fit a model. Raises UserError if the logs are too short, and NoFit if no model fits.

    Args:
        spec: What can be fitted.
        start: The model that the user gave. It supplies what the logs cannot determine.
        chosen: The names of the fields of `start` that the user has set.
        logs: Of one machine.
    """
    convention, motions, found = ConventionSearch(spec, start, chosen, logs).best()
    _refuse_a_stepper(spec, start, motions, found)
    if found.misfit > WORST_MISFIT:
        log, joint = max(found.misfits, key=found.misfits.__getitem__)
        raise NoFit(
            f"In {logs[log].name}, the best fit leaves {min(found.misfit, 1):.0%} of the "
            f"{start.joints[joint]}'s equation unexplained."
        )
    if found.fields is None:
        raise NoFit("The best fit has masses or frictions that no real machine has.")
    fitted = [name for name in (*spec.unknowns, *spec.frictions) if name in found.deviations]
    is_any_known = any(found.values[name] > found.deviations[name] for name in fitted)
    has_effort = any(motion.effort.any() for motion in motions)
    if has_effort and not is_any_known:
        raise NoFit("The joints move too little, against the noise, to determine any value.")

    model = replace(start, **found.fields)
    true_motions = []
    predictions = []
    start_predictions = []
    for log, motion in enumerate(motions):
        flaws = flaws_of(found.values, log, motion.is_driven)
        true_motion = corrected(motion, flaws.shifts, spec.sliding)
        true_motions.append(true_motion)
        predictions.append(predict(model, true_motion, flaws))
        start_predictions.append(predict(start, true_motion, flaws))
    if _is_worse(predictions, start_predictions, found.moving_joints):
        raise NoFit("The best fit predicts the motion worse than the model that it started from.")
    return Identified(model, found, convention, true_motions, predictions, start_predictions)


def _refuse_a_stepper(
    spec: FitSpec, start: Plant, motions: Sequence[SmoothMotion], found: Estimate
) -> None:
    """Raise NoFit if one joint's own motion explains its effort as well as the model does."""
    coupling_deviation = found.deviations.get(spec.coupling, np.inf)
    is_coupled = found.values[spec.coupling] > SURE * coupling_deviation
    if is_coupled and found.fields is not None and found.misfit <= WORST_MISFIT:
        return
    for (log, joint), misfit in found.misfits.items():
        if not motions[log].effort[joint].any():
            continue
        own_misfit, quantity = _best_proportion(Regression(spec, motions[log]), joint)
        if own_misfit < min(CLEARLY * misfit + 0.002, WORST_MISFIT):
            name = start.joints[joint]
            raise NoFit(
                f"{name}_effort is simply in proportion to the {name}'s {quantity}, as the "
                "command of a stepper or a servo is. The rest of the machine does not show in "
                "it, so it can tell no mass."
            )


def _best_proportion(regression: Regression, joint: int) -> tuple[float, str]:
    """Return the least misfit of effort = k × quantity + c at any delay, and that quantity."""
    motion = regression.motion
    is_usable = regression.is_usable[joint]
    quantities = {
        "acceleration": regression.acceleration,
        "speed": regression.velocity,
        "position": regression.mean(motion.position),
    }
    trials = []
    for delay in _DELAYS_TRIED:
        effort = regression.mean(motion.acting_effort(delay))[joint, is_usable]
        size = np.sqrt(2) * trimmed_rms(effort - effort.mean())  # of both sides of the equation
        for name, quantity in quantities.items():
            terms = np.vander(quantity[joint, is_usable], 2)
            errors = effort - terms @ np.linalg.lstsq(terms, effort, rcond=None)[0]
            misfit = trimmed_rms(errors) / size if size > 1e-9 else np.inf
            trials.append((misfit, name))
    return min(trials)


def _is_worse(
    fitted: Sequence[Prediction], start: Sequence[Prediction], joints: Collection[int]
) -> bool:
    """Return whether these joints' errors are clearly larger than the start's, and not small."""
    fitted_errors = np.vstack([each.errors for each in fitted]).clip(max=_RUN_AWAY)
    start_errors = np.vstack([each.errors for each in start]).clip(max=_RUN_AWAY)
    if len(fitted_errors) == 0 or not joints:
        return False
    travel = np.vstack([np.ptp(each.measured, axis=1) for each in fitted])
    small = 0.05 * np.sqrt(np.mean(travel**2, axis=0)) + 1e-9  # for each joint
    ratios = []
    for joint in joints:
        fitted_error = trimmed_rms(fitted_errors[:, joint]) + small[joint]
        start_error = trimmed_rms(start_errors[:, joint]) + small[joint]
        ratios.append(fitted_error / start_error)
    return bool(np.mean(np.log(ratios)) > np.log(CLEARLY))
