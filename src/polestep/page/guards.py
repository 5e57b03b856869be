"""Keep out other web sites. One that is open in the user's browser can reach loopback too."""

import ipaddress
import socket
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

SCENE = "/scene/"  # the start of the 3-D view's address
_OWN_FILES_ONLY = "default-src 'self'; frame-ancestors 'none'"
_INSIDE_OUR_PAGE = "connect-src 'self' blob: data:; frame-ancestors 'self'"


@web.middleware
async def refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse a request from another site, or for another host's name."""
    if not _is_from_our_page(request):
        raise web.HTTPForbidden(text="Use the address that polestep printed.\n")
    if request.query_string:  # `?websocket=` would let another server run scripts in viser's page
        raise web.HTTPFound("/")
    return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Let only our page put the 3-D view in a frame, and no site put our page in one."""
    if request.path.startswith(SCENE):
        response.headers["Content-Security-Policy"] = _INSIDE_OUR_PAGE
        response.headers["X-Frame-Options"] = "SAMEORIGIN"
    else:
        response.headers["Content-Security-Policy"] = _OWN_FILES_ONLY
        response.headers["X-Frame-Options"] = "DENY"
    response.headers["Cache-Control"] = "no-cache"  # or an upgrade could meet an old script


def _is_from_our_page(request: web.Request) -> bool:
    hosts = request.headers.getall("Host", [])
    if len(hosts) != 1 or not _names_this_machine(hosts[0]):
        return False
    origins = request.headers.getall("Origin", [])
    return not origins or origins == [f"http://{hosts[0]}"]


def _names_this_machine(host: str) -> bool:
    """Accept an IP address or our own name. A stranger's DNS could point any other name here."""
    own_name = socket.gethostname().lower()
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", own_name, f"{own_name}.local"):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
