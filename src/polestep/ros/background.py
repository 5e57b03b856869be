"""Do slow work for a node in another process. A thread would hold up the loop, through the GIL."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from polestep.control.user_code.guard import Guard
from polestep.control.user_code.process import run_in_process
from polestep.settings.errors import UserError

Result = TypeVar("Result")

_NICENESS = 5  # a lower priority than the node's


def in_background(function: Callable[..., Result], *arguments: object) -> Future[Result]:
    """Start a call in another process, which ends when the node does.

    The function, its arguments and its result are pickled. If the call fails, the future holds a
    UserError.
    """
    result: Future[Result] = Future()

    def wait() -> None:
        results, end = run_in_process(partial(_call, partial(function, *arguments)))
        if end:
            result.set_exception(UserError(end.problem))
        else:
            result.set_result(results[0])

    threading.Thread(target=wait, daemon=True).start()
    return result


def _call(function: Callable[[], Result], _: Guard) -> Iterator[Result]:
    os.nice(_NICENESS)
    yield function()
