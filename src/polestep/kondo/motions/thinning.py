"""Keep only those samples of a continuous recording that its shape needs."""

import itertools
import math
from dataclasses import replace

import numpy as np

from polestep.kondo.motions.motion import Motion

TOLERANCE = math.radians(0.5)


def thinned(recording: Motion, most: int) -> Motion:
    """Return a motion of at most so many keyframes, within TOLERANCE of the recording if it can be.

    It starts from the two ends. Each round then adds the worst sample between every two keyframes.
    """
    kept = sorted({0, len(recording.times) - 1})
    while True:
        motion = replace(recording, times=recording.times[kept], angles=recording.angles[kept])
        if len(kept) == len(recording.times):
            return motion
        errors = np.abs(motion.curve()(recording.times) - recording.angles).max(axis=1)
        worst = [a + int(errors[a:b].argmax()) for a, b in itertools.pairwise(kept)]
        needed = sorted((k for k in worst if errors[k] > TOLERANCE), key=lambda k: -errors[k])
        if not (added := needed[: most - len(kept)]):
            return motion
        kept = sorted([*kept, *added])
