"""A rig that is unlike the shipped ones: three joints, of which the last and the first are driven.

A slider on a spring is coupled by springs to a disc, and that to a second disc.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polestep.control import FeedbackSettings
from polestep.numerics import lqr
from polestep.rig import Rig
from polestep.settings import setting
from polestep.simulation import LoopSettings, Plant, SimSettings

MASS = np.array([1.3, 0.4, 0.7])
STIFFNESS = np.array([[9.0, -3.0, 0.0], [-3.0, 5.0, -2.0], [0.0, -2.0, 2.0]])


@dataclass(frozen=True, kw_only=True)
class Chain(Plant):
    joints = ("slider", "idler", "disc")
    motors = ("disc", "slider")
    sliding_joints = ("slider",)

    drag: float = setting(0.0, "Friction of the idler", low=0)

    @property
    def viscous_friction(self):
        return 0.0, self.drag, 0.0

    def equations(self, sin, cos):
        def accel(*values):
            q, v, u = values[:3], values[3:6], values[6:]
            rows = zip(STIFFNESS.tolist(), self.viscous_friction, v, u, MASS.tolist(), strict=True)
            return tuple(
                (effort - b * speed - sum(k * x for k, x in zip(row, q, strict=True))) / mass
                for row, b, speed, effort, mass in rows
            )

        return accel

    def kinetic_energy(self, state):
        return float(MASS @ np.square(state[3:]) / 2)

    def potential_energy(self, state):
        return float(state[:3] @ STIFFNESS @ state[:3] / 2)


def linear_model(drag=0.0):
    """Return A and B, written down apart from `equations`."""
    forces = np.hstack([-STIFFNESS, -np.diag([0, drag, 0])])
    A = np.vstack([np.eye(3, 6, k=3), forces / MASS[:, None]])
    return A, np.vstack([np.zeros((3, 2)), np.diag(1 / MASS)[:, [2, 0]]])


@dataclass(frozen=True, kw_only=True)
class Shared(LoopSettings):
    model: Chain = Chain()

    @property
    def effort_limits(self):
        return 2.0, 5.0


@dataclass(frozen=True, kw_only=True)
class ChainSim(Shared, SimSettings):
    initial_state: tuple[float, ...] = setting((0.4, -0.9, 1.1, 0.0, 0.3, 0.0), "Start")


@dataclass(frozen=True, kw_only=True)
class ChainControl(Shared, FeedbackSettings):
    sign: float = setting(1.0, "Scale of the gain", live=True)


class Regulator:
    def __init__(self, settings):
        design = lqr(*linear_model(), [20.0] * 6, np.eye(2), 1 / settings.rate)
        self.gain = settings.sign * design.gain
        self.times = []

    def control(self, state, t):
        self.times.append(t)
        return -self.gain @ state


RIG = Rig(
    name="chain",
    title="Chain $1$",
    nodes={"chain_sim": ChainSim, "chain_lqr": ChainControl},
    plant="chain_sim",
    controller="chain_lqr",
    make_controller=Regulator,
    urdf=Path(__file__).parents[1] / "data" / "rigs" / "three_joints.urdf",
)
