"""Fit a machine's constants to someone's equations, and find the least that must be wrong.

The samples give equations for each row and each part: gravity, the velocity terms and the input.
Right equations satisfy all of them with one set of constants. For wrong ones, the fit becomes exact
once the faulty term has a constant of its own, or the faulty rows and parts are left out.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polestep.lab.base_parameters.terms import INERTIA, INPUT, Impossibility, Term
from polestep.lab.check.judging.own_constants.readings import GAIN, PARTS, FunctionReading
from polestep.lab.check.reading.sampled_function import POSES
from polestep.numerics.arrays import Array

TOLERANCE = 1e-5  # of the size of a row's terms; it passes float32 arithmetic
_FAR_FROM_FITTING = 1000 * TOLERANCE
_ROWS = (0, 1)
_SUSPECT = "suspect"  # the name of the constant that the suspect terms get
_LEFT_OUT = 1e-5  # the weight of equations that are left out; they still settle what no others do
_BEST_RANK = (0.0, 0, 0.0)

Cell = tuple[int, str]  # a row and a part


class Suspect(NamedTuple):
    """What is taken to be wrong: terms that get a constant of their own, or cells left out."""

    terms: tuple[int, ...] = ()  # as indices into the reading's terms
    cells: tuple[Cell, ...] = ()


class Fit(NamedTuple):
    """The constants for one reading of the function, with one suspect."""

    reading: FunctionReading
    suspect: Suspect
    constants: dict[str, float]  # scaled so that the first inertia is 1
    factor: float  # how many times larger the suspect terms are than the other terms imply
    errors: dict[Cell, float]  # each relative to the size of its row's terms

    @property
    def error(self) -> float:
        """The largest error of the cells that are not left out."""
        return max(error for cell, error in self.errors.items() if cell not in self.suspect.cells)

    @property
    def suspect_terms(self) -> list[Term]:
        """The terms that have a constant of their own."""
        return [self.reading.sampled_terms.terms[index] for index in self.suspect.terms]

    @property
    def suspect_parts(self) -> set[str]:
        """The parts of the cells that are left out."""
        return {part for _, part in self.suspect.cells}


def fit_constants(reading: FunctionReading, suspect: Suspect) -> Fit:
    """Solve Σ constant × term = 0 by least squares, with the coupling constant held at 1."""
    terms, values = reading.sampled_terms
    names = [term.constant for term in terms]
    for index in suspect.terms:
        names[index] = _SUSPECT
    unknowns = list(dict.fromkeys([reading.family.coupling, *names]))
    table = np.zeros((len(unknowns), len(_ROWS), len(PARTS), POSES))
    for name, term, value in zip(names, terms, values, strict=True):
        table[unknowns.index(name), term.row] += value

    solution = _solve(table, suspect.cells)
    errors = _relative_errors(solution[:, None, None, None] * table)

    constants = dict(zip(unknowns, solution.tolist(), strict=True))
    factor = 0.0
    if suspect.terms:
        own = constants.pop(_SUSPECT)
        implied = constants.setdefault(terms[suspect.terms[0]].constant, own)
        if implied:
            factor = own / implied
    first_inertia = constants[terms[0].constant] or 1.0
    scaled = {name: value / first_inertia for name, value in constants.items()}
    return Fit(reading, suspect, scaled, factor, errors)


def impossibilities(fit: Fit) -> list[Impossibility]:
    """Return everything in a fit that no real machine has."""
    found = fit.reading.family.impossible(fit.constants)
    if fit.constants.get(GAIN, 1.0) <= 0:
        reason = "The effort acts backwards: a positive one drives its joint the negative way."
        found.append(Impossibility(fit.reading.drives[0], INPUT, reason))
    return found


def best_whole_fit(readings: Sequence[FunctionReading]) -> Fit:
    """Return the fit with no suspect that is nearest to a real machine."""
    fits = []
    for reading in readings:
        fit = fit_constants(reading, Suspect())
        if _rank(fit) == _BEST_RANK:
            return fit
        fits.append(fit)
    for reading in readings:
        if not reading.drives:  # so it may have constant efforts written into it
            fits += _exact_fits(replace(reading, has_steady_efforts=True), [Suspect()])
    return min(fits, key=_rank)


def least_faults(readings: Sequence[FunctionReading]) -> list[Fit]:
    """Return the exact fits with the simplest kind of suspect, all for the likeliest reading."""
    hopeless_rows = {reading: _rows_that_cannot_fit(reading) for reading in readings}
    for suspects_of in _KINDS_OF_SUSPECT:
        of_each_reading = []
        for reading in readings:
            # To save time, try only the suspects that touch each row which cannot fit as it is.
            suspects = [
                suspect
                for suspect in suspects_of(reading)
                if hopeless_rows[reading] <= _rows_of(suspect, reading)
            ]
            fits = sorted(_exact_fits(reading, suspects), key=_rank)
            if fits and _rank(fits[0]) == _BEST_RANK:
                return fits
            if fits:
                of_each_reading.append(fits)
        if of_each_reading:
            return min(of_each_reading, key=lambda fits: _rank(fits[0]))
    return []


def _rows_that_cannot_fit(reading: FunctionReading) -> set[int]:
    """Return each row that is far from fitting, even when the other row is left out."""
    rows = set()
    for row in _ROWS:
        other_row = 1 - row
        if fit_constants(reading, _cells([other_row], PARTS)).error > _FAR_FROM_FITTING:
            rows.add(row)
    return rows


def _rows_of(suspect: Suspect, reading: FunctionReading) -> set[int]:
    terms = reading.sampled_terms.terms
    return {terms[index].row for index in suspect.terms} | {row for row, _ in suspect.cells}


def _solve(table: Array, left_out: Sequence[Cell]) -> Array:
    """Return the constants that bring the sum of the table's terms nearest to 0. The first is 1."""
    if left_out:
        table = table.copy()
        for row, part in left_out:
            table[:, row, PARTS.index(part)] *= _LEFT_OUT
    columns = table.reshape(len(table), -1)
    known = columns[0]
    others = columns[1:]
    sizes = np.maximum(np.sqrt((others * others).sum(axis=1)), 1e-300)
    solution = np.ones(len(table))
    solution[1:] = np.linalg.lstsq(others.T / sizes, -known, rcond=1e-13)[0] / sizes
    return solution


