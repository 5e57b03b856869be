"""Run a user's file, and turn whatever goes wrong in it into a short message with their line."""

import inspect
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from polestep.equations.spec import CheckSpec
from polestep.equations.trials import CannotRun
from polestep.errors import suggest
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant
from polestep.usercode.failures import place_of, problem_of, return_line, with_line
from polestep.usercode.loading import run_file

SIGNATURE = "accel(state, effort, model)"
LARGEST = 1e100  # beyond this, comparing answers would overflow


def located(path: Path, line: int | None, problem: str) -> CannotRun:
    """Return the error for a problem in a file, quoting the line if there is one."""
    return CannotRun(with_line(path, line, problem))


class UserFunction:
    """The `accel` of a file. Each call gets its own arrays, and gives two finite numbers.

    `path` is absolute, since the file may change the working directory.
    """

    def __init__(self, spec: CheckSpec, path: Path) -> None:
        self._spec, self._path = spec, path
        try:
            module = run_file(path)
        except BaseException as error:
            raise self._failure(error) from None
        function = getattr(module, "accel", None)
        if not callable(function):
            start = f"polestep check {spec.name} NEW.py --template"
            raise located(
                path, None, f"there is no function {SIGNATURE}. For a start, run: {start}"
            )
        self._function: Callable[..., Any] = function
        try:
            inspect.signature(function).bind(None, None, None)
        except TypeError:
            line = getattr(getattr(function, "__code__", None), "co_firstlineno", None)
            raise located(path, line, f"the function must be {SIGNATURE}") from None
        except ValueError:
            pass  # compiled, with no signature to read

    def __call__(self, state: Vector, effort: Vector, model: Plant) -> Array:
        def call() -> Any:
            pushed = np.array(effort, dtype=float) if len(effort) == 2 else float(effort[0])
            return self._function(np.array(state, dtype=float), pushed, model)

        try:
            result = call()
        except BaseException as error:
            failure = self._failure(error, model)
        else:
            try:
                return _two_numbers(result)
            except ValueError as problem:
                failure = located(
                    self._path, return_line(call, self._path)[1], f"accel returned {problem}"
                )
        raise CannotRun(f"{failure}\nwith {'; '.join(self._spec.arguments(state, effort, model))}")

    def _failure(self, error: BaseException, model: Plant | None = None) -> CannotRun:
        problem = problem_of(error)
        if isinstance(error, AttributeError) and error.name and model and error.obj is model:
            problem = f"the model has no {error.name}; {suggest(error.name, self._spec.fields)}"
        return located(*place_of(error, self._path), problem)


def _two_numbers(result: Any) -> Array:
    """Take a pair in any container or nesting. Otherwise raise ValueError with what it is."""
    try:
        items = result if isinstance(result, list | tuple) else [result]
        values = np.concatenate([np.ravel(item) for item in items])
        if values.dtype.kind not in "fiucO" or any(value is None for value in values):
            raise TypeError
        numbers = values.astype(complex)
    except Exception:
        raise ValueError(f"{reprlib.repr(result)}, but must return two numbers") from None
    if len(numbers) != 2:
        count = "1 number" if len(numbers) == 1 else f"{len(numbers)} numbers"
        raise ValueError(f"{count}, but must return the two accelerations alone")
    if not np.abs(numbers).max() < LARGEST:
        kind = "NaN" if np.isnan(numbers.real).any() else "an infinite value"
        raise ValueError(f"{kind}. Look for a division by zero, or the root of a negative number")
    if np.abs(numbers.imag).max() > 1e-9 * (1 + np.abs(numbers.real).max()):
        raise ValueError("a complex number. Look for a root or a power of a negative number")
    return np.array(numbers.real)
