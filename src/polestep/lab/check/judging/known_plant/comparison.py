"""Compare the samples of someone's equations with those of the right ones, part by part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polestep.lab.check.judging.known_plant.tolerances import AnswerTolerance
from polestep.lab.check.judging.sampling import Samples, times_masses
from polestep.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two sets of samples at the same states, and the tolerance to judge them by."""

    theirs: Samples
    right: Samples
    tolerance: AnswerTolerance

    @cached_property
    def scales(self) -> dict[str, Array]:
        """The size against which each part's errors are measured."""
        return self.tolerance.scales(self.right)

    @cached_property
    def errors(self) -> dict[str, Array]:
        """Each part's largest relative error in each joint's acceleration, as (joints,)."""
        errors = {}
        for part, scale in self.scales.items():
            errors[part] = (np.abs(self.difference(part)) / scale).max(axis=1)
        return errors

    @cached_property
    def faulty_parts(self) -> list[str]:
        """The parts whose errors are beyond the tolerance."""
        share = self.tolerance.share
        return [part for part, errors in self.errors.items() if errors.max() > share]

    @property
    def distance(self) -> float:
        """How unlike the two are. It is 0 if they are the same."""
        return self.tolerance.distance(self.theirs, self.right)

    def difference(self, part: str) -> Array:
        """Return their accelerations less the right ones in one part, as (joints, poses)."""
        return self.theirs.parts[part] - self.right.parts[part]

    def wrong_joints(self, parts: Sequence[str]) -> list[int]:
        """Return the joints whose acceleration is wrong in any of these parts."""
        is_wrong = np.zeros(len(self.right.q), dtype=bool)
        for part in parts:
            is_wrong |= self.errors[part] > self.tolerance.share
        return list(np.flatnonzero(is_wrong).tolist())

    def changes_the_energy(self, parts: Sequence[str], masses: Array) -> bool:
        """Return whether the errors in these parts add to the plant's energy, or take from it.

        An error e in the accelerations adds q̇ᵀ M e to the rate of the energy, so no integrator is
        needed. `masses` is M at each pose, as (poses, joints, joints).
        """
        momenta = times_masses(masses, self.right.v)
        error = self.theirs.total(parts) - self.right.total(parts)
        power = (momenta * error).sum(axis=0)
        scale = np.max([self.scales[part] for part in parts], axis=0)
        allowed = self.tolerance.share * (np.abs(momenta) * scale).sum(axis=0)
        return bool((np.abs(power) > allowed).any())
