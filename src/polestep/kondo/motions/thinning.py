"""Keep only those samples of a continuous recording that its shape needs."""

import itertools
import math
from dataclasses import replace

import numpy as np

from polestep.kondo.motions.motion import Motion

TOLERANCE = math.radians(0.5)


def thinned(recording: Motion, most: int) -> Motion:
    """Return a motion of at most `most` keyframes, within TOLERANCE of the recording if possible.

    It starts from the two ends. Each round then adds the worst sample between every two keyframes.
    """
    kept = sorted({0, len(recording.times) - 1})  # the indices of the samples
    while True:
        motion = replace(recording, times=recording.times[kept], angles=recording.angles[kept])
        errors = np.abs(motion.angles_at(recording.times) - recording.angles).max(axis=1)

        needed = []
        for start, end in itertools.pairwise(kept):
            worst = start + int(errors[start:end].argmax())
            if errors[worst] > TOLERANCE:
                needed.append(worst)
        needed.sort(key=lambda sample: errors[sample], reverse=True)

        room = most - len(kept)
        added = needed[:room]
        if not added:
            return motion
        kept = sorted([*kept, *added])
