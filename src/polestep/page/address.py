"""Tell the user where the page is."""

import contextlib
import fcntl
import io
import socket
import struct

_SIOCGIFADDR = 0x8915
_PHYSICAL = ("wl", "en", "eth")  # a phone is on these, and not on a container's bridge or a VPN


def announcement(host: str, port: int, lan: bool) -> str:
    """Return the page's addresses; on the LAN, with a QR code of the first."""
    if not lan:
        return f"The page is at http://{host}:{port}"
    import qrcode

    hosts = (_own_addresses() or ["127.0.0.1"]) if host == "0.0.0.0" else [host]
    urls = [f"http://{address}:{port}" for address in hosts]
    code, picture = qrcode.QRCode(border=2), io.StringIO()
    code.add_data(urls[0])
    code.print_ascii(picture, invert=True)
    return f"{picture.getvalue()}The page is at {' and '.join(urls)} (open to the LAN)"


def _own_addresses() -> list[str]:
    """Ask the kernel for each interface's IPv4 address, which sends nothing."""
    names = sorted((n for _, n in socket.if_nameindex()), key=lambda n: not n.startswith(_PHYSICAL))
    addresses = []
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        for name in names:
            with contextlib.suppress(OSError):  # it has none
                reply = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                addresses.append(socket.inet_ntoa(reply[20:24]))
    return [address for address in addresses if not address.startswith("127.")]
