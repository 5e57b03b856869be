"""Find the user's file and line for a failure, and write a short message about it.

A failure may be an exception, a call that is still running, or a process that has ended. Each has
a stack, and `users_place` picks the innermost line of that stack that the user wrote.
"""

import sys
import sysconfig
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from polestep.settings.errors import UserError

_LONGEST_TEXT = 200  # characters
_POLESTEP_FOLDER = Path(__file__).parents[2]


class SourceLine(NamedTuple):
    """A place in a file of Python."""

    file: Path
    line: int | None  # counted from 1; None if it is not known


Stack = Sequence[SourceLine]  # the innermost call is last


def users_place(stack: Stack, path: Path | None) -> SourceLine | None:
    """Return the innermost place of a stack that is in the user's code, if there is one.

    Args:
        stack: The calls that were running.
        path: The user's file. It and the files beside it count as their code. If the file is not
            known, every file counts that is not part of polestep or of a library.
    """
    for place in reversed(stack):
        if _is_users_file(place.file, path):
            return place
    return None


def place_in(stack: Stack, path: Path) -> SourceLine:
    """Return the user's place in a stack, or else their file `path` with no line."""
    place = users_place(stack, path)
    if place is None:
        return SourceLine(path, None)
    return place


def place_of(error: BaseException, path: Path) -> SourceLine:
    """Return the place in or beside the user's file `path` that an exception came from."""
    stack = _stack_of_error(error)
    if isinstance(error, SyntaxError):  # the line never ran, so it is not in the traceback
        stack.append(SourceLine(Path(error.filename or "<string>"), error.lineno))
    return place_in(stack, path)


def stack_of_frame(frame: FrameType | None) -> Stack:
    """Return the calls that led to a frame which is still running."""
    return _as_stack(traceback.extract_stack(frame))


def return_line(call: Callable[[], object], path: Path) -> tuple[object, int | None]:
    """Make a call again, to find the `return` statement that gave a bad result.

    Returns:
        The call's result, and the last line of `path` that returned. Both are None if it raises.
    """
    line = None

    def trace(frame: FrameType, event: str, _: object) -> Any:
        nonlocal line
        if event == "return" and Path(frame.f_code.co_filename) == path:
            line = frame.f_lineno
        return trace

    earlier_trace = sys.gettrace()
    sys.settrace(trace)
    try:
        result = call()
    except (Exception, SystemExit):
        return None, None
    finally:
        sys.settrace(earlier_trace)
    return result, line


def with_line(path: Path, line: int | None, problem: str) -> str:
    """Return `FILE, line N: problem`, with that line of code quoted below it."""
    if not line:
        return f"{path.name}: {problem}"
    try:
        lines = path.read_bytes().splitlines()
        code = lines[line - 1].decode("utf-8-sig", "replace")
    except (OSError, IndexError):
        code = ""
    return f"{path.name}, line {line}: {problem}\n    {_shortened(code.strip())}".rstrip()


def problem_of(error: BaseException) -> str:
    """Say in one line what an exception means."""
    if isinstance(error, SyntaxError | ValueError) and "null bytes" in str(error):
        return "this is not UTF-8 text. If it is Python, save it again as UTF-8"
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    if isinstance(error, SystemExit | EOFError):
        action = "exits" if isinstance(error, SystemExit) else "waits for input"
        frames = traceback.extract_tb(error.__traceback__)
        if any(frame.name == "<module>" for frame in frames):
            return f'the file {action}. Move that under: if __name__ == "__main__":'
        return f"the file {action}. Remove that call"
    return f"{type(error).__name__}: {_shortened(str(error))}".removesuffix(": ")


def describe_error(error: Exception) -> str:
    """Return `PATH:LINE: error` for an exception in code whose file is not known, such as a rig."""
    text = str(error)
    if not isinstance(error, UserError):
        text = f"{type(error).__name__}: {text}"
    place = users_place(_stack_of_error(error), None)
    if place is None:
        return text
    return f"{place.file}:{place.line}: {text}"


def _is_users_file(file: Path, path: Path | None) -> bool:
    if file == path:
        return True
    if path is not None:
        return file.parent == path.parent and file.is_file()
    libraries = [_POLESTEP_FOLDER, sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")]
    is_library = any(file.is_relative_to(str(folder)) for folder in libraries)
    return file.is_file() and not is_library


def _stack_of_error(error: BaseException) -> list[SourceLine]:
    return _as_stack(traceback.extract_tb(error.__traceback__))


def _as_stack(frames: traceback.StackSummary) -> list[SourceLine]:
    return [SourceLine(Path(frame.filename), frame.lineno) for frame in frames]


def _shortened(text: str) -> str:
    """Return the start of the first line, with a space for each control character."""
    start = text.partition("\n")[0][:_LONGEST_TEXT]
    printable = "".join(letter if letter.isprintable() else " " for letter in start)
    if len(printable) == _LONGEST_TEXT:
        return printable + "..."
    return printable
