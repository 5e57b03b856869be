"""Interrupt a script that runs on, as an animation does, and keep what it has defined so far."""

import _thread
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# An import, or a derivation, ends by itself, and the script has nothing to show until it does.
_WORTH_WAITING_FOR = ("importlib._bootstrap", "_frozen_importlib", "sympy")


class StillRunning(BaseException):
    """Raised inside the script. It is no Exception, so that the script does not catch it."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds


@contextmanager
def interrupted_after(seconds: float) -> Iterator[None]:
    """Raise StillRunning in the block after that time. Works only in the main thread.

    If the block is then in an import or in SymPy, it is given the same time again.
    """
    done = threading.Event()

    def send_interrupts() -> None:
        while not done.wait(seconds):
            _thread.interrupt_main()

    def on_interrupt(_: int, frame: FrameType | None) -> None:
        modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
        if not done.is_set() and not any(name.startswith(_WORTH_WAITING_FOR) for name in modules):
            raise StillRunning(seconds)

    signal.signal(signal.SIGINT, on_interrupt)
    threading.Thread(target=send_interrupts, daemon=True).start()
    try:
        yield
    finally:
        done.set()
