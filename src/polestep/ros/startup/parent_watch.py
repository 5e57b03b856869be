"""End a node when the demo or the launch that started it has gone, however that happened."""

import ctypes
import os
import signal

import psutil

_STARTER = "POLESTEP_STARTER_PID"
_PR_SET_PDEATHSIG = 1  # Linux's request for a signal at the parent's death


def starter_environment() -> dict[str, str]:
    """Return the environment that ties a node to this process."""
    return {_STARTER: str(os.getpid())}


def end_with_starter() -> None:
    """Have SIGTERM sent to this node at its starter's end. A node started by hand has none."""
    starter = os.environ.pop(_STARTER, "")
    if not starter or not psutil.LINUX:
        return
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if not _is_running(int(starter)):  # it ended while Python was starting
        signal.raise_signal(signal.SIGTERM)


def _is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
