"""Turn what goes wrong in a user's code into a short message with their file and line."""

import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

Place = tuple[str, int | None]  # a file's name, and a line in it
_LONGEST_TEXT = 200


def with_line(path: Path, line: int | None, problem: str) -> str:
    """Return the message for a problem in a file, which quotes the line if there is one."""
    if not line:
        return f"{path.name}: {problem}"
    try:
        text = path.read_bytes().splitlines()[line - 1].decode("utf-8-sig", "replace")
    except (OSError, IndexError):
        text = ""
    return f"{path.name}, line {line}: {problem}\n    {_short(text.strip())}".rstrip()


def last_place(places: Sequence[Place], path: Path) -> tuple[Path, int | None]:
    """Return the innermost file and line of a stack that is in `path` or beside it."""
    for name, line in reversed(places):
        file = Path(name)
        if file == path or (file.parent == path.parent and file.is_file()):
            return file, line
    return path, None


def place_of(error: BaseException, path: Path) -> tuple[Path, int | None]:
    """Return where in the user's code an exception came from."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "<string>", error.lineno))
    return last_place(places, path)


def problem_of(error: BaseException) -> str:
    """Say what an exception means, in one line."""
    if isinstance(error, SyntaxError | ValueError) and "null bytes" in str(error):
        return "this is not UTF-8 text. If it is Python, save it again as UTF-8"
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    if isinstance(error, SystemExit | EOFError):
        action = "exits" if isinstance(error, SystemExit) else "waits for input"
        on_import = any(f.name == "<module>" for f in traceback.extract_tb(error.__traceback__))
        advice = 'Move that under: if __name__ == "__main__":' if on_import else "Remove that call"
        return f"the file {action}. {advice}"
    return f"{type(error).__name__}: {_short(str(error))}".removesuffix(": ")


def return_line(call: Callable[[], Any], path: Path) -> tuple[Any, int | None]:
    """Repeat a call. Return its result, and the line of `path` from which it returned."""
    lines: list[int | None] = [None]

    def watch(frame: FrameType, event: str, _: Any) -> Any:
        if event == "return" and Path(frame.f_code.co_filename) == path:
            lines.append(frame.f_lineno)
        return watch

    earlier = sys.gettrace()
    sys.settrace(watch)
    try:
        return call(), lines[-1]
    except (Exception, SystemExit):
        return None, None
    finally:
        sys.settrace(earlier)


def _short(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in text.partition("\n")[0][:_LONGEST_TEXT])
    return line + "..." * (len(line) == _LONGEST_TEXT)
