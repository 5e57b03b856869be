"""Fit a machine's constants to someone's equations, and find the least that must be wrong.

The samples give equations for each row and each part: gravity, the velocity terms and the input.
Right equations satisfy all of them with one set of constants. For wrong ones, the fit becomes exact
once the faulty term has a constant of its own, or the faulty rows and parts are left out.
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
from polestep.lab.check.reading.sampled_function import POSES, Sampler, Samples
from polestep.numerics.arrays import Array
from polestep.numerics.derivatives import jacobian

TOLERANCE = 1e-5  # of the size of a row's terms; it passes float32 arithmetic
GAIN, STEADY = "gain", "steady"  # the constants of the efforts, and of those that never change
PARTS = (GRAVITY, VELOCITY, INPUT)
_LEFT_OUT = 1e-5  # the weight of such equations, which still settle what no others do

Cell = tuple[int, str]  # a row and a part


class Suspect(NamedTuple):
    """What is taken to be wrong: terms that get a constant of their own, or cells left out."""

    terms: tuple[int, ...] = ()
    cells: tuple[Cell, ...] = ()


class Fit(NamedTuple):
    """The constants for one reading of the function, with one suspect."""

    reading: "FunctionReading"
    suspect: Suspect
    constants: dict[str, float]  # scaled so that the first inertia is 1
    factor: float  # of the suspect terms, against what the other terms imply
    errors: dict[Cell, float]  # each relative to the size of its row's terms

    @property
    def error(self) -> float:
        """The largest error of the cells that count."""
        return max(error for cell, error in self.errors.items() if cell not in self.suspect.cells)


@dataclass(frozen=True, eq=False)
class FunctionReading:
    """One guess at what a function's numbers mean."""

    family: Family
    sampler: Sampler
    samples: Samples
    order: tuple[int, int]  # which of the layout's two coordinates is our first, and our second
    results: tuple[int, int]  # likewise of the two accelerations
    coordinates: Coordinates
    drives: tuple[int, ...]  # the joint of each effort
    has_steady_efforts: bool = False  # which are written into the function

    @cached_property
    def form(self) -> Form:
        """The equations that it is compared with."""
        form = self.coordinates.form
        return _linearised(form, self.coordinates.offsets) if self.samples.is_linear else form

    def positions(self, q: Array) -> Array:
        """Turn the function's positions into those of the form."""
        return np.asarray(self.rates(q) + np.reshape(self.coordinates.offsets, (2, 1)))

    def rates(self, v: Array) -> Array:
        """Turn its velocities into those of the form."""
        return np.asarray(v[list(self.order)] * np.reshape(self.coordinates.signs, (2, 1)))

    def accelerations(self, a: Array) -> Array:
        """Turn its results into those of the form."""
        return np.asarray(a[list(self.results)] * np.reshape(self.coordinates.signs, (2, 1)))

    def forces(self, u: Array) -> Array:
        """Return the generalised forces Q of its efforts."""
        return np.asarray(
            np.array(self.form.joints, dtype=float)[list(self.drives)].T @ self.efforts(u)
        )

    def efforts(self, u: Array) -> Array:
        """Turn its efforts into ours. Each has the sign of its own joint's coordinate."""
        return np.asarray(u * np.array(self.coordinates.signs)[list(self.drives)].reshape(-1, 1))

    @cached_property
    def columns(self) -> tuple[list[Term], Array]:
        """The terms, efforts included, and their values as (term, part, sample)."""
        samples, terms = self.samples, list(self.form.terms)
        q, v = self.positions(samples.q), self.rates(samples.v)
        at_rest = samples.at_rest - (samples.at_zero if samples.is_linear else 0)
        # Each pose has one effort alone, in turn.
        acts = np.arange(POSES) % max(len(self.drives), 1) == np.arange(len(self.drives))[:, None]
        by_effort = (samples.by_effort * acts[:, None]).sum(axis=0)
        added = [self.accelerations(a) for a in (at_rest, samples.by_velocity, by_effort)]
        values = [
            [
                term.value(q, v, a) if term.part in (INERTIA, part) else 0 * q[0]
                for part, a in zip(PARTS, added, strict=True)
            ]
            for term in terms
        ]
        for joint, row in zip(*np.nonzero(np.array(self.form.joints)), strict=True):
            share, nothing = self.form.joints[joint][row], np.zeros(POSES)
            name = f"the effort on the {self.family.joints[joint]}"
            if share < 0:
                name = f"the reaction to {name}"
            if joint in self.drives:
                effort = (self.efforts(samples.u) * acts)[self.drives.index(joint)]
                terms.append(Term(row, INPUT, GAIN, name, np.add))
                values.append([nothing, nothing, -share * effort])
            elif self.has_steady_efforts and (joint,) in self.family.drives:
                terms.append(Term(row, INPUT, f"{STEADY}{joint}", name, np.add))
                values.append([nothing - share, nothing, nothing])
        return terms, np.array(values)

    def fit(self, suspect: Suspect) -> Fit:
        """Solve Σ constant × term = 0 by least squares, with the coupling constant held at 1."""
        terms, values = self.columns
        names = ["suspect" if k in suspect.terms else term.constant for k, term in enumerate(terms)]
        unknowns = list(dict.fromkeys([self.family.coupling, *names]))
        table = np.zeros((len(unknowns), 2, len(PARTS), POSES))
        for name, term, value in zip(names, terms, values, strict=True):
            table[unknowns.index(name), term.row] += value
        weights = np.ones((2, len(PARTS), 1))
        for row, part in suspect.cells:
            weights[row, PARTS.index(part)] = _LEFT_OUT
        known, *others = (table * weights).reshape(len(unknowns), -1)
        sizes = np.linalg.norm(others, axis=1).clip(min=1e-300)
        solved = np.linalg.lstsq(np.transpose(others) / sizes, -known, rcond=1e-13)[0] / sizes
        solution = np.append(1.0, solved)

        scaled = solution[:, None, None, None] * table
        size = np.linalg.norm(np.abs(scaled).sum(axis=0), axis=-1)
        floor = 0.1 * size.max(axis=1, keepdims=True) + 1e-300  # differences carry its rounding
        errors = np.linalg.norm(scaled.sum(axis=0), axis=-1) / np.maximum(size, floor)
        found = dict(zip(unknowns, solution.tolist(), strict=True))
        own = found.pop("suspect", 0.0)
        implied = found.setdefault(terms[suspect.terms[0]].constant, own) if suspect.terms else 0.0
        first = found[terms[0].constant] or 1.0
        return Fit(
            self,
            suspect,
            {name: value / first for name, value in found.items()},
            own / implied if implied else 0.0,
            {(row, part): errors[row, k] for row in (0, 1) for k, part in enumerate(PARTS)},
        )


