"""What a controller gets to see of a state: seeded noise, encoder steps, perhaps no velocities."""

import math
import random
from typing import NamedTuple

from polestep.numerics.plant import Pair, Plant, State
from polestep.numerics.settings import SensorSettings


class Reading(NamedTuple):
    """One measurement of both joints."""

    position: Pair
    velocity: Pair | None


def encoder_steps(plant: Plant, settings: SensorSettings) -> Pair:
    """Return the size of one count at each joint, or zeros without an encoder."""
    if not (counts := settings.encoder_counts):
        return 0.0, 0.0
    return (1.0 if plant._slides else math.tau) / counts, math.tau / counts


class Sensor:
    """The same seed gives the same noise, reading for reading."""

    def __init__(self, plant: Plant, settings: SensorSettings) -> None:
        self._settings, self._steps = settings, encoder_steps(plant, settings)
        self._gauss = random.Random(settings.seed).gauss

    def read(self, state: State) -> Reading:
        """Measure a state."""
        q1, q2, v1, v2 = state
        if spread := self._settings.position_noise:
            q1, q2 = self._gauss(q1, spread), self._gauss(q2, spread)
        step1, step2 = self._steps
        if step1:
            q1, q2 = round(q1 / step1) * step1, round(q2 / step2) * step2
        if self._settings.positions_only:
            return Reading((q1, q2), None)
        if spread := self._settings.velocity_noise:
            v1, v2 = self._gauss(v1, spread), self._gauss(v2, spread)
        return Reading((q1, q2), (v1, v2))
