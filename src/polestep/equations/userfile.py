"""Run a user's file, and turn whatever goes wrong in it into a short message with their line."""

import inspect
import reprlib
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from polestep.equations.spec import CheckSpec
from polestep.equations.trials import CannotRun
from polestep.errors import suggest
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant

SIGNATURE = "accel(state, effort, model)"
LARGEST = 1e100  # beyond this, comparing answers would overflow


def located(path: Path, line: int | None, problem: str) -> CannotRun:
    """Return the error for a problem in a file, quoting the line if there is one."""
    if not line:
        return CannotRun(f"{path.name}: {problem}")
    try:
        text = path.read_bytes().splitlines()[line - 1].decode("utf-8-sig", "replace")
    except (OSError, IndexError):
        text = ""
    return CannotRun(f"{path.name}, line {line}: {problem}\n    {_short(text.strip())}".rstrip())


class UserFunction:
    """The `accel` of a file. Each call gets its own arrays, and gives two finite numbers.

    `path` is absolute, since the file may change the working directory.
    """

    def __init__(self, spec: CheckSpec, path: Path) -> None:
        self._spec, self._path = spec, path
        # Not named __main__, so that such a block stays idle. Dataclasses look the module up.
        module = sys.modules["checked_file"] = types.ModuleType("checked_file")
        module.__file__ = str(path)
        try:
            code = compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True)
            exec(code, vars(module))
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
                failure = located(self._path, self._return_line(call), f"accel returned {problem}")
        raise CannotRun(f"{failure}\nwith {'; '.join(self._spec.arguments(state, effort, model))}")

    def _failure(self, error: BaseException, model: Plant | None = None) -> CannotRun:
        places = [
            (frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)
        ]
        problem = f"{type(error).__name__}: {_short(str(error))}".removesuffix(": ")
        if isinstance(error, SyntaxError):
            places.append((error.filename or "<string>", error.lineno))
            problem = f"{type(error).__name__}: {error.msg}"
        if isinstance(error, SyntaxError | ValueError) and "null bytes" in problem:
            problem = "this is not UTF-8 text. If it is Python, save it again as UTF-8"
        elif isinstance(error, SystemExit | EOFError):
            action = "exits" if isinstance(error, SystemExit) else "waits for input"
            problem = f'the file {action}. Move that under: if __name__ == "__main__":'
        elif isinstance(error, AttributeError) and error.name and model and error.obj is model:
            problem = f"the model has no {error.name}; {suggest(error.name, self._spec.fields)}"
        return located(*last_place(places, self._path), problem)

    def _return_line(self, call: Callable[[], Any]) -> int | None:
        """Repeat a call, to see from which line it returns."""
        lines: list[int | None] = [None]

        def watch(frame: types.FrameType, event: str, _: Any) -> None:
            if event == "return" and frame.f_code.co_filename == str(self._path):
                lines.append(frame.f_lineno)

        sys.setprofile(watch)
        try:
            call()
        except BaseException:
            return None
        finally:
            sys.setprofile(None)
        return lines[-1]


def last_place(places: list[tuple[str, int | None]], path: Path) -> tuple[Path, int | None]:
    """Return the innermost file and line of a stack that is in `path` or beside it."""
    files = ((Path(filename), line) for filename, line in reversed(places))
    return next(((file, line) for file, line in files if file.parent == path.parent), (path, None))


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


def _short(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in text.partition("\n")[0][:200])
    return line + "..." * (len(line) == 200)
