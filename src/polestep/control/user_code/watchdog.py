"""The time limit on a user's code, for the nodes, `polestep check` and `polestep score`."""

import _thread
import contextlib
import faulthandler
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType

IMPORT_TIME = 4  # executing a whole file may take this many times as long as one call
TIMEOUT_ADVICE = "Look for an endless loop; if the code is only slow, raise --timeout"

OverdueHandler = Callable[[FrameType | None], None]  # is given the frame that is running

_HAS_ALARM = hasattr(signal, "setitimer")  # Windows has none
_STDERR = 2
_RENEWAL_SHARE = 1 / 50  # of a limit, within which the same limit is not started again


class Watchdog:
    """Acts when a user's code has run for too long, in one or both of two steps.

    1. `interrupting` calls a handler inside the code, which may warn or raise. The process lives
       on. Code can defeat this step, by catching the exception or by staying in a C function.
    2. `end_process_after` writes the stack and ends the process. No `except` can prevent that.

    Args:
        stack_output: The file descriptor to which step 2 writes the stack.
    """

    def __init__(self, stack_output: int = _STDERR) -> None:
        self._stack_output = stack_output
        self._on_overdue: OverdueHandler | None = None
        self._handles_signal = False
        self._limit = 0.0  # s, of step 2
        self._renew_at = 0.0  # s, on the monotonic clock

    @contextlib.contextmanager
    def interrupting(
        self, on_overdue: OverdueHandler, after: float, every: float
    ) -> Iterator[None]:
        """Call `on_overdue` inside the block, `after` some seconds and then `every` so many.

        This works only in the main thread. It takes over SIGALRM, or on Windows SIGINT.
        """
        if not self._handles_signal:
            signal.signal(signal.SIGALRM if _HAS_ALARM else signal.SIGINT, self._on_signal)
            self._handles_signal = True
        stop_timer = _start_timer(after, every)
        try:
            self._on_overdue = on_overdue
            yield
        finally:
            self._on_overdue = None
            stop_timer()

    def end_process_after(self, seconds: float) -> None:
        """End the process unless this, or `lift_limit`, is called again within that time."""
        now = time.monotonic()
        # Each start makes a thread, which is too slow to do for every call of a controller.
        if seconds == self._limit and now <= self._renew_at:
            return
        self._limit = seconds
        self._renew_at = now + _RENEWAL_SHARE * seconds
        faulthandler.dump_traceback_later(seconds, exit=True, file=self._stack_output)

    def lift_limit(self) -> None:
        """Cancel `end_process_after`."""
        self._limit = 0.0
        faulthandler.cancel_dump_traceback_later()

    def _on_signal(self, _: int, frame: FrameType | None) -> None:
        if self._on_overdue is not None:  # a signal may arrive just after the block has ended
            self._on_overdue(frame)


def _start_timer(after: float, every: float) -> Callable[[], object]:
    """Send signals to the main thread. Return the function that stops them."""
    if _HAS_ALARM:
        signal.setitimer(signal.ITIMER_REAL, after, every)
        return _stop_alarm
    stopped = threading.Event()

    def send_interrupts() -> None:
        delay = after
        while not stopped.wait(delay):
            _thread.interrupt_main()
            delay = every

    threading.Thread(target=send_interrupts, daemon=True).start()
    return stopped.set


def _stop_alarm() -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)
