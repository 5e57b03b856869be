"""A two-link arm in a vertical plane, with a motor in each joint.

The state is (q1, q2, q̇1, q̇2): q1 is the upper link's angle above the horizontal and q2 the
forearm's angle from that link. A point is (x, z) from the shoulder, with z up. The effort is the
two motor torques. Absolute angles are θ1 = q1 and θ2 = q1 + q2.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from polestep.numerics.arrays import Array, Pair, State, Vector
from polestep.numerics.runge_kutta import Equations
from polestep.settings.fields import SettingError, WithDerived, setting
from polestep.simulation.friction import DryFriction, check_stiction
from polestep.simulation.plant import Function, Plant, dry_friction

_LEAST_INERTIA = 1e-24  # kg·m², of a link about its joint


@dataclass(frozen=True, kw_only=True)
class Arm(WithDerived, Plant):
    """The arm's free equations, in SI units. A link with no `lg` or `i` is a uniform rod."""

    joints = ("shoulder", "elbow")
    motors = joints

    m1: float = setting(1.0, "Mass of the upper link", "kg", above=0, low=1e-9, high=100)
    m2: float = setting(0.8, "Mass of the forearm", "kg", above=0, low=1e-9, high=100)
    l1: float = setting(0.5, "Length of the upper link", "m", above=0, low=1e-6, high=10)
    l2: float = setting(0.4, "Length of the forearm", "m", above=0, low=1e-6, high=10)
    lg1: float = setting(None, "Shoulder to the upper link's centre of mass", "m", low=0, high=10)
    lg2: float = setting(None, "Elbow to the forearm's centre of mass", "m", low=0, high=10)
    i1: float = setting(
        None, "Inertia of the upper link about its centre", "kg·m²", low=0, high=1e9
    )
    i2: float = setting(None, "Inertia of the forearm about its centre", "kg·m²", low=0, high=1e9)
    gravity: float = setting(9.81, "Acceleration of gravity", "m/s²", low=0, high=100)
    friction1: float = setting(0.0, "Viscous friction of the shoulder", "N·m·s", low=0, high=1e3)
    friction2: float = setting(0.0, "Viscous friction of the elbow", "N·m·s", low=0, high=1e3)
    coulomb1: float = setting(0.0, "Coulomb friction of the shoulder", "N·m", low=0, high=1e4)
    coulomb2: float = setting(0.0, "Coulomb friction of the elbow", "N·m", low=0, high=1e4)
    stiction1: float = setting(
        0.0, "Static friction of the shoulder; 0 is the same as coulomb1", "N·m", low=0, high=1e4
    )
    stiction2: float = setting(
        0.0, "Static friction of the elbow; 0 is the same as coulomb2", "N·m", low=0, high=1e4
    )
    payload: float = setting(0.0, "A point mass at the tip", "kg", low=0, high=100)

    def _derived_values(self) -> dict[str, float]:
        """A uniform rod has its centre at l / 2, and the inertia m l² / 12 about it."""
        return {
            "lg1": self.l1 / 2,
            "lg2": self.l2 / 2,
            "i1": self.m1 * self.l1 * self.l1 / 12,
            "i2": self.m2 * self.l2 * self.l2 / 12,
        }

    def _check(self) -> None:
        check_stiction("stiction1", self.stiction1, self.coulomb1)
        check_stiction("stiction2", self.stiction2, self.coulomb2)
        links = (1, self.m1, self.lg1, self.i1), (2, self.m2, self.lg2, self.i2)
        for link, mass, centre, inertia in links:
            if inertia + mass * centre**2 < _LEAST_INERTIA:
                raise SettingError(
                    f"i{link}", f"and lg{link} are both 0, or nearly; one must be above 0"
                )

    @cached_property
    def _constants(self) -> tuple[float, float, float, float, float]:
        """The inertias a, b, d and the gravity torques g1, g2, as the manual names them."""
        at_elbow = self.m2 + self.payload  # all that the upper link carries
        moment = self.m2 * self.lg2 + self.payload * self.l2  # of that, about the elbow
        return (
            self.i1 + self.m1 * self.lg1**2 + at_elbow * self.l1**2,
            moment * self.l1,
            self.i2 + self.m2 * self.lg2**2 + self.payload * self.l2**2,
            self.gravity * (self.m1 * self.lg1 + at_elbow * self.l1),
            self.gravity * moment,
        )

    @cached_property
    def _dry_friction(self) -> tuple[DryFriction, DryFriction]:
        a, b, d, _, _ = self._constants
        det = a * d - b * b  # of M with the arm straight, where it is least
        return (
            DryFriction.of_joint(self.coulomb1, self.stiction1, det / d),
            DryFriction.of_joint(self.coulomb2, self.stiction2, det / (a + d + 2 * b)),
        )

    @cached_property
    def _without_dry_friction(self) -> "Arm":
        return replace(self, coulomb1=0, coulomb2=0, stiction1=0, stiction2=0)

    @property
    def viscous_friction(self) -> Pair:
        """The coefficient of viscous friction in each joint."""
        return self.friction1, self.friction2

    @property
    def upright(self) -> State:
        """Both links point straight up."""
        return (math.pi / 2, 0.0, 0.0, 0.0)

    def equations(self, sin: Function, cos: Function) -> Equations:
        """Return the accelerations as a function. In absolute angles, and without friction:

        a θ̈1 + b cos q2 θ̈2 = τ1 − τ2 + b sin q2 θ̇2² − g1 cos θ1
        b cos q2 θ̈1 + d θ̈2 = τ2 − b sin q2 θ̇1² − g2 cos θ2
        """
        a, b, d, g1, g2 = self._constants
        product, (b1, b2) = a * d, self.viscous_friction
        has_friction, dry = bool(b1 or b2), dry_friction(self)

        def accel(q1: Any, q2: Any, v1: Any, v2: Any, u1: Any, u2: Any) -> tuple[Any, Any]:
            if has_friction:
                u1, u2 = u1 - b1 * v1, u2 - b2 * v2
            if dry:
                u1, u2 = u1 - dry[0].force(v1), u2 - dry[1].force(v2)
            # [[a, coupling], [coupling, d]] (θ̈1, θ̈2) = (r1, r2)
            h, coupling, w2 = b * sin(q2), b * cos(q2), v1 + v2
            r1 = u1 - u2 + h * w2 * w2 - g1 * cos(q1)
            r2 = u2 - h * v1 * v1 - g2 * cos(q1 + q2)
            det = product - coupling * coupling
            first = (d * r1 - coupling * r2) / det
            return first, (a * r2 - coupling * r1) / det - first

        return accel

    def accel_absolute(self, state: Vector, effort: Vector) -> Pair:
        """Return (θ̈1, θ̈2) for a state (θ1, θ2, θ̇1, θ̇2) and the same two motor torques."""
        theta1, theta2, w1, w2 = state
        first, second = self.accel((theta1, theta2 - theta1, w1, w2 - w1), effort)
        return first, first + second

    def kinetic_energy(self, state: Vector) -> float:
        """Return T in joules."""
        a, b, d, _, _ = self._constants
        w1, w2 = state[2], state[2] + state[3]
        return a * w1 * w1 / 2 + d * w2 * w2 / 2 + b * w1 * w2 * math.cos(state[1])

    def potential_energy(self, state: Vector) -> float:
        """Return U in joules, zero with the arm level."""
        *_, g1, g2 = self._constants
        return g1 * math.sin(state[0]) + g2 * math.sin(state[0] + state[1])

    def mass_matrix(self, q: Vector) -> Array:
        """Return M of M q̈ + C q̇ + G = τ."""
        a, b, d, _, _ = self._constants
        coupling = b * math.cos(q[1])
        return np.array([[a + d + 2 * coupling, d + coupling], [d + coupling, d]])

    def coriolis_matrix(self, q: Vector, q_dot: Vector) -> Array:
        """Return C, in the form that makes Ṁ − 2C skew-symmetric."""
        h = self._constants[1] * math.sin(q[1])
        return np.array([[-h * q_dot[1], -h * (q_dot[0] + q_dot[1])], [h * q_dot[0], 0.0]])

    def gravity_torque(self, q: Vector) -> Array:
        """Return G, the torques that hold the arm still."""
        *_, g1, g2 = self._constants
        elbow = g2 * math.cos(q[0] + q[1])
        return np.array([g1 * math.cos(q[0]) + elbow, elbow])

    def inverse_dynamics(self, q: Vector, q_dot: Vector, q_ddot: Vector) -> Array:
        """Return the torques that give these accelerations, friction included."""
        viscous = np.multiply(self.viscous_friction, q_dot)
        directions = np.where(np.equal(q_dot, 0), np.sign(q_ddot), np.sign(q_dot))
        coulomb = directions * (self.coulomb1, self.coulomb2)
        return np.asarray(motor_torques(self, q, q_dot, q_ddot) + viscous + coulomb)

    def tip(self, q: Vector) -> Pair:
        """Return the tip's (x, z)."""
        return (
            self.l1 * math.cos(q[0]) + self.l2 * math.cos(q[0] + q[1]),
            self.l1 * math.sin(q[0]) + self.l2 * math.sin(q[0] + q[1]),
        )


def motor_torques(arm: Arm, q: Vector, q_dot: Vector, q_ddot: Vector) -> Pair:
    """Return τ = M q̈ + C q̇ + G in plain floats, which a control loop needs for speed."""
    a, b, d, g1, g2 = arm._constants
    (v1, v2), (a1, a2) = q_dot, q_ddot
    h, coupling = b * math.sin(q[1]), b * math.cos(q[1])
    # The torque on each link, from the two equations in absolute angles.
    upper = a * a1 + coupling * (a1 + a2) - h * (v1 + v2) ** 2 + g1 * math.cos(q[0])
    fore = coupling * a1 + d * (a1 + a2) + h * v1**2 + g2 * math.cos(q[0] + q[1])
    return upper + fore, fore


def constants(arm: Arm) -> tuple[float, float, float, float, float]:
    """Return a, b, d, g1 and g2. The motion depends on the masses and lengths through these."""
    return arm._constants
