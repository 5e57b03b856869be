"""A simulator of a plant's linearisation, which shows where that stops being true."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from polestep.numerics.arrays import Vector
from polestep.numerics.runge_kutta import Equations, fastest_rk4
from polestep.simulation.plant import Plant, joint_slopes, sliding_efforts, without_dry_friction
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Simulator


class LinearSimulator(Simulator):
    """Has the motors' limits and delay, but no end stops. It conserves no energy."""

    def __init__(self, settings: SimSettings, about: Vector) -> None:
        self._about = about
        super().__init__(settings)

    def _make_steps(self) -> None:
        equations = linear_equations(self.plant, self._about)
        self._step = partial(fastest_rk4(len(self.plant.joints)), equations)


def linear_equations(plant: Plant, about: Vector) -> Equations:
    """Return q̈ = f(z₀) + J (z − z₀), where z is the state and then each joint's effort.

    z₀ is the state `about`, with the motors' efforts that come nearest to holding it.
    """
    joints, equations = len(plant.joints), without_dry_friction(plant).equations(math.sin, math.cos)

    def accel_there(effort: Vector) -> tuple[float, ...]:
        """As in the slopes, Coulomb friction is a constant effort, and holds no joint still."""
        return equations(*about, *sliding_efforts(plant, about, plant.joint_efforts(effort)))

    no_effort = np.zeros(len(plant.motors))
    by_effort = plant.linearize(about)[1][joints:]
    holding: Any = np.linalg.lstsq(by_effort, np.negative(accel_there(no_effort)), rcond=None)[0]
    centre = np.array([*about, *plant.joint_efforts(holding)])
    slopes = joint_slopes(plant, about, plant.joint_efforts(holding))
    offsets = accel_there(holding) - slopes @ centre
    rows = list(zip(offsets.tolist(), slopes.tolist(), strict=True))

    def accel(*z: float) -> tuple[float, ...]:
        return tuple(offset + sum(map(operator.mul, row, z)) for offset, row in rows)

    return accel
