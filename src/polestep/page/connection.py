"""One open tab's line to the page, between the server's thread and the page's."""

import asyncio
import json
import secrets
from collections import deque
from concurrent.futures import Future
from typing import Any

from aiohttp import web


class Connection:
    """`scene_key` is the secret part of the address of this tab's 3-D view.

    The key changes when that view loses its own connection, and the tab then loads it again.
    """

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket, self._loop = socket, asyncio.get_running_loop()
        self.inbox: deque[dict[str, Any]] = deque()
        self.may_drag = False
        self.has_dropped_a_drag = False  # until the tab has been told
        self.scene_key = secrets.token_urlsafe()
        self._sending: Future[None] | None = None

    @property
    def is_busy(self) -> bool:
        """Whether the last message has yet to leave."""
        return bool(self._sending and not self._sending.done())

    def send(self, message: dict[str, Any]) -> None:
        """Send a message, from any thread."""
        sending = self.socket.send_str(json.dumps(message))
        self._sending = asyncio.run_coroutine_threadsafe(sending, self._loop)
