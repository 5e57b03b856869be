"""Judge a file in a process of its own, so that it cannot hang or crash the command."""

import pkgutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from polestep.equations.judge import Verdict, judge
from polestep.equations.spec import CheckSpec
from polestep.equations.trials import CannotRun
from polestep.equations.userfile import UserFunction, located
from polestep.numerics.arrays import Array, Vector
from polestep.simulation.plant import Plant
from polestep.usercode.failures import last_place
from polestep.usercode.guard import Guard
from polestep.usercode.process import run_apart

PATIENCE = 10  # the whole check may take this many time-outs


def check_file(spec: CheckSpec, path: Path, *, timeout: float, swings: bool = False) -> Verdict:
    """Return the verdict, or raise CannotRun. `timeout` limits the import, and each call."""
    path = path.resolve()
    results, end = run_apart(partial(_check, spec.address, path, timeout, swings))
    if end:
        still_running = (
            f"still running after {timeout:g} s. Look for an endless loop; "
            "if the code is only slow, raise --timeout"
        )
        raise located(*last_place(end.stack, path), still_running if end.timed_out else end.problem)
    if isinstance(results[0], Verdict):
        return results[0]
    raise results[0]


def _check(
    address: str, path: Path, timeout: float, swings: bool, guard: Guard
) -> Iterator[Verdict | CannotRun]:
    spec, began = pkgutil.resolve_name(address), time.monotonic()
    sys.argv[:] = [str(path)]

    def watched(state: Vector, effort: Vector, model: Plant) -> Array:
        if time.monotonic() > began + PATIENCE * timeout:
            raise TimeoutError
        guard.allow(timeout)
        return accel(state, effort, model)

    try:
        guard.allow(timeout)
        accel = UserFunction(spec, path)
        yield judge(spec, watched, swings=swings)
    except CannotRun as error:
        yield error
    except TimeoutError:
        slow = f"accel is too slow to be checked in {PATIENCE * timeout:g} s; raise --timeout"
        yield located(path, None, slow)
    except Exception as error:
        yield located(path, None, f"the check itself failed, with {error!r}")
