"""Read single key presses, without waiting for Enter."""

import contextlib
import os
import re
import select
import sys
from collections.abc import Callable, Iterator

UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
END_OF_INPUT = "\x04"  # Ctrl-D

_KEY = re.compile(r"\x1b\[[0-9;]*[@-~]|.", re.DOTALL)  # an escape sequence, or one character


@contextlib.contextmanager
def key_presses() -> Iterator[Callable[[], list[str]]]:
    """Yield a function that returns the keys pressed since its last call, and never waits."""
    import termios  # which Windows lacks
    import tty

    keyboard = sys.stdin.fileno()

    def pressed() -> list[str]:
        if not select.select([keyboard], [], [], 0)[0]:
            return []
        text = os.read(keyboard, 1024).decode("ascii", "replace") or END_OF_INPUT
        return _KEY.findall(text.replace("\x1bO", "\x1b["))  # terminals send arrows either way

    with contextlib.ExitStack() as restore:
        if os.isatty(keyboard):
            mode = termios.tcgetattr(keyboard)
            restore.callback(termios.tcsetattr, keyboard, termios.TCSAFLUSH, mode)
            tty.setcbreak(keyboard)
        yield pressed
