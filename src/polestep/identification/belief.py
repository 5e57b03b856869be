"""Decide which fitted values the logs determine, from their covariance."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from polestep.numerics.arrays import Array

VAGUE = 0.1  # a standard deviation against its value, from which that is not determined
_SIGNIFICANT = 4.0  # standard deviations by which a vague friction must differ from the given one


class Belief(NamedTuple):
    """Values with their covariance, in the same order."""

    values: dict[str, float]
    covariance: Array

    @property
    def spreads(self) -> dict[str, float]:
        """The standard deviation of each."""
        deviations = np.sqrt(np.abs(np.diag(self.covariance))).tolist()
        return dict(zip(self.values, deviations, strict=True))

    def knowing(self, name: str, value: float) -> "Belief":
        """Return the belief in the others once one value is known, as in a Kalman filter."""
        k = list(self.values).index(name)
        gain = self.covariance[:, k] / self.covariance[k, k]
        shifted = np.array([*self.values.values()]) + gain * (value - self.values[name])
        covariance = self.covariance - np.outer(gain, self.covariance[k])
        values = dict(zip(self.values, shifted.tolist(), strict=True))
        del values[name]
        return Belief(values, np.delete(np.delete(covariance, k, axis=0), k, axis=1))


def undetermined(
    belief: Belief, given: Mapping[str, float], frictions: Collection[str]
) -> list[str]:
    """Return the values that are vague, except a friction that is surely not the given one.

    They are put back one at a time, since knowing one may determine others. A friction that may
    well be 0 goes first.
    """
    names: list[str] = []
    while True:
        ranks = []
        for name, spread in belief.spreads.items():
            share = spread / max(abs(belief.values[name]), 1e-12)
            is_surely_other = abs(belief.values[name] - given[name]) > _SIGNIFICANT * spread
            if share > VAGUE and not (name in frictions and is_surely_other):
                ranks.append((name in frictions and share > 1, share, name))
        if not ranks:
            return names
        names.append(max(ranks)[-1])
        belief = belief.knowing(names[-1], given[names[-1]])
