"""Tell the user where the page is."""

import io
import socket

import psutil

_PHYSICAL = ("wl", "en", "eth")  # a phone is on these, and not on a container's bridge or a VPN


def announcement(host: str, port: int, lan: bool) -> str:
    """Return a text with the page's addresses. On the LAN, it has a QR code of the first."""
    if not lan:
        return f"The page is at http://{host}:{port}"
    hosts = _own_addresses() if host == "0.0.0.0" else [host]
    urls = [f"http://{address}:{port}" for address in hosts]
    return f"{_qr_code(urls[0])}The page is at {' and '.join(urls)} (open to the LAN)"


def _qr_code(url: str) -> str:
    import qrcode

    code = qrcode.QRCode(border=2)
    code.add_data(url)
    picture = io.StringIO()
    code.print_ascii(picture, invert=True)
    return picture.getvalue()


def _own_addresses() -> list[str]:
    """Return this machine's IPv4 addresses, the physical ones first. With none, return loopback."""
    interfaces = psutil.net_if_addrs()
    physical_first = sorted(interfaces, key=lambda name: not name.startswith(_PHYSICAL))
    addresses = []
    for name in physical_first:
        for entry in interfaces[name]:
            if entry.family == socket.AF_INET and not entry.address.startswith("127."):
                addresses.append(entry.address)
                break  # one address for each interface is enough
    if not addresses:
        return ["127.0.0.1"]
    return addresses
