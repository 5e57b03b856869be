"""What a choice of weights does on the nonlinear mechanism: the starts that its LQR saves."""

import numpy as np
from numpy.typing import NDArray

from polestep.control.recovery import RECOVERS, BatchLaw, RecoveryMap, outcomes
from polestep.mechanism.machine import Machine
from polestep.mechanism.regulator import CALM, LOST, Regulator
from polestep.mechanism.settings import MechanismSimSettings
from polestep.numerics.arrays import Array, Mask

_GRID = 51
_OFFSETS = np.geomspace(1e-3, LOST, 150)  # in natural units
_HORIZON = 40.0  # in units of 1 / ω


class Trials:
    """Tries the plain LQR law alone, with no swing-up."""

    def __init__(self, plant: MechanismSimSettings, machine: Machine, goal: Regulator) -> None:
        self._plant, self._machine, self._goal = plant, machine, goal
        joints, gain = len(goal.pose), goal.design.gain

        def sizes(states: Array) -> Array:
            return np.abs(states - goal.state) / machine.state_units

        def has_fallen(states: Array) -> Mask:
            return np.asarray(~(sizes(states)[:, :joints] * machine.loaded < LOST).all(axis=1))

        self._law = BatchLaw(
            efforts=lambda states: goal.holding - (states - goal.state) @ gain.T,
            has_fallen=has_fallen,
            has_settled=lambda states: sizes(states).max(axis=1) < CALM / 40,
            rate=machine.rate,
        )

    def widest_offsets(self) -> Array:
        """Return how far each joint alone may be off at rest, on its worse side, in rad or m."""
        size, units = len(self._goal.state), self._machine.state_units
        sides = np.multiply.outer(np.outer(_OFFSETS, (-1, 1)), np.diag(units)[: size // 2])
        saved = (self._outcomes(sides) == RECOVERS).all(axis=1)  # by offset and joint
        count = np.logical_and.accumulate(saved).sum(axis=0)
        return np.asarray(np.append(0.0, _OFFSETS)[count] * units[: size // 2])

    def maps(self, widest: Array) -> list[RecoveryMap]:
        """Map the outermost joint against its velocity, and against the joint before it."""
        machine, joints = self._machine, len(widest)
        spans = np.minimum(2.5 * widest, LOST * machine.state_units[:joints]).clip(min=0.01)
        spans = np.concatenate([spans, machine.omega * spans])
        last, names = joints - 1, machine.model.joints
        units = ["°" if turns else "m" for turns in machine.turns]
        labels = [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]
        labels += [f"{name}'s rate ({unit}/s)" for name, unit in zip(names, units, strict=True)]
        scales = np.tile(np.where(machine.turns, 180 / np.pi, 1.0), 2)

        def chart(other: int) -> RecoveryMap:
            across, up = (spans[index] * np.linspace(-1, 1, _GRID) for index in (last, other))
            offsets = np.zeros((_GRID, _GRID, 2 * joints))
            offsets[..., last], offsets[..., other] = np.meshgrid(across, up)
            found, titles = self._outcomes(offsets), (labels[last], labels[other])
            return RecoveryMap(scales[last] * across, scales[other] * up, found, titles)

        return [chart(joints + last), *([chart(last - 1)] if last else [])]

    def _outcomes(self, offsets: Array) -> NDArray[np.int_]:
        starts = (self._goal.state + offsets).reshape(-1, offsets.shape[-1])
        found = outcomes(self._plant, self._law, starts, _HORIZON / self._machine.omega)
        return found.reshape(offsets.shape[:-1])