def _relative_errors(terms: Array) -> dict[Cell, float]:
    """Return each cell's error against the size of its terms, given (terms, rows, PARTS, poses)."""
    sizes = np.sqrt((np.abs(terms).sum(axis=0) ** 2).sum(axis=-1))
    # A part is a difference of two answers, so it carries the rounding of its row's largest part.
    least_sizes = 0.1 * sizes.max(axis=1, keepdims=True) + 1e-300
    errors = np.sqrt((terms.sum(axis=0) ** 2).sum(axis=-1)) / np.maximum(sizes, least_sizes)
    return dict(zip(itertools.product(_ROWS, PARTS), errors.ravel().tolist(), strict=True))


def _exact_fits(reading: FunctionReading, suspects: Iterable[Suspect]) -> list[Fit]:
    fits = [fit_constants(reading, suspect) for suspect in suspects]
    return [fit for fit in fits if fit.error < TOLERANCE]


def _rank(fit: Fit) -> tuple[float, int, float]:
    """Lower is likelier. Of equal fits the first wins, and that has the more usual reading."""
    error = 0.0 if fit.error < TOLERANCE else float(f"{fit.error:.2g}")
    left_out_error = sum(fit.errors[cell] for cell in fit.suspect.cells)
    return error, len(impossibilities(fit)), round(left_out_error, 2)


def _parts_of(reading: FunctionReading) -> tuple[str, ...]:
    return PARTS if reading.drives else PARTS[:2]


def _cells(rows: Sequence[int], parts: Sequence[str]) -> Suspect:
    return Suspect(cells=tuple(itertools.product(rows, parts)))


def _one_term(reading: FunctionReading) -> list[Suspect]:
    return [Suspect(terms=(index,)) for index in range(len(reading.sampled_terms.terms))]


def _a_term_of_m_and_its_mirror(reading: FunctionReading) -> list[Suspect]:
    terms = reading.sampled_terms.terms
    off_diagonal = []
    for index, term in enumerate(terms):
        if term.part == INERTIA and term.acceleration != term.row:
            off_diagonal.append(index)
    pairs = itertools.combinations(off_diagonal, 2)
    return [Suspect(terms=(i, j)) for i, j in pairs if terms[i].constant == terms[j].constant]


def _one_part_of_one_row(reading: FunctionReading) -> list[Suspect]:
    return [_cells([row], [part]) for part, row in itertools.product(_parts_of(reading), _ROWS)]


def _one_part(reading: FunctionReading) -> list[Suspect]:
    return [_cells(_ROWS, [part]) for part in _parts_of(reading)]


def _one_row(reading: FunctionReading) -> list[Suspect]:
    return [_cells([row], PARTS) for row in _ROWS]


def _two_parts(reading: FunctionReading) -> list[Suspect]:
    if not reading.drives:  # so nothing would be left to fit
        return []
    return [_cells(_ROWS, pair) for pair in itertools.combinations(PARTS, 2)]


_KINDS_OF_SUSPECT = (  # from the simplest on
    _one_term,
    _a_term_of_m_and_its_mirror,
    _one_part_of_one_row,
    _one_part,
    _one_row,
    _two_parts,
)
