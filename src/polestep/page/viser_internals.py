"""All that polestep needs of viser beyond its public interface."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import websockets.asyncio.server


def element_id(widget: Any) -> str:
    """Return the id that a widget's HTML element has in the browser."""
    return str(widget._impl.uuid)


@contextlib.contextmanager
def changed_listening(change: Callable[[dict[str, Any]], dict[str, Any]]) -> Iterator[list[Any]]:
    """Let `change` edit the options with which a viser server that starts meanwhile listens.

    viser has no hook for a request, and listens by one call of websockets' `serve`. The list that
    is yielded gets an entry for that call, so it stays empty if viser has found another way.
    """
    module: Any = websockets.asyncio.server
    serve, calls = module.serve, []

    def changed_serve(handler: Any, *_host_and_port: Any, **options: Any) -> Any:
        calls.append(handler)
        return serve(handler, **change(options))

    module.serve = changed_serve
    try:
        yield calls
    finally:
        module.serve = serve
