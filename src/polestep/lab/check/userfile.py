"""Run a user's file, and turn whatever goes wrong in it into a short message with their line."""

import ast
import inspect
import linecache
import reprlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from polestep.control.user_code.failures import place_of, problem_of, return_line, with_line
from polestep.control.user_code.interrupting import StillRunning, interrupted_after
from polestep.control.user_code.loading import new_module, run_file
from polestep.lab.check import notebook
from polestep.lab.check.spec import CheckSpec
from polestep.lab.check.trials import CannotRun
from polestep.numerics.arrays import Array, Vector
from polestep.settings.errors import suggest
from polestep.settings.fields import specs
from polestep.simulation.plant import Plant

LARGEST = 1e100  # beyond this, comparing answers would overflow
COUNTS = ("no", "one", "two", "three", "four")
ADAPTER = "adapter"  # the function by which a user says how the file is to be read

before_each_call: list[Callable[[], None]] = []  # a guarded process renews its time limit here


def located(path: Path, line: int | None, problem: str) -> CannotRun:
    """Return the error for a problem in a file, quoting the line if there is one."""
    if path.suffix == notebook.SUFFIX and line:
        cell, number, text = notebook.code_lines(path)[line - 1]
        place = f"{path.name}, code cell {cell}, line {number}"
        return CannotRun(f"{place}: {problem}\n    {text.strip()[:200]}")
    return CannotRun(with_line(path, line, problem))


def still_running(seconds: float) -> str:
    """Say that a time limit has passed, and what to do."""
    return (
        f"still running after {seconds:g} s. Look for an endless loop; "
        "if the code is only slow, raise --timeout"
    )


def renew_time_limit() -> None:
    """Allow the time of one more call, or raise TimeoutError if the whole check is out of time."""
    for hook in before_each_call:
        hook()


def load(path: Path, timeout: float | None = None) -> tuple[dict[str, object], CannotRun | None]:
    """Return a file's names, and the error or the time-out that stopped it early, if one did.

    `path` is absolute, since the file may change the working directory. A time-out takes over
    the handler of SIGINT, so it is for a process of its own.
    """
    source, module, stopped = _source(path), new_module(path), None
    if path.suffix == notebook.SUFFIX:
        vars(module)["display"] = print  # which Jupyter has with no import
    try:
        with interrupted_after(timeout) if timeout else nullcontext():
            run_file(path, module, source)
    except StillRunning as error:
        stopped = located(*place_of(error, path), still_running(error.seconds))
    except BaseException as error:
        stopped = located(*place_of(error, path), problem_of(error))
    with suppress(SyntaxError, ValueError):  # which has stopped it
        _add_what_did_not_run(ast.parse(source), path, vars(module))
    return vars(module), stopped


def _source(path: Path) -> str | bytes:
    if path.suffix != notebook.SUFFIX:
        return path.read_bytes()
    lines = [f"{line.text}\n" for line in notebook.code_lines(path)]
    linecache.cache[str(path)] = (0, None, lines, str(path))  # where `inspect` looks for them
    return "".join(lines)


def _add_what_did_not_run(tree: ast.Module, path: Path, names: dict[str, object]) -> None:
    """Add the literals of the `__main__` block, and an adapter at the end of a stopped script."""
    statements: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.If):
            statements += filter(_names_a_literal, node.body)
        elif isinstance(node, ast.FunctionDef) and node.name == ADAPTER:
            statements.append(node)
    added: dict[str, object] = {}
    for statement in statements:
        with suppress(Exception):
            exec(compile(ast.Module([statement], []), str(path), "exec"), names, added)
    for name, value in added.items():
        names.setdefault(name, value)


def _names_a_literal(statement: ast.stmt) -> bool:
    """Say whether a statement is like `m, l = 0.2, 0.5`, and so runs none of the file's code."""
    if not isinstance(statement, ast.Assign):
        return False
    try:
        ast.literal_eval(statement.value)
    except (ValueError, TypeError):
        return False
    parts = (part for target in statement.targets for part in ast.walk(target))
    return not any(isinstance(part, ast.Subscript | ast.Attribute) for part in parts)


