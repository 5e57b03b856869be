"""Each guess at what a function's numbers mean: which coordinate is which, and its zero and sign.

Arrays have a row for each coordinate or effort, and a column for each pose.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polestep.lab.base_parameters.terms import (
    GRAVITY,
    INERTIA,
    INPUT,
    VELOCITY,
    Coordinates,
    Family,
    Form,
    Term,
)
from polestep.lab.check.reading.sampled_function import POSES, SampledFunction
from polestep.numerics.arrays import Array
from polestep.numerics.derivatives import jacobian

PARTS = (GRAVITY, VELOCITY, INPUT)
GAIN = "gain"  # the name of the constant that multiplies the efforts


def steady_effort(joint: int) -> str:
    """Return the name of the constant for an effort that is written into the function."""
    return f"steady{joint}"


class SampledTerms(NamedTuple):
    """The terms of both rows, with the efforts moved to the left side, and their sampled values."""

    terms: list[Term]
    values: Array  # (terms, PARTS, poses), each with its constant at 1


@dataclass(frozen=True, eq=False)
class FunctionReading:
    """One guess at what a function's numbers mean."""

    family: Family
    sampled: SampledFunction
    order: tuple[int, int]  # which of its two coordinates is our first, and which our second
    results: tuple[int, int]  # the same for the two accelerations that it returns
    coordinates: Coordinates
    drives: tuple[int, ...]  # the joint on which each effort acts
    has_steady_efforts: bool = False  # whether constant efforts may be written into it

    @cached_property
    def form(self) -> Form:
        """The equations that the function is compared with."""
        if self.sampled.is_linear:
            return _linearised(self.coordinates.form, self.coordinates.offsets)
        return self.coordinates.form

    @cached_property
    def signs(self) -> Array:
        """The sign of each of its coordinates against the form's, as (2, 1)."""
        return np.array(self.coordinates.signs, dtype=float)[:, None]

    def positions(self, q: Array) -> Array:
        """Turn the function's positions into those of the form."""
        return np.asarray(self.rates(q) + np.array(self.coordinates.offsets)[:, None])

    def rates(self, v: Array) -> Array:
        """Turn its velocities into those of the form."""
        return np.asarray(v.take(self.order, axis=0) * self.signs)

    def accelerations(self, a: Array) -> Array:
        """Turn its results into the accelerations of the form."""
        return np.asarray(a.take(self.results, axis=0) * self.signs)

    def efforts(self, u: Array) -> Array:
        """Turn its efforts into ours. Each has the sign of its own joint's coordinate."""
        return u * self.signs[list(self.drives)]

    def forces(self, u: Array) -> Array:
        """Return the generalised forces Q of its efforts."""
        directions = np.array(self.form.joints, dtype=float)[list(self.drives)]
        return np.asarray(directions.T @ self.efforts(u))

    @cached_property
    def sampled_terms(self) -> SampledTerms:
        """Each term's value in the samples of each part."""
        samples = self.sampled.samples
        at_rest = samples.at_rest
        if self.sampled.is_linear:
            at_rest = at_rest - self.sampled.at_zero
        # In the part INPUT, each pose has only one of the efforts, in turn.
        count = len(self.drives)
        acts = np.arange(POSES) % max(count, 1) == np.arange(count)[:, None]
        by_effort = (samples.by_effort * acts[:, None]).sum(axis=0)

        q = self.positions(samples.q)
        v = self.rates(samples.v)
        added = np.array([self.accelerations(a) for a in (at_rest, samples.by_velocity, by_effort)])
        terms = list(self.form.terms)
        values = []
        for term in terms:
            if term.part == INERTIA:  # it multiplies the acceleration that each part adds
                values.append(term.shape(q, v) * added[:, term.acceleration])
            else:
                values.append(_in_one_part(term.part, term.shape(q, v)))

        for term, value in self._effort_terms(self.efforts(samples.u) * acts):
            terms.append(term)
            values.append(value)
        return SampledTerms(terms, np.array(values))

    def _effort_terms(self, efforts: Array) -> Iterator[tuple[Term, Array]]:
        """Yield a term for each row on which an effort acts, with its values."""
        for joint, shares in enumerate(self.form.joints):
            may_have_a_motor = (joint,) in self.family.drives
            for row, share in enumerate(shares):
                if not share:
                    continue
                text = f"the effort on the {self.family.joints[joint]}"
                if share < 0:
                    text = f"the reaction to {text}"
                if joint in self.drives:
                    value = _in_one_part(INPUT, -share * efforts[self.drives.index(joint)])
                    yield Term(row, INPUT, GAIN, text), value
                elif self.has_steady_efforts and may_have_a_motor:
                    value = _in_one_part(GRAVITY, -share)  # since it acts at rest
                    yield Term(row, INPUT, steady_effort(joint), text), value


def readings(family: Family, sampled: SampledFunction, zero: str) -> Iterator[FunctionReading]:
    """Yield every reading, the usual ones first. If `zero` is given, only those with that zero."""
    orders = ((0, 1), (1, 0))
    orders_and_results = [(order, order) for order in orders]
    if not sampled.signature.returns_rate:  # so the two results may be in any order
        orders_and_results += [(order, order[::-1]) for order in orders]
    all_drives = [each for each in (*family.drives, ()) if len(each) == len(sampled.efforts)]
    all_coordinates = [each for each in family.coordinates if not zero or each.zero == zero]
    for (order, results), coordinates, drives in itertools.product(
        orders_and_results, all_coordinates, all_drives
    ):
        yield FunctionReading(family, sampled, order, results, coordinates, drives)


def _in_one_part(part: str, value: float | Array) -> Array:
    """Return the values of a term that acts in one part alone, as (PARTS, poses)."""
    values = np.zeros((len(PARTS), POSES))
    values[PARTS.index(part)] = value
    return values


def _linearised(form: Form, zero: Sequence[float]) -> Form:
    """Keep each inertia as it is at the pose `zero`, and each other term's slope there."""
    centre = np.array(zero, dtype=float)

    def linear(term: Term) -> Term:
        if term.part == INERTIA:
            constant = term.shape(centre, centre)
            return term._replace(shape=lambda q, v: constant)
        slopes = jacobian(lambda q: [float(term.shape(q, 0 * q))], centre)[0].round(9)
        return term._replace(shape=lambda q, v: slopes @ (q - centre[:, None]))

    return replace(form, terms=tuple(linear(term) for term in form.terms))
