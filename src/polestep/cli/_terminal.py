"""A log with a live status line below it."""

import shutil
import sys
import time


class Terminal:
    """Where the output is not a terminal, the status is a plain line once a second."""

    def __init__(self) -> None:
        self._erase = "\r\033[K" if sys.stdout.isatty() else ""
        self._status = ""
        self._printed = 0.0  # when the status was last printed as a plain line

    def log(self, line: str) -> None:
        """Print a line that stays."""
        print(self._erase + line, flush=True)

    def status(self, line: str) -> None:
        """Show a line in the place of the last status."""
        self._status = line
        if self._erase:
            print(self._erase + line[: shutil.get_terminal_size().columns - 1], end="", flush=True)
        elif time.monotonic() - self._printed >= 1:
            self._printed = time.monotonic()
            self.log(line)

    def finish(self) -> None:
        """Leave the last status on the screen."""
        self.log(self._status)
