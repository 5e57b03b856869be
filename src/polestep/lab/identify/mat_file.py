"""Read some columns of a MATLAB or Octave file."""

import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat

from polestep.lab.identify.columns import Column, places_of
from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError, one_line

_MOST_NUMBERS = 40_000_000
_MOST_COLUMNS = 200  # of a matrix that may be a log
_SAVE_AGAIN = "Save the log as vectors or as a matrix, with save('log.mat', '-v7')."


def read_columns(path: Path, columns: Sequence[Column]) -> tuple[Array, list[float | None]]:
    """Return a table (rows × columns) and each column's factor to SI, or raise UserError.

    A factor that is not known is None. A vector goes by its own name, a struct's field is named
    like `log.time`, and a matrix's columns are `data.1`, `data.2` and so on.
    """
    vectors: dict[str, Array] = {}
    for name, value in _load(path).items():
        if not name.startswith("__"):
            vectors.update(_vectors(name, value))
    if not vectors:
        raise UserError(f"{path} holds no vectors of numbers. {_SAVE_AGAIN}")
    names = list(vectors)
    headings = [_heading(name, columns) for name in names]
    places = places_of(columns, headings, str(path))
    chosen = [vectors[names[place]] for place in places]
    if len({len(vector) for vector in chosen}) > 1:
        lengths = ", ".join(f"{names[place]} has {len(vectors[names[place]])}" for place in places)
        raise UserError(f"{path}: each vector needs a value for each time, but {lengths}.")
    scales = []
    for column, place in zip(columns, places, strict=True):
        _, unit = column.split(headings[place])
        scales.append(column.scale_for(unit, str(path)))
    return np.column_stack(chosen).astype(float, copy=False), scales


def _load(path: Path) -> dict[str, object]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about objects, such as tables, which are left out
            numbers = sum(math.prod(shape) for _, shape, _ in whosmat(str(path)))
            if numbers <= _MOST_NUMBERS:
                return dict(loadmat(str(path), simplify_cells=True))
    except NotImplementedError:
        raise UserError(f"{path} is in MATLAB's format 7.3. {_SAVE_AGAIN}") from None
    except Exception as problem:  # SciPy raises errors of many kinds for a damaged file
        reason = one_line(str(problem))[:100]
        raise UserError(f"{path} cannot be read as a MAT file ({reason}). {_SAVE_AGAIN}") from None
    raise UserError(f"{path}: over the limit of {_MOST_NUMBERS:,} numbers. Save the log alone.")


def _vectors(name: str, value: object) -> Iterator[tuple[str, Array]]:
    """Yield each vector of numbers in a variable, with its name."""
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _vectors(f"{name}.{field}", inner)
    elif isinstance(value, list):
        for number, inner in enumerate(value[:_MOST_COLUMNS], start=1):
            yield from _vectors(f"{name}.{number}", inner)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
        if value.ndim == 1:
            yield name, value
        elif value.ndim == 2 and min(value.shape) <= _MOST_COLUMNS:
            # Time runs along the longer side, since Simulink saves a row for each signal.
            rows, columns = value.shape
            signals = value.T if rows > columns else value
            yield from _vectors(name, list(signals))


def _heading(name: str, columns: Sequence[Column]) -> str:
    """Return a vector's name, or `time` for `log.time` if that is one of our columns."""
    if any(column.theirs == name for column in columns):
        return name
    field = name.rpartition(".")[2]
    if any(column.places_in([field]) for column in columns):
        return field
    return name
