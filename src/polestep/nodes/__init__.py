"""One module for each executable. Each shows its topics, its services and its loop."""

import importlib
import os
import pkgutil
import signal
import sys
from pathlib import Path

from polestep.ros.startup.parent_watch import end_with_starter
from polestep.settings.errors import UserError, suggest
from polestep.settings.optional import require_linux


def main() -> None:
    """Start the node that this program is named after. Every installed executable begins here."""
    start(Path(sys.argv[0]).resolve().name)


def start(executable: str) -> None:
    """Prepare this process, and only then make the slow imports and run the node."""
    known = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    try:
        if executable not in known:
            raise UserError(f"name a node; {suggest(executable, known)}")
        require_linux(f"The node {executable}", macos_may_try=True)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    # Our own matrices are small, so numpy's threads would only idle. A user's may be large, and
    # then the number of threads changes the rounding. It must be the same as under `simulate`.
    if not _runs_users_code(executable):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in (signal.SIGINT, signal.SIGTERM):  # there is nothing to clean up yet
        signal.signal(number, lambda *_: os._exit(0))
    end_with_starter()
    importlib.import_module(f"{__name__}.{executable}").main()


def _runs_users_code(executable: str) -> bool:
    has_a_controller_file = any(word.startswith("--controller") for word in sys.argv)
    return has_a_controller_file or executable in ("rig_sim", "rig_controller")