def readings(family: Family, sampler: Sampler, zero: str) -> Iterator[FunctionReading]:
    """Yield every reading, the usual ones first. `zero` limits the conventions, if it is given."""
    samples, orders = sampler.samples, ((0, 1), (1, 0))
    pairs = [(order, order) for order in orders]
    if not sampler.signature.returns_rate:
        pairs += [(order, order[::-1]) for order in orders]
    drives = [joints for joints in (*family.drives, ()) if len(joints) == len(sampler.efforts)]
    for (order, results), coordinates, joints in itertools.product(
        pairs, family.coordinates, drives
    ):
        if zero in ("", coordinates.zero):
            yield FunctionReading(family, sampler, samples, order, results, coordinates, joints)


def impossible_parts(fit: Fit) -> list[tuple[int, str, str]]:
    """Return the row, the part and the reason of all in a fit that no real machine has."""
    found = fit.reading.family.impossible(fit.constants)
    if fit.constants.get(GAIN, 1.0) <= 0:
        reason = "The effort acts backwards: a positive one drives its joint the negative way."
        found.append((fit.reading.drives[0], INPUT, reason))
    return found


def best_whole_fit(candidates: Sequence[FunctionReading]) -> Fit:
    """Return the fit with nothing left out that is nearest to a real machine."""
    steady = [replace(each, has_steady_efforts=True) for each in candidates if not each.drives]
    exact = [fit for fit in (each.fit(Suspect()) for each in steady) if fit.error < TOLERANCE]
    return min([*(each.fit(Suspect()) for each in candidates), *exact], key=_rank)


def least_faults(candidates: Sequence[FunctionReading]) -> list[Fit]:
    """Return the exact fits with the simplest kind of suspect, all for the likeliest reading."""
    for kind in range(len(_suspects(candidates[0]))):
        fits = (each.fit(suspect) for each in candidates for suspect in _suspects(each)[kind])
        exact = [fit for fit in fits if fit.error < TOLERANCE]
        if exact:
            best = min(exact, key=_rank)
            return sorted((fit for fit in exact if fit.reading is best.reading), key=_rank)
    return []


def _rank(fit: Fit) -> tuple[float, ...]:
    """Of fits that rank alike, the first wins, and that has the more usual reading."""
    left_out = sum(fit.errors[cell] for cell in fit.suspect.cells)
    error = 0.0 if fit.error < TOLERANCE else float(f"{fit.error:.2g}")
    return error, len(impossible_parts(fit)), round(left_out, 2)


def _suspects(reading: FunctionReading) -> list[list[Suspect]]:
    """Return the suspects by kind, from one term to two parts."""
    terms, rows = reading.columns[0], (0, 1)
    off_diagonal = [k for k, t in enumerate(terms) if t.part == INERTIA and t.acceleration != t.row]
    mirrored = [
        pair
        for pair in itertools.combinations(off_diagonal, 2)
        if terms[pair[0]].constant == terms[pair[1]].constant
    ]
    parts = PARTS if reading.drives else PARTS[:2]
    return [
        [Suspect(terms=(k,)) for k in range(len(terms))],
        [Suspect(terms=pair) for pair in mirrored],
        [Suspect(cells=((row, part),)) for part in parts for row in rows],
        [Suspect(cells=tuple((row, part) for row in rows)) for part in parts],
        [Suspect(cells=tuple((row, part) for part in PARTS)) for row in rows],
        [
            Suspect(cells=tuple(itertools.product(rows, pair)))
            for pair in itertools.combinations(parts, 2)
            if len(parts) > 2
        ],
    ]


def _linearised(form: Form, zero: Sequence[float]) -> Form:
    """Keep each inertia as it is at the zero, and gravity's slope there."""
    centre = np.array(zero, dtype=float)

    def linear(term: Term) -> Term:
        if term.part == INERTIA:
            constant = term.shape(centre, centre)
            return term._replace(shape=lambda q, v: constant)
        slopes = jacobian(lambda q: [term.shape(q, 0 * q)], centre)[0].round(9)
        return term._replace(shape=lambda q, v: slopes @ (q - centre[:, None]))

    return replace(form, terms=tuple(map(linear, form.terms)))
