"""What Linux knows about Kondo's USB adapters, and about who is using a port."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

SYS = Path("/sys")
_VENDOR, _PRODUCTS = "165c", ("0006", "0008")


class Adapter(NamedTuple):
    """A Kondo adapter that is plugged in."""

    product: str
    device: str  # empty while no driver has claimed it


def adapters() -> list[Adapter]:
    """Return the adapters on the USB."""
    found = []
    for usb in sorted(SYS.glob("bus/usb/devices/*")):
        if _text(usb / "idVendor") == _VENDOR and _text(usb / "idProduct") in _PRODUCTS:
            device = next((f"/dev/{tty.name}" for tty in usb.glob("*:*/ttyUSB*")), "")
            found.append(Adapter(_text(usb / "idProduct"), device))
    return found


def latency_timer(port: str) -> tuple[Path, int]:
    """Return the file that sets an FTDI adapter's latency, and its value in ms, or else 0."""
    path = SYS / "bus/usb-serial/devices" / Path(port).resolve().name / "latency_timer"
    return path, int(_text(path) or 0)


def other_users(port: str) -> list[str]:
    """Name the processes that have a device open, as far as we may see them."""
    device, users = os.path.realpath(port), []
    for process in Path("/proc").glob("[0-9]*"):
        files = set()
        with contextlib.suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with contextlib.suppress(OSError):
                    files.add(str(descriptor.readlink()))
        serves_it = device.startswith("/dev/pts/") and files & {"/dev/ptmx", "/dev/pts/ptmx"}
        if device in files and not serves_it and process.name != str(os.getpid()):
            users.append(f"{_text(process / 'comm')} (process {process.name})")
    return users


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
