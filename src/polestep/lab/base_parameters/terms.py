"""A rig's equations as sums of terms, each a constant times a known function of the motion.

    Σ constant × shape(q, q̇) × (an acceleration, or 1) = Q        for each of the two rows

They are linear in the constants, so least squares finds those from samples of q, q̇, q̈ and Q.
Arrays here have a row for each coordinate and a column for each sample.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polestep.numerics.arrays import Array, Pair

INERTIA, GRAVITY, VELOCITY, INPUT = "inertia", "gravity", "velocity terms", "input"

Constants = Mapping[str, float]


class NamedNumber(NamedTuple):
    """A constant of someone's file."""

    name: str
    value: float


class Term(NamedTuple):
    """One term of the left side."""

    row: int
    part: str
    constant: str
    text: str
    shape: Callable[[Array, Array], Any]
    acceleration: int = 0  # the one that an inertia term multiplies

    def value(self, q: Array, v: Array, a: Array) -> Array:
        """Return the term with its constant at 1."""
        factor = a[self.acceleration] if self.part == INERTIA else np.ones_like(q[0])
        return np.asarray(self.shape(q, v) * factor)


@dataclass(frozen=True, kw_only=True)
class Form:
    """The equations in one choice of coordinates q. The joints' positions are `joints @ q`."""

    names: tuple[str, str]
    terms: tuple[Term, ...]
    joints: tuple[Pair, Pair] = ((1, 0), (0, 1))
    text: str = ""  # how it differs from our own coordinates
    belt_hint: str = ""  # for equations in which the second motor pushes against the base

    def mass_matrices(self, constants: Constants, q: Array) -> Array:
        """Return M for each sample, as (sample, 2, 2)."""
        matrices = np.zeros((q.shape[1], 2, 2))
        for term in self.terms:
            if term.part == INERTIA:
                matrices[:, term.row, term.acceleration] += constants[term.constant] * term.shape(
                    q, q
                )
        return matrices

    def forces(self, constants: Constants, q: Array, v: Array, a: Array) -> Array:
        """Return the left side, M q̈ + C q̇ + G."""
        total = np.zeros_like(q)
        for term in self.terms:
            total[term.row] += constants[term.constant] * term.value(q, v, a)
        return total

    def accelerations(self, constants: Constants, q: Array, v: Array, Q: Array) -> Array:
        """Solve the equations, with no friction."""
        rest = Q - self.forces(constants, q, v, np.zeros_like(q))
        return np.asarray(np.linalg.solve(self.mass_matrices(constants, q), rest.T[..., None]).T[0])

    def energy(self, constants: Constants, q: Array, v: Array) -> float:
        """Return T + U of one state, where U is the integral of G along the line from 0 to q."""
        nodes, weights = np.polynomial.legendre.leggauss(12 + int(np.abs(q).sum() % 200))
        line = np.outer(q, (nodes + 1) / 2)
        potential = q @ self.forces(constants, line, 0 * line, 0 * line) @ weights / 2
        return float(v @ self.mass_matrices(constants, q[:, None])[0] @ v / 2 + potential)


class Coordinates(NamedTuple):
    """Where an author's angles have their zero, and their sign: q = signs × theirs + offsets."""

    form: Form
    zero: str  # the pose at which the angles are 0, as `--zero` names it
    text: str
    signs: Pair = (1, 1)
    offsets: Pair = (0, 0)


@dataclass(frozen=True, kw_only=True)
class Family:
    """All the real machines of one kind."""

    joints: tuple[str, str]
    sliding: tuple[bool, bool] = (False, False)
    coordinates: tuple[Coordinates, ...]  # ours first
    drives: tuple[tuple[int, ...], ...]  # the joints that one effort, or two, may act on
    coupling: str  # the constant that stands in both rows
    # Returns the row, the part and the reason of all in some constants that no real machine has.
    impossible: Callable[[Constants], list[tuple[int, str, str]]]
    # Given g too, returns the mass to call 1 kg when no effort gives a scale.
    unit_mass: Callable[[Constants, float], float]
    # Given the numbers that the function uses too, returns each g that the constants may imply,
    # the likeliest first. It is [0] for a machine that lies flat, and [] if they leave g open.
    gravities: Callable[[Constants, Sequence[NamedNumber]], list[float]]
    weight: str  # the constant from which that g is found
    # Given g and the file's numbers too, returns sentences on the masses and the lengths.
    describe: Callable[[Constants, float, Sequence[float]], list[str]]
    has_forces: bool = True  # as its inputs, and not an acceleration
    stepper: "Family | None" = None  # the same machines, with an acceleration as the input


def is_among(value: float, numbers: Sequence[float]) -> bool:
    """Say whether a fitted value is one of the numbers in a file."""
    return any(math.isclose(value, number, rel_tol=1e-4) for number in numbers)
