"""Cancel the dry friction of the joints that have a motor."""

import math

from polestep.numerics.arrays import Efforts, Vector
from polestep.simulation.plant import Plant, dry_friction, without_dry_friction


class FrictionCompensation:
    """Lets a control law treat the driven joints as if they had no dry friction."""

    def __init__(self, plant: Plant, rate: float) -> None:
        self._period = 1 / rate
        self._friction = dry_friction(plant)
        self._equations = without_dry_friction(plant).equations(math.sin, math.cos)
        self._motors = [plant.joints.index(motor) for motor in plant.motors]
        self._is_needed = any(self._friction[j].static for j in self._motors if self._friction)

    def added_to(self, efforts: Efforts, state: Vector) -> Efforts:
        """Add each motor's friction, at the speed that the efforts are to give by mid-period."""
        if not self._is_needed:
            return efforts
        velocities = state[len(self._friction) :]
        # The motors' joints will have no friction, and the others keep theirs.
        on_joints = [-dry.force(v) for dry, v in zip(self._friction, velocities, strict=True)]
        for joint, effort in zip(self._motors, efforts, strict=True):
            on_joints[joint] = effort
        accelerations = self._equations(*state, *on_joints)
        result = []
        for joint in self._motors:
            wanted = velocities[joint] + accelerations[joint] * self._period / 2
            friction = self._friction[joint].to_overcome(velocities[joint], wanted, self._period)
            result.append(float(on_joints[joint] + friction))
        return tuple(result)
