"""The page's one port, served by its own thread: its files, each tab's socket, the 3-D view."""

import asyncio
import contextlib
import errno
import logging
import socket
import threading
from pathlib import Path

import aiohttp
from aiohttp import web

from polestep.page.connection import Connection
from polestep.page.guards import SCENE, add_headers, refuse_other_sites
from polestep.page.scene_relay import relay_scene, scene_page
from polestep.settings.errors import UserError

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_PORTS_TRIED = 20
_MAX_MESSAGE = 16_384  # bytes from a browser
_MAX_UNREAD = 20  # messages of one tab, after which it has to wait
_INBOX_POLL_PERIOD = 0.02  # s
_HEARTBEAT = 10.0  # s between pings, by which a vanished tab is found


class Server:
    """Listens on `port` or the next free one, and relays the 3-D view from `viser_socket`.

    `connections` has the open tabs. It is replaced and never changed, so any thread may read it.
    """

    def __init__(self, host: str, port: int, viser_socket: str) -> None:
        listener = _listen(host, port)
        self.port: int = listener.getsockname()[1]
        self.connections: tuple[Connection, ...] = ()
        self._files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        serving = self._serve(listener, viser_socket)
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(serving,), name="page", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Stop serving."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener: socket.socket, viser_socket: str) -> None:
        app = web.Application(middlewares=[refuse_other_sites])
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/live", self._on_tab)
        app.router.add_get(SCENE + "{key}{slash:/?}", self._on_scene)
        app.router.add_get("/{name:[^/]*}", self._on_file)
        # A malformed request, such as a phone's try at HTTPS, would log a traceback.
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        connector = aiohttp.UnixConnector(viser_socket, limit=0)
        async with aiohttp.ClientSession(connector=connector) as self._viser:
            await runner.setup()
            await web.SockSite(runner, listener).start()
            await self._closing.wait()
            await runner.cleanup()

    async def _on_file(self, request: web.Request) -> web.Response:
        path = self._files.get(request.match_info["name"] or "index.html")
        if path is None:
            raise web.HTTPNotFound
        kind = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8")

    async def _on_tab(self, request: web.Request) -> web.WebSocketResponse:
        tab = Connection(await _accept(request))
        self.connections = (*self.connections, tab)
        try:
            async for message in tab.socket:
                with contextlib.suppress(ValueError, TypeError, RecursionError):  # no JSON object
                    tab.inbox.append(dict(message.json()))
                while len(tab.inbox) >= _MAX_UNREAD:
                    await asyncio.sleep(_INBOX_POLL_PERIOD)
        finally:
            tab.may_drag = False
            while tab.inbox:  # its last message may have been STOP
                await asyncio.sleep(_INBOX_POLL_PERIOD)
            self.connections = tuple(other for other in self.connections if other is not tab)
        return tab.socket

    async def _on_scene(self, request: web.Request) -> web.StreamResponse:
        """Serve viser's page, or its socket, to the tab whose key is in the address."""
        tabs_by_key = {tab.scene_key: tab for tab in self.connections}
        owner = tabs_by_key.get(request.match_info["key"])
        if owner is None:
            raise web.HTTPNotFound(text="")
        protocol = request.headers.get("Sec-WebSocket-Protocol")
        if not protocol:
            return await scene_page(self._viser)
        browser = await _accept(request, protocol)
        await relay_scene(browser, self._viser, owner)
        return browser


async def _accept(request: web.Request, *protocols: str) -> web.WebSocketResponse:
    accepted = web.WebSocketResponse(
        protocols=protocols, heartbeat=_HEARTBEAT, max_msg_size=_MAX_MESSAGE, compress=False
    )
    await accepted.prepare(request)
    return accepted


def _is_our_fault(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, aiohttp.http.HttpProcessingError | ConnectionError)


def _listen(host: str, port: int) -> socket.socket:
    for candidate in range(port, min(port + _PORTS_TRIED, 2**16)):
        try:
            return socket.create_server((host, candidate))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                continue
            key = "lan_address" if error.errno == errno.EADDRNOTAVAIL else "web_port"
            raise UserError(
                f"Cannot listen on {host}:{candidate}: {error.strerror}. Set another {key}."
            ) from None
    raise UserError(f"Port {port} and those after it are taken. Set another web_port.")
