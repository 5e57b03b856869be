"""One open tab's socket, shared between the server's thread and the page's."""

import asyncio
import json
import secrets
from collections import deque
from concurrent.futures import Future

from aiohttp import web

from polestep.rig.panel.controls import JsonObject


class Connection:
    """Create it on the server's event loop.

    Attributes:
        inbox: The tab's messages that the page has not yet read.
        may_drag: Whether drags in this tab's 3-D view are let through. The page sets it.
        has_dropped_a_drag: Whether one was held back, until the tab has been told.
        scene_key: The secret part of the address of this tab's 3-D view. It changes when that
            view loses its own connection, and the tab then loads the view again.
    """

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self.inbox: deque[JsonObject] = deque()
        self.may_drag = False
        self.has_dropped_a_drag = False
        self.scene_key = secrets.token_urlsafe()
        self._loop = asyncio.get_running_loop()
        self._sending: Future[None] | None = None

    @property
    def is_busy(self) -> bool:
        """Whether the last message is still being sent."""
        return self._sending is not None and not self._sending.done()

    def send(self, message: JsonObject) -> None:
        """Send a message, from any thread."""
        sending = self.socket.send_str(json.dumps(message))
        self._sending = asyncio.run_coroutine_threadsafe(sending, self._loop)
