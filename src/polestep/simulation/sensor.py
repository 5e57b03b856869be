"""What a controller sees of a state: it may be noisy, rounded to encoder counts, or incomplete."""

import math
import random
from typing import NamedTuple

from polestep.numerics.arrays import State
from polestep.simulation.plant import Plant
from polestep.simulation.settings import SensorSettings


class Reading(NamedTuple):
    """One measurement of every joint."""

    position: tuple[float, ...]  # m or rad
    velocity: tuple[float, ...] | None  # m/s or rad/s; None if it is not measured

    def values(self) -> tuple[float, ...]:
        """Return the positions, followed by the velocities if there are any."""
        if self.velocity is None:
            return self.position
        return self.position + self.velocity


def encoder_steps(plant: Plant, settings: SensorSettings) -> list[float]:
    """Return the size of one count at each joint, in m or rad, or zeros without an encoder."""
    if not settings.encoder_counts:
        return [0.0] * len(plant.joints)
    steps = []
    for joint in plant.joints:
        span = 1.0 if joint in plant.sliding_joints else math.tau  # a metre, or a turn
        steps.append(span / settings.encoder_counts)
    return steps


class Sensor:
    """Measures a plant's joints. The same seed gives the same sequence of noise."""

    def __init__(self, plant: Plant, settings: SensorSettings) -> None:
        self._settings = settings
        self._joints = len(plant.joints)
        self._encoder_steps = encoder_steps(plant, settings)
        self._gauss = random.Random(settings.seed).gauss

    def read(self, state: State) -> Reading:
        """Return a measurement of the true state."""
        settings = self._settings
        position = state[: self._joints]
        if settings.position_noise:
            position = tuple(self._gauss(q, settings.position_noise) for q in position)
        if settings.encoder_counts:
            pairs = zip(position, self._encoder_steps, strict=True)
            position = tuple(round(q / step) * step for q, step in pairs)
        if settings.positions_only:
            return Reading(position, None)
        velocity = state[self._joints :]
        if settings.velocity_noise:
            velocity = tuple(self._gauss(v, settings.velocity_noise) for v in velocity)
        return Reading(position, velocity)
