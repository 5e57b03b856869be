"""What Linux knows about Kondo's USB adapters, and about who is using a port."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

SYS = Path("/sys")
_KONDO_VENDOR_ID = "165c"
_ADAPTER_PRODUCT_IDS = ("0006", "0008")
_PTY_MASTERS = {"/dev/ptmx", "/dev/pts/ptmx"}


class Adapter(NamedTuple):
    """A Kondo adapter that is plugged in."""

    product: str  # its USB product ID
    device: str  # such as /dev/ttyUSB0; empty while no driver has claimed it


def adapters() -> list[Adapter]:
    """Return the adapters on the USB."""
    found = []
    for usb in sorted(SYS.glob("bus/usb/devices/*")):
        vendor = _text(usb / "idVendor")
        product = _text(usb / "idProduct")
        if vendor == _KONDO_VENDOR_ID and product in _ADAPTER_PRODUCT_IDS:
            ttys = list(usb.glob("*:*/ttyUSB*"))
            device = f"/dev/{ttys[0].name}" if ttys else ""
            found.append(Adapter(product, device))
    return found


def latency_timer(port: str) -> tuple[Path, int]:
    """Return the file that sets an FTDI adapter's latency, and the latency in ms.

    The latency is 0 for a port that has no such file.
    """
    path = SYS / "bus/usb-serial/devices" / Path(port).resolve().name / "latency_timer"
    return path, int(_text(path) or 0)


def other_users(port: str) -> list[str]:
    """Name the other processes that have a device open, among those that we may inspect."""
    device = os.path.realpath(port)
    is_a_pty = device.startswith("/dev/pts/")
    users = []
    for process in Path("/proc").glob("[0-9]*"):
        files = _open_files(process)
        is_its_emulator = is_a_pty and not files.isdisjoint(_PTY_MASTERS)
        is_this_process = process.name == str(os.getpid())
        if device in files and not is_its_emulator and not is_this_process:
            users.append(f"{_text(process / 'comm')} (process {process.name})")
    return users


def _open_files(process: Path) -> set[str]:
    """Return the paths that a process has open. psutil cannot do this, since it omits devices."""
    files = set()
    with contextlib.suppress(OSError):
        for descriptor in (process / "fd").iterdir():
            with contextlib.suppress(OSError):
                files.add(str(descriptor.readlink()))
    return files


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
