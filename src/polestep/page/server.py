"""A viser server that listens only where it is told, opens no tunnel and serves no other site."""

import contextlib
import errno
import io
import ipaddress
import socket
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import viser

from polestep.errors import UserError
from polestep.optional import how_to_install
from polestep.page.viser_internals import changed_listening

_PORTS_TRIED = 20
_MAX_MESSAGE = 16_384  # bytes from a browser; viser would take 50 MB


class Server(viser.ViserServer):
    """Listens on a socket of our own, and screens each request before viser sees it."""

    def __init__(self, host: str, port: int) -> None:
        listener = _listen(host, port)

        def guard(options: dict[str, Any]) -> dict[str, Any]:
            screen = partial(_screen, serve_file=options["process_request"])
            return options | {"sock": listener, "process_request": screen, "max_size": _MAX_MESSAGE}

        with (
            changed_listening(guard) as guarded_calls,
            contextlib.redirect_stdout(io.StringIO()),  # its banner
        ):
            super().__init__(host, port, verbose=False)
        if not guarded_calls:
            self.stop()
            raise UserError(f"This viser cannot be secured. {how_to_install('viser')}")

    def request_share_url(self, verbose: bool = True) -> None:
        """Refuse. Any client can ask for a public tunnel, even with the button hidden."""

    def disconnect_share_url(self) -> None:
        """Do nothing, since there is never a tunnel."""

    def stop(self) -> None:
        """Stop, with no farewell on the terminal."""
        with contextlib.redirect_stdout(io.StringIO()):
            super().stop()


def _listen(host: str, port: int) -> socket.socket:
    for candidate in range(port, min(port + _PORTS_TRIED, 2**16)):
        try:
            return socket.create_server((host, candidate))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                key = "lan_address" if error.errno == errno.EADDRNOTAVAIL else "web_port"
                raise UserError(
                    f"Cannot listen on {host}:{candidate}: {error.strerror}. Set another {key}."
                ) from None
    raise UserError(f"Port {port} and those after it are taken. Set another web_port.")


def _screen(connection: Any, request: Any, serve_file: Any) -> Any:
    """Keep out a web site that the user's browser has open, which can reach loopback too."""
    hosts, origins = (request.headers.get_all(name) for name in ("Host", "Origin"))
    if len(hosts) != 1 or not _is_ours(hosts[0]) or origins not in ([], [f"http://{hosts[0]}"]):
        return connection.respond(HTTPStatus.FORBIDDEN, "Use the address that polestep printed.\n")
    if "?" in request.path:  # `?websocket=` would let another server run scripts as this page
        response = connection.respond(HTTPStatus.FOUND, "")
        response.headers["Location"] = "/"
    elif response := serve_file(connection, request):
        response.headers["X-Frame-Options"] = "DENY"
    return response


def _is_ours(host: str) -> bool:
    """Any other name may be a stranger's, pointed at this machine by their DNS."""
    try:
        name, own = urlsplit(f"//{host}").hostname or "", socket.gethostname().lower()
        return name in ("localhost", own, f"{own}.local") or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
