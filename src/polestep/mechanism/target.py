"""Where a mechanism should be: a pose at rest that its motors can hold."""

from collections.abc import Mapping

from polestep.control.target import Target
from polestep.mechanism.regulator import Regulator, Weights, regulator
from polestep.mechanism.scaled_system import ScaledSystem
from polestep.mechanism.settings import MechanismLqrSettings
from polestep.numerics.arrays import Vector
from polestep.settings.errors import UserError


class MechanismTarget(Target):
    """The wanted position of each joint. It starts at the parameter `goal`."""

    def __init__(self, settings: MechanismLqrSettings) -> None:
        super().__init__(settings)
        self._system = settings.system

    def check(self, positions: Mapping[str, float]) -> None:
        """Raise UserError for a pose that is no equilibrium, or cannot be controlled."""
        pose = dict(zip(self._joints, self.positions, strict=True))
        pose.update(positions)
        goal_regulator(self._system, [pose[joint] for joint in self._joints])


def goal_regulator(system: ScaledSystem, pose: Vector, weights: Weights | None = None) -> Regulator:
    """Return the LQR for a pose (rad or m), or raise UserError to say why there is none."""
    try:
        return regulator(system, tuple(pose), weights)
    except UserError as error:
        numbers = ", ".join(f"{position:.6g}" for position in pose)
        raise UserError(f"The goal [{numbers}] cannot be held, as {error}") from None