def call_for_numbers(
    call: Callable[[], Any], name: str, path: Path, joints: int, or_rate: bool = False
) -> Array:
    """Return the accelerations that a call gives, or perhaps the state's rate; or CannotRun."""
    result = _guarded(call, path)
    try:
        return _numbers(result, joints, or_rate)
    except ValueError as problem:
        raise located(path, return_line(call, path)[1], f"{name} returned {problem}") from None


class UserFunction:
    """A function accel(state, effort, model). Each call gets its own arrays."""

    def __init__(
        self, spec: CheckSpec, path: Path, name: str, function: Callable[..., Any]
    ) -> None:
        self._spec, self._path, self._name, self._function = spec, path, name, function

    def __call__(self, state: Vector, effort: Vector, model: Any) -> Array:
        """Return the two accelerations, or raise CannotRun."""
        try:
            return call_for_numbers(
                lambda: self._call(state, effort, model), self._name, self._path, joints=2
            )
        except CannotRun as failure:
            arguments = "; ".join(self._spec.arguments(state, effort, model))
            raise CannotRun(f"{failure}\nwith {arguments}") from None

    def reads_the_model(self) -> bool:
        """Say whether the third argument is the model, and the function needs it."""
        try:
            third = list(inspect.signature(self._function).bind(0, 0, 0).arguments)[-1]
        except TypeError:
            return False
        except ValueError:  # compiled, with no signature to read
            third = "model"
        state, effort = (0.1, 0.2, 0.3, 0.4), (0.5,) * len(self._spec.efforts)

        def works_with(model: Any) -> bool:
            try:
                _guarded(lambda: self._call(state, effort, model), self._path)
            except CannotRun:
                return False
            return True

        return not works_with(None) and (third == "model" or works_with(self._spec.models[0]))

    def _call(self, state: Vector, effort: Vector, model: Any) -> Any:
        pushed = np.array(effort, dtype=float) if len(effort) == 2 else float(effort[0])
        return self._function(np.array(state, dtype=float), pushed, model)


def _guarded(call: Callable[[], Any], path: Path) -> Any:
    renew_time_limit()
    try:
        return call()
    except BaseException as error:
        raise located(*place_of(error, path), _problem(error)) from None


def _problem(error: BaseException) -> str:
    if isinstance(error, AttributeError) and error.name and isinstance(error.obj, Plant):
        return f"the model has no {error.name}; {suggest(error.name, specs(type(error.obj)))}"
    return problem_of(error)


def _numbers(result: Any, joints: int, or_rate: bool) -> Array:
    """Take numbers in any container or nesting. Otherwise raise ValueError with what it is."""
    try:
        items = result if isinstance(result, list | tuple) else [result]
        values = np.concatenate([np.ravel(np.asarray(item)) for item in items])
        if values.dtype.kind not in "fiucO" or any(value is None for value in values):
            raise TypeError
        numbers = values.astype(complex)
    except Exception:
        wanted = "a number" if joints == 1 else f"{COUNTS[joints]} numbers"
        raise ValueError(f"{reprlib.repr(result)}, but must return {wanted}") from None
    if len(numbers) not in (joints, 2 * joints if or_rate else joints):
        count = "1 number" if len(numbers) == 1 else f"{len(numbers)} numbers"
        other = ", or the rate of the state" if or_rate else " alone"
        wanted = "acceleration" if joints == 1 else f"{COUNTS[joints]} accelerations"
        raise ValueError(f"{count}, but must return the {wanted}{other}")
    if not np.abs(numbers).max() < LARGEST:
        kind = "NaN" if np.isnan(numbers.real).any() else "an infinite value"
        raise ValueError(f"{kind}. Look for a division by zero, or the root of a negative number")
    if np.abs(numbers.imag).max() > 1e-9 * (1 + np.abs(numbers.real).max()):
        raise ValueError("a complex number. Look for a root or a power of a negative number")
    return np.array(numbers.real)
