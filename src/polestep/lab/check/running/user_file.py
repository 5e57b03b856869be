"""Run a user's file, and turn whatever goes wrong in it into a short message with their line."""

import ast
import linecache
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType

from polestep.control.user_code.error_locator import place_of, problem_of, with_line
from polestep.control.user_code.loading import new_module, run_file
from polestep.control.user_code.watchdog import TIMEOUT_ADVICE, Watchdog
from polestep.lab.check.errors import CannotRun
from polestep.lab.check.reading import notebook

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
