"""What a controller gets to see of a state: seeded noise, encoder steps, perhaps no velocities."""

import math
import random
from typing import NamedTuple

from polestep.numerics.arrays import State
from polestep.simulation.plant import Plant
from polestep.simulation.settings import SensorSettings


class Reading(NamedTuple):
    """One measurement of every joint."""

    position: tuple[float, ...]
    velocity: tuple[float, ...] | None


def encoder_steps(plant: Plant, settings: SensorSettings) -> list[float]:
    """Return the size of one count at each joint, or zeros without an encoder."""
    if not settings.encoder_counts:
        return [0.0] * len(plant.joints)
    spans = (1.0 if joint in plant.sliding_joints else math.tau for joint in plant.joints)
    return [span / settings.encoder_counts for span in spans]


class Sensor:
    """The same seed gives the same noise, reading for reading."""

    def __init__(self, plant: Plant, settings: SensorSettings) -> None:
        self._settings, self._joints = settings, len(plant.joints)
        self._steps = encoder_steps(plant, settings)
        self._gauss = random.Random(settings.seed).gauss

    def read(self, state: State) -> Reading:
        """Measure a state."""
        settings = self._settings
        position, velocity = state[: self._joints], state[self._joints :]
        if settings.position_noise:
            position = tuple(self._gauss(q, settings.position_noise) for q in position)
        if settings.encoder_counts:
            pairs = zip(position, self._steps, strict=True)
            position = tuple(round(q / step) * step for q, step in pairs)
        if settings.positions_only:
            return Reading(position, None)
        if settings.velocity_noise:
            velocity = tuple(self._gauss(v, settings.velocity_noise) for v in velocity)
        return Reading(position, velocity)
