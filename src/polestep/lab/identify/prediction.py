"""Try a model on a motion, by predicting it from the logged efforts.

A prediction over a whole log would run away from an unstable machine however good the model is.
So it starts anew from the measured state in each short window.
"""

from typing import NamedTuple

import numpy as np

from polestep.lab.identify.flaws import Flaws
from polestep.lab.identify.motion import STEP, SmoothMotion
from polestep.numerics.arrays import Array
from polestep.simulation.plant import Plant

_STEPS = 62
WINDOW = _STEPS * STEP  # s


class Prediction(NamedTuple):
    """The positions of the model and of the machine, as (window, step, joint)."""

    time: Array  # (window, step)
    predicted: Array
    measured: Array

    @property
    def errors(self) -> Array:
        """How far off each window ends, as (window, joint). It is infinite if it ran away."""
        return np.asarray(np.fmin(np.abs(self.predicted - self.measured)[:, -1], np.inf))


def predict(model: Plant, motion: SmoothMotion, flaws: Flaws) -> Prediction:
    """Predict each window with no hit. Of the flaws, only the delay and the limits act."""
    points = motion.spans(_STEPS + 1, hop=_STEPS)
    points = points[~motion.hits_a_stop[:, points].any(axis=(0, 2))]
    measured = motion.position.T[points]
    motors = [model.joints.index(motor) for motor in model.motors]
    efforts = motion.acting_effort(flaws.delay - STEP / 2, flaws.limits)[motors].T[points[:, :-1]]
    if len(motors) == 1:
        efforts = efforts[..., 0]

    def positions(starts: Array, steps: int) -> Array:
        states = model.rollout(starts, efforts[:, :steps], STEP)
        return np.concatenate([starts[:, None], states], axis=1)[..., : len(model.joints)]

    # The measured state is noisy. A line through the errors of the first third puts it right.
    starts = np.hstack([measured[:, 0], motion.velocity.T[points[:, 0]]])
    third = _STEPS // 3
    to_line = np.linalg.pinv(np.vander(STEP * np.arange(third + 1), 2, increasing=True))
    with np.errstate(all="ignore"):
        lines = to_line @ (measured[:, : third + 1] - positions(starts, third))
        starts += np.nan_to_num(lines, posinf=0.0, neginf=0.0).reshape(starts.shape)
        return Prediction(motion.time[points], positions(starts, _STEPS), measured)
