"""Run a user's file, and turn whatever goes wrong in it into a short message with their line."""

import ast
import inspect
import linecache
import reprlib
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType

import numpy as np

from polestep.control.user_code.error_locator import place_of, problem_of, return_line, with_line
from polestep.control.user_code.loading import new_module, run_file
from polestep.control.user_code.watchdog import TIMEOUT_ADVICE, Watchdog
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.reading import notebook
from polestep.numerics.arrays import Array, Vector
from polestep.settings.errors import suggest
from polestep.settings.fields import specs
from polestep.simulation.plant import Plant

LARGEST = 1e100  # beyond this, comparing answers would overflow
COUNTS = ("no", "one", "two", "three", "four")
ADAPTER = "adapter"  # the function by which a user says how the file is to be read

# An import or a derivation ends by itself, and the script has nothing to show until it does.
_WORTH_WAITING_FOR = ("importlib._bootstrap", "_frozen_importlib", "sympy")

before_each_call: list[Callable[[], None]] = []  # a guarded process renews its time limit here


class _StillRunning(BaseException):
    """Interrupts a script. `except Exception` in the script does not catch it."""


def located(path: Path, line: int | None, problem: str) -> CannotRun:
    """Return the error for a problem in a file, quoting the line if there is one."""
    if path.suffix == notebook.SUFFIX and line:
        cell, number, text = notebook.code_lines(path)[line - 1]
        place = f"{path.name}, code cell {cell}, line {number}"
        return CannotRun(f"{place}: {problem}\n    {text.strip()[:200]}")
    return CannotRun(with_line(path, line, problem))


def still_running(seconds: float) -> str:
    """Say that a time limit has passed, and what to do."""
    return f"still running after {seconds:g} s. {TIMEOUT_ADVICE}"


def renew_time_limit() -> None:
    """Allow the time of one more call, or raise TimeoutError if the whole check is out of time."""
    for hook in before_each_call:
        hook()


def load(path: Path, timeout: float | None = None) -> tuple[dict[str, object], CannotRun | None]:
    """Execute a file of Python or a notebook.

    Args:
        path: An absolute path, since the file may change the working directory.
        timeout: Seconds after which a script is interrupted, such as one that shows an animation.
            The watchdog then takes over a signal, so give this only in a process of its own.

    Returns:
        The names that the file has defined, and the error that stopped it early, if one did.
    """
    source = _source(path)
    module = new_module(path)
    if path.suffix == notebook.SUFFIX:
        vars(module)["display"] = print  # which Jupyter has with no import
    stopped = _run(path, module, source, timeout)
    with suppress(SyntaxError, ValueError):  # such an error is in `stopped` already
        _add_what_did_not_run(ast.parse(source), path, vars(module))
    return vars(module), stopped


def _run(
    path: Path, module: ModuleType, source: str | bytes, timeout: float | None
) -> CannotRun | None:
    try:
        if timeout:
            with Watchdog().interrupting(_interrupt_script, after=timeout, every=timeout):
                run_file(path, module, source)
        else:
            run_file(path, module, source)
    except BaseException as error:
        file, line = place_of(error, path)
        if timeout and isinstance(error, _StillRunning):
            return located(file, line, still_running(timeout))
        return located(file, line, problem_of(error))
    return None


def _interrupt_script(frame: FrameType | None) -> None:
    """Stop the script, unless it is in an import or in SymPy. Then it gets the same time again."""
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_globals.get("__name__", "").startswith(_WORTH_WAITING_FOR):
            return
    raise _StillRunning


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
    for target in statement.targets:
        for part in ast.walk(target):
            if isinstance(part, ast.Subscript | ast.Attribute):
                return False
    return True


def call_for_numbers(
    call: Callable[[], object], name: str, path: Path, joints: int, or_rate: bool = False
) -> Array:
    """Call the user's function, and return its result as an array.

    Args:
        call: Makes the call, with its arguments.
        name: The function's name, for a message.
        path: The user's file.
        joints: How many accelerations the result must hold.
        or_rate: Whether the derivative of the state, which is twice as long, is accepted too.

    Raises:
        CannotRun: The function raises, or returns anything else.
    """
    result = _call_in_time(call, path)
    try:
        return _numbers(result, joints, or_rate)
    except ValueError as problem:
        _, line = return_line(call, path)
        raise located(path, line, f"{name} returned {problem}") from None


class UserFunction:
    """A function accel(state, effort, model). Each call gets its own arrays."""

    def __init__(
        self, spec: CheckSpec, path: Path, name: str, function: Callable[..., object]
    ) -> None:
        self._spec = spec
        self._path = path
        self._name = name
        self._function = function

    def __call__(self, state: Vector, effort: Vector, model: Plant) -> Array:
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
        state = (0.1, 0.2, 0.3, 0.4)
        effort = (0.5,) * len(self._spec.efforts)

        def works_with(model: Plant | None) -> bool:
            try:
                _call_in_time(lambda: self._call(state, effort, model), self._path)
            except CannotRun:
                return False
            return True

        if works_with(None):
            return False
        return third == "model" or works_with(self._spec.models[0])

    def _call(self, state: Vector, effort: Vector, model: Plant | None) -> object:
        """Pass one motor's effort as a plain number, and two as an array."""
        given_effort = np.array(effort, dtype=float) if len(effort) == 2 else float(effort[0])
        return self._function(np.array(state, dtype=float), given_effort, model)


def _call_in_time(call: Callable[[], object], path: Path) -> object:
    renew_time_limit()
    try:
        return call()
    except BaseException as error:
        raise located(*place_of(error, path), _problem(error)) from None


def _problem(error: BaseException) -> str:
    if isinstance(error, AttributeError) and error.name and isinstance(error.obj, Plant):
        return f"the model has no {error.name}; {suggest(error.name, specs(type(error.obj)))}"
    return problem_of(error)


def _numbers(result: object, joints: int, or_rate: bool) -> Array:
    """Take numbers in any container or nesting. Otherwise raise ValueError with what it is."""
    lengths = (joints, 2 * joints) if or_rate else (joints,)
    plain = result.tolist() if type(result) is np.ndarray else result
    if isinstance(plain, list | tuple) and len(plain) in lengths and _are_usable_floats(plain):
        return np.array(plain)  # the usual case, which is much faster than the rest
    try:
        items = result if isinstance(result, list | tuple) else [result]
        values = np.concatenate([np.ravel(np.asarray(item)) for item in items])
        if values.dtype.kind not in "fiucO" or any(value is None for value in values):
            raise TypeError
        numbers = values.astype(complex)
    except Exception:
        wanted = "a number" if joints == 1 else f"{COUNTS[joints]} numbers"
        raise ValueError(f"{reprlib.repr(result)}, but must return {wanted}") from None
    if len(numbers) not in lengths:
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


def _are_usable_floats(values: Sequence[object]) -> bool:
    return all(isinstance(value, float) and abs(value) < LARGEST for value in values)
