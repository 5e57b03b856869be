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

_RUN_AWAY = 1e3  # m or rad; all larger errors of a prediction are equally bad


class Identified(NamedTuple):
    """A fitted model, and how far to trust it. Each list has an entry for each log."""

    model: Plant
    estimate: Estimate
    convention: LogConvention
    motions: list[SmoothMotion]
    predictions: list[Prediction]
    predictions_at_first: list[Prediction]  # of the model that it started from


def identify(
    spec: FitSpec, start: Plant, chosen: Collection[str], logs: Sequence[Log]
) -> Identified:
    """`chosen` names the fields of `start` that the user has set. Raises UserError or NoFit."""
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
    fitted = found.spreads.keys() & {*spec.unknowns, *spec.frictions}
    is_known = any(found.values[name] > found.spreads[name] for name in fitted)
    if not is_known and any(motion.effort.any() for motion in motions):
        raise NoFit("The joints move too little, against the noise, to determine any value.")

    model = replace(start, **found.fields)
    true_motions, predictions, predictions_at_first = [], [], []
    for log, motion in enumerate(motions):
        flaws = flaws_of(found.values, log, motion.is_driven)
        true_motion = corrected(motion, flaws.shifts, spec.sliding)
        true_motions.append(true_motion)
        predictions.append(predict(model, true_motion, flaws))
        predictions_at_first.append(predict(start, true_motion, flaws))
    if _is_worse(predictions, predictions_at_first, found.moving_joints):
        raise NoFit("The best fit predicts the motion worse than the model that it started from.")
    return Identified(model, found, convention, true_motions, predictions, predictions_at_first)


def _refuse_a_stepper(
    spec: FitSpec, start: Plant, motions: Sequence[SmoothMotion], found: Estimate
) -> None:
    """Raise NoFit if an effort follows its own joint alone, as well as it follows the model."""
    is_coupled = found.values[spec.coupling] > SURE * found.spreads.get(spec.coupling, np.inf)
    if is_coupled and found.fields is not None and found.misfit <= WORST_MISFIT:
        return
    for (log, joint), misfit in found.misfits.items():
        if motions[log].effort[joint].any():
            own_misfit, quantity = _best_proportion(Regression(spec, motions[log]), joint)
            if own_misfit < min(CLEARLY * misfit + 0.002, WORST_MISFIT):
                name = start.joints[joint]
                raise NoFit(
                    f"{name}_effort is simply in proportion to the {name}'s {quantity}, as the "
                    "command of a stepper or a servo is. The rest of the machine does not show in "
                    "it, so it can tell no mass."
                )


def _best_proportion(regression: Regression, joint: int) -> tuple[float, str]:
    """Return the least misfit of effort = k × quantity, at any delay, and that quantity."""
    motion, is_usable = regression.motion, regression.is_usable[joint]
    quantities = {
        "acceleration": regression.acceleration,
        "speed": regression.velocity,
        "position": regression.mean(motion.position),
    }
    trials = []
    for delay in np.arange(-0.03, 0.1, 0.001):
        effort = regression.mean(motion.acting_effort(delay))[joint, is_usable]
        for name, quantity in quantities.items():
            terms = np.vander(quantity[joint, is_usable], 2)
            errors = effort - terms @ np.linalg.lstsq(terms, effort, rcond=None)[0]
            size = np.sqrt(2) * trimmed_rms(effort - effort.mean())  # of both sides
            trials.append((trimmed_rms(errors) / size if size > 1e-9 else np.inf, name))
    return min(trials)


def _is_worse(
    predictions: Sequence[Prediction], at_first: Sequence[Prediction], joints: Collection[int]
) -> bool:
    """Say whether these joints' errors are clearly larger than at first, and are not small."""
    now = np.vstack([each.errors for each in predictions]).clip(max=_RUN_AWAY)
    before = np.vstack([each.errors for each in at_first]).clip(max=_RUN_AWAY)
    if not len(now) or not joints:
        return False
    travel = np.vstack([np.ptp(each.measured, axis=1) for each in predictions])
    small = 0.05 * np.sqrt(np.mean(travel**2, axis=0)) + 1e-9
    ratios = [
        (trimmed_rms(now[:, j]) + small[j]) / (trimmed_rms(before[:, j]) + small[j]) for j in joints
    ]
    return bool(np.mean(np.log(ratios)) > np.log(CLEARLY))
