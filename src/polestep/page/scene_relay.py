"""Pass the 3-D view between a browser and viser, which has no port of its own."""

import asyncio
import contextlib
import secrets

import aiohttp
from aiohttp import web

from polestep.page.connection import Connection
from polestep.page.viser_internals import CAMERA_MOVED, DRAGGED, kind_of

_VISER = "http://viser/"  # the name is not looked up, since the session has a Unix socket


async def scene_page(viser: aiohttp.ClientSession) -> web.Response:
    """Return viser's page, which is one file."""
    async with viser.get(_VISER, headers={"Accept-Encoding": "identity"}) as page:
        return web.Response(body=await page.read(), content_type="text/html", charset="utf-8")


async def relay_scene(
    browser: web.WebSocketResponse, viser: aiohttp.ClientSession, owner: Connection
) -> None:
    """Relay until either side closes. A slow browser holds viser back, which then skips frames.

    Of all that a browser may send, only its camera and a permitted drag get through. So it cannot
    ask viser for a public share link.
    """
    protocols = [browser.ws_protocol or ""]
    try:
        async with viser.ws_connect(_VISER, protocols=protocols, max_msg_size=0) as scene:
            sending = asyncio.create_task(_send_to_browser(scene, browser))
            try:
                await _send_to_viser(browser, scene, owner)
            finally:
                sending.cancel()
    except (aiohttp.ClientError, ConnectionError):
        await browser.close()
    finally:
        owner.scene_key = secrets.token_urlsafe()


async def _send_to_viser(
    browser: web.WebSocketResponse, scene: aiohttp.ClientWebSocketResponse, owner: Connection
) -> None:
    async for message in browser:
        if message.type is not aiohttp.WSMsgType.BINARY:
            continue
        kind = kind_of(message.data)
        if kind == CAMERA_MOVED or (kind == DRAGGED and owner.may_drag):
            await scene.send_bytes(message.data)
        elif kind == DRAGGED:
            owner.has_dropped_a_drag = True


async def _send_to_browser(
    scene: aiohttp.ClientWebSocketResponse, browser: web.WebSocketResponse
) -> None:
    with contextlib.suppress(ConnectionError):
        async for message in scene:
            if message.type is aiohttp.WSMsgType.BINARY:
                await browser.send_bytes(message.data)
    await browser.close()
