"""What a choice of weights does on the nonlinear mechanism: the starts that its LQR saves."""

import math
from dataclasses import replace

import numpy as np

from polestep.lab.tune.recovery import GRID, RecoveryMap, Trials, map_of, trial_step
from polestep.mechanism.machine import Machine
from polestep.mechanism.regulator import LOST, Regulator
from polestep.mechanism.settings import MechanismLqrSettings, MechanismSimSettings
from polestep.mechanism.simulator import MechanismSimulator
from polestep.numerics.arrays import Array

_HORIZON = 40.0  # in units of 1 / ω


def make_trials(
    plant: MechanismSimSettings, control: MechanismLqrSettings, goal: Regulator
) -> Trials:
    """Return the trials of the law that the controller balances with. They have no swing-up."""
    machine = control.machine
    return Trials(
        simulator=MechanismSimulator(replace(plant, physics_step=trial_step(plant))),
        settings=control,
        law=lambda state, t: machine.against_friction(state, goal.efforts(state)),
        goal=goal.state,
        units=machine.state_units,
        fallen=np.where(machine.loaded, _furthest(machine), math.inf),
        omega=machine.omega,
        seconds=_HORIZON / machine.omega,
    )


def widest_offsets(trials: Trials, machine: Machine) -> Array:
    """Return how far each joint alone may be off at rest, on its worse side, in rad or m."""
    return np.array([trials.widest_offset(*each) for each in enumerate(_furthest(machine))])


def maps(trials: Trials, machine: Machine, widest: Array) -> list[RecoveryMap]:
    """Map the outermost joint against its velocity, and against the joint before it."""
    joints, names = len(widest), machine.model.joints
    spans = np.minimum(2.5 * widest, _furthest(machine)).clip(min=0.01)
    spans = np.concatenate([spans, machine.omega * spans])
    units = ["°" if turns else "m" for turns in machine.turns]
    labels = [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]
    labels += [f"{name}'s rate ({unit}/s)" for name, unit in zip(names, units, strict=True)]
    scales = np.tile(np.where(machine.turns, 180 / np.pi, 1.0), 2)
    last = joints - 1

    def chart(other: int) -> RecoveryMap:
        across, up = (spans[index] * np.linspace(-1, 1, GRID) for index in (last, other))

        def outcome_at(row: int, column: int) -> int:
            offset = np.zeros(2 * joints)
            offset[last] = across[column]
            offset[other] = up[row]
            return trials.outcome(offset)

        titles = labels[last], labels[other]
        return RecoveryMap(scales[last] * across, scales[other] * up, map_of(outcome_at), titles)

    return [chart(joints + last), *([chart(last - 1)] if last else [])]


def _furthest(machine: Machine) -> Array:
    """Return the offset of each joint past which the controller gives up."""
    return LOST * machine.state_units[: len(machine.turns)]
