"""Lagrange's equations of a tree of bodies, M(q) q̈ + C(q, q̇) q̇ + G(q) = τ.

    T = Σ (m |v + ω × c|² + ωᵀ I ω + J q̇²) / 2        U = Σ m g (height of c)
    M = ∂²T/∂q̇²        G = ∂U/∂q        Cᵢⱼ = Σₖ (∂Mᵢⱼ/∂qₖ + ∂Mᵢₖ/∂qⱼ − ∂Mⱼₖ/∂qᵢ) q̇ₖ / 2

Each body's velocities v and ω, its centre c and its inertia I are in its own frame. J is the
inertia of its motor's rotor, as the joint feels it. With a symbol for each sine and cosine, all of
these are polynomials. SymPy's rings keep a polynomial in one expanded form, so terms cancel as they
arise, and nothing needs the slow `simplify`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from polestep.mechanism.bodies import BASE, JointedBody
from polestep.mechanism.polynomials import COSINE, PER_JOINT, SINE, VELOCITY

Polynomial = Any  # a dictionary from the generators' exponents to a coefficient

_ROUNDING = 2e-15  # of a polynomial's largest coefficient


class _Motion(NamedTuple):
    """A body's frame, with each vector in that frame."""

    spin: Any  # ω
    velocity: Any  # of the origin
    up: Any  # the world's z
    height: Polynomial  # of the origin


@dataclass(frozen=True)
class Dynamics:
    """The two energies, and all that follows from them."""

    joints: int
    T: Polynomial
    U: Polynomial

    @cached_property
    def M(self) -> list[list[Polynomial]]:
        """The mass matrix."""
        return [[self.T.diff(v).diff(w) for w in self._velocities] for v in self._velocities]

    @cached_property
    def G(self) -> list[Polynomial]:
        """The efforts that hold the joints against gravity."""
        return [self.slope(self.U, joint) for joint in range(self.joints)]

    @cached_property
    def C(self) -> list[list[Polynomial]]:
        """The Coriolis matrix, in the form that makes Ṁ − 2C skew-symmetric."""
        every, v = range(self.joints), self._velocities
        dM = [[[self.slope(entry, k) for k in every] for entry in row] for row in self.M]

        def entry(i: int, j: int) -> Polynomial:
            return _tidied(sum((dM[i][j][k] + dM[i][k][j] - dM[j][k][i]) * v[k] for k in every) / 2)

        return [[entry(i, j) for j in every] for i in every]

    @cached_property
    def velocity_terms(self) -> list[Polynomial]:
        """C q̇."""
        return [_tidied(np.dot(_vector(row), _vector(self._velocities))) for row in self.C]

    def slope(self, value: Polynomial, joint: int) -> Polynomial:
        """Return ∂value/∂q of one joint, by the chain rule."""
        q, _, s, c = value.ring.gens[PER_JOINT * joint :][:PER_JOINT]
        slope = value.diff(q) + value.diff(s) * c - value.diff(c) * s
        return _tidied(_without_squared_cosines(slope, self.joints))

    @property
    def _velocities(self) -> list[Polynomial]:
        return list(self.T.ring.gens[VELOCITY : PER_JOINT * self.joints : PER_JOINT])


def derive(bodies: Sequence[JointedBody], gravity: Any, parameters: Sequence[Any] = ()) -> Dynamics:
    """Return the dynamics. The bodies and `gravity` hold floats, or the symbols in `parameters`."""
    own = [sp.Dummy(f"{kind}{joint}") for joint in range(len(bodies)) for kind in "qvsc"]
    ring = sp.ring([*own, *parameters], sp.RR)[0]
    in_ring = np.vectorize(ring, otypes=[object])
    still = in_ring(np.zeros(3))
    motions = {BASE: _Motion(still, still, in_ring([0, 0, 1]), ring.zero)}
    T = U = ring.zero
    for index, body in enumerate(bodies):
        generators = ring.gens[PER_JOINT * index :][:PER_JOINT]
        motions[index] = motion = _moved(motions[body.parent], body, generators, in_ring)
        mass, centre, inertia = ring(body.mass), in_ring(body.centre), in_ring(body.inertia)
        velocity = motion.velocity + _cross(motion.spin, centre)
        twice = velocity.dot(velocity) * mass + motion.spin.dot(inertia.dot(motion.spin))
        twice += ring(body.armature) * generators[VELOCITY] ** 2
        T += _tidied(_without_squared_cosines(twice, len(bodies))) / 2
        U += _tidied((motion.height + motion.up.dot(centre)) * mass * ring(gravity))
    return Dynamics(len(bodies), T, U)


def _moved(
    parent: _Motion, body: JointedBody, generators: Sequence[Polynomial], in_ring: Any
) -> _Motion:
    """Return a body's motion from its parent's."""
    q, rate, sine, cosine = (_vector([generator]) for generator in generators)
    mounting, axis, offset = in_ring(body.rotation), in_ring(body.axis), in_ring(body.offset)

    def in_body(vector: Any) -> Any:
        turned = mounting.T.dot(vector)
        if not body.slides:  # Rodrigues' formula, for the angle −q
            along = axis * _vector([axis.dot(turned)])
            turned = along + (turned - along) * cosine - _cross(axis, turned) * sine
        return _vector([_tidied(part) for part in turned])

    if body.slides:
        offset = offset + mounting.dot(axis) * q
    spin, velocity = in_body(parent.spin), in_body(parent.velocity + _cross(parent.spin, offset))
    if body.slides:
        velocity = velocity + axis * rate
    else:
        spin = spin + axis * rate
    return _Motion(spin, velocity, in_body(parent.up), parent.height + parent.up.dot(offset))


def _vector(parts: Sequence[Polynomial]) -> Any:
    vector = np.empty(len(parts), object)
    for index, part in enumerate(parts):
        vector[index] = part
    return vector


def _cross(a: Any, b: Any) -> Any:
    return _vector([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def _without_squared_cosines(value: Polynomial, joints: int) -> Polynomial:
    """Put 1 − sin² for each cos². Then equal functions are equal polynomials."""
    ring = value.ring
    for joint in range(joints):
        place, sine = PER_JOINT * joint + COSINE, ring.gens[PER_JOINT * joint + SINE]
        kept, squared = ring.zero, ring.zero
        for powers, coefficient in value.items():
            if powers[place] < 2:
                kept[powers] = coefficient
            else:
                squared[(*powers[:place], powers[place] - 2, *powers[place + 1 :])] = coefficient
        value = kept + squared * (1 - sine**2)
    return value


def _tidied(value: Polynomial) -> Polynomial:
    """Drop what rounding has left of terms that cancel."""
    least = _ROUNDING * max(map(abs, map(float, value.values())), default=0.0)
    return value.new([(powers, c) for powers, c in value.items() if abs(float(c)) > least])
