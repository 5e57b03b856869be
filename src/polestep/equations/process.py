"""Judge a file in a process of its own, which may print, hang or crash without harm.

That contains accidents. It is no sandbox: the file has all the rights of the user.
"""

import contextlib
import faulthandler
import os
import pickle
import pkgutil
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from polestep.equations.judge import Verdict, judge
from polestep.equations.spec import CheckSpec
from polestep.equations.trials import CannotRun
from polestep.equations.userfile import UserFunction, last_place, located
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant

PATIENCE = 10  # the whole check may take this many time-outs


def check_file(spec: CheckSpec, path: Path, *, timeout: float, swings: bool = False) -> Verdict:
    """Return the verdict, or raise CannotRun. `timeout` limits the import, and each call."""
    path = path.resolve()
    # Our own search path, so that a random.py in the working directory does not replace Python's.
    start = f"import sys; sys.path[:] = {sys.path!a}; import {__name__} as m; m.serve()"
    command = [sys.executable, "-X", "utf8", "-c", start]
    command += [spec.address, str(path), str(timeout), "swings" * swings]
    environment = os.environ | {"MPLBACKEND": "agg"}  # so that pyplot.show() returns
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as dump:
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=answer,
            stderr=dump,
            env=environment,
            start_new_session=True,
        ) as child:
            try:
                child.wait()
            finally:
                _end_group(child.pid)
        answer.seek(0)
        dump.seek(0)
        pickled, stacks = answer.read(), dump.read().decode(errors="replace")
    result = (
        pickle.loads(pickled) if pickled else _sudden_end(path, stacks, child.returncode, timeout)
    )
    if isinstance(result, Verdict):
        return result
    raise result


def _sudden_end(path: Path, stacks: str, code: int, timeout: float) -> CannotRun:
    """Explain a process that gave no answer, from what faulthandler wrote."""
    frames = re.findall(r'File "(.*)", line (\d+) in ', stacks)  # innermost first, and escaped
    places: list[tuple[str, int | None]] = [
        (re.sub(r"\\(x..|u....|U........)", lambda m: chr(int(m[1][1:], 16)), name), int(line))
        for name, line in reversed(frames)
    ]
    if re.search(r"^Timeout \(", stacks, re.MULTILINE):
        problem = (
            f"still running after {timeout:g} s. Look for an endless loop; "
            "if the code is only slow, raise --timeout"
        )
    elif fatal := re.search("Fatal Python error: (.*)", stacks):
        problem = f"Python itself crashed ({fatal[1]})"
    else:
        last_words = "".join(f": {line}" for line in stacks.splitlines()[-1:])
        problem = f"Python ended with code {code} before it gave an answer{last_words}"
    return located(*last_place(places, path), problem)


def _end_group(leader: int) -> None:
    """End the child, with everything that the file started."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def serve() -> None:
    """Be the child: write the pickled verdict or error to what was standard output."""
    address, file, seconds, swings = sys.argv[1:]
    spec, path, timeout = pkgutil.resolve_name(address), Path(file), float(seconds)
    parent, answer, dump = (os.dup(stream) for stream in range(3))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)

    def follow_parent() -> None:
        os.read(parent, 1)  # returns when the parent is gone, however it ended
        _end_group(os.getpid())

    threading.Thread(target=follow_parent, daemon=True).start()
    faulthandler.enable(dump)
    sys.argv[:] = [file]
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True
    began = watched_since = time.monotonic()

    accel: UserFunction

    def start_watchdog() -> None:
        # This watchdog needs no GIL, and no `except` can catch it.
        faulthandler.dump_traceback_later(timeout, exit=True, file=dump)

    def watched(state: Vector, effort: Vector, model: Plant) -> Array:
        nonlocal watched_since
        if (now := time.monotonic()) > began + PATIENCE * timeout:
            raise TimeoutError
        if now > watched_since + timeout / 50:  # a watchdog is a new thread, so not for every call
            watched_since = now
            start_watchdog()
        return accel(state, effort, model)

    result: Verdict | CannotRun
    try:
        start_watchdog()
        accel = UserFunction(spec, path)
        result = judge(spec, watched, swings=bool(swings))
    except CannotRun as error:
        result = error
    except TimeoutError:
        slow = f"accel is too slow to be checked in {PATIENCE * timeout:g} s; raise --timeout"
        result = located(path, None, slow)
    except Exception as error:
        result = located(path, None, f"the check itself failed, with {error!r}")
    with os.fdopen(answer, "wb") as stream_out:
        pickle.dump(result, stream_out)
    os._exit(0)  # without waiting for the file's threads
