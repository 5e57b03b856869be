"""All that polestep needs of viser beyond its public interface.

`static/scene.js` also relies on viser's page drawing the scene on canvas elements.
"""

import contextlib
import socket
from collections.abc import Iterator
from typing import Any

import msgspec
import websockets.asyncio.server

CAMERA_MOVED = "ViewerCameraMessage"
DRAGGED = "SceneNodeDragMessage"


def kind_of(message: bytes) -> object:
    """Return the type of a message from viser's page, or None if it has none."""
    try:
        return msgspec.msgpack.decode(message)["type"]
    except (msgspec.DecodeError, ValueError, LookupError, TypeError, RecursionError):
        return None


@contextlib.contextmanager
def listening_on(listener: socket.socket) -> Iterator[list[object]]:
    """Make a viser server that starts in this block use this socket, and open no port of its own.

    viser listens by one call of websockets' `serve`. The list that is yielded gets an entry for
    that call, so it stays empty if viser has found another way.
    """
    module: Any = websockets.asyncio.server
    serve = module.serve
    calls: list[object] = []

    def serve_on_listener(handler: object, *_host_and_port: object, **options: object) -> object:
        calls.append(handler)
        return serve(handler, sock=listener, **options)

    module.serve = serve_on_listener
    try:
        yield calls
    finally:
        module.serve = serve
