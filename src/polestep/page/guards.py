"""Keep out a web site that the user's browser has open, which can reach loopback too."""

import ipaddress
import socket
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

SCENE = "/scene/"
_OWN_FILES_ONLY = "default-src 'self'; frame-ancestors 'none'"
_INSIDE_OUR_PAGE = "connect-src 'self' blob: data:; frame-ancestors 'self'"


@web.middleware
async def screen(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse a request from another site, or for another host's name."""
    hosts, origins = (request.headers.getall(name, []) for name in ("Host", "Origin"))
    if len(hosts) != 1 or not _is_ours(hosts[0]) or origins not in ([], [f"http://{hosts[0]}"]):
        raise web.HTTPForbidden(text="Use the address that polestep printed.\n")
    if request.query_string:  # `?websocket=` would let another server run scripts in viser's page
        raise web.HTTPFound("/")
    return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Let only our page frame the 3-D view, and nothing frame our page."""
    is_scene = request.path.startswith(SCENE)
    response.headers["Content-Security-Policy"] = _INSIDE_OUR_PAGE if is_scene else _OWN_FILES_ONLY
    response.headers["X-Frame-Options"] = "SAMEORIGIN" if is_scene else "DENY"
    response.headers["Cache-Control"] = "no-cache"  # or an upgrade could meet an old script


def _is_ours(host: str) -> bool:
    """Any other name may be a stranger's, pointed at this machine by their DNS."""
    try:
        name, own = urlsplit(f"//{host}").hostname or "", socket.gethostname().lower()
        return name in ("localhost", own, f"{own}.local") or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
