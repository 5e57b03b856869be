"""Do slow work for a node in another process. A thread would hold up the loop, through the GIL."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

from polestep.control.user_code.guard import Guard
from polestep.control.user_code.process import run_apart
from polestep.settings.errors import UserError

_NICENESS = 5


def in_background(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Start a call whose function, arguments and result can be pickled. It ends with the node."""
    result: Future[Any] = Future()

    def wait() -> None:
        results, end = run_apart(partial(_call, function, arguments))
        if end:
            result.set_exception(UserError(end.problem))
        else:
            result.set_result(results[0])

    threading.Thread(target=wait, daemon=True).start()
    return result


def _call(function: Callable[..., Any], arguments: tuple[Any, ...], _: Guard) -> Iterator[Any]:
    os.nice(_NICENESS)
    yield function(*arguments)
