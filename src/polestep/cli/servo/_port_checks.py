"""What `doctor` can tell about the adapter and its port."""

import errno
import grp
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from polestep.kondo.wire.adapter import adapters, latency_timer
from polestep.kondo.wire.port import PortError
from polestep.settings.errors import listing
from polestep.settings.shipped_files import shipped


class Finding(NamedTuple):
    """One result of `doctor`."""

    text: str
    fix: str = ""  # empty when all is well
    optional: bool = False  # the robot works without the fix

    @classmethod
    def from_message(cls, message: str, optional: bool = False) -> "Finding":
        """Make one from a message whose first sentence is the problem, and the rest its fix."""
        problem, _, fix = message.partition(". ")
        return cls(f"{problem}.", fix, optional)

    @property
    def mark(self) -> str:
        """The word that stands before the text."""
        if not self.fix:
            return "ok"
        return "note" if self.optional else "PROBLEM"


def check_latency(port: str) -> Iterator[Finding]:
    """Judge the latency timer, if the adapter has one."""
    timer, latency = latency_timer(port)
    if latency > 1:
        yield Finding(
            f"The adapter's latency timer is {latency} ms, too slow for servos at 50 Hz.",
            f"For now: echo 1 | sudo tee {shlex.quote(str(timer))}\n{_install_rule()}",
        )
    elif latency:
        yield Finding("The adapter's latency timer is 1 ms.")


def why_closed(port: str, error: PortError) -> Finding:
    """Explain a port that does not open."""
    if error.busy:
        return Finding(f"{port} is busy.", f"To see who has it: sudo fuser -v {shlex.quote(port)}")
    if error.code == errno.EACCES:
        return Finding(
            f"No permission to open {port}.",
            f"Run this, then log in again: sudo usermod -aG {_group(port)} $USER",
        )
    if error.code != errno.ENOENT:
        return Finding(f"{port} does not open.", str(error))
    found = adapters()
    if not found:
        return Finding(
            f"{port} is missing, and no Kondo adapter is on the USB.",
            "Plug the adapter in, or name another device with --port.",
        )
    devices = [adapter.device for adapter in found if adapter.device]
    if devices:
        return Finding(
            f"{port} is missing, but there is a Kondo adapter at {listing(devices)}.",
            f"For now, give --port {devices[0]}\n{_install_rule()}",
        )
    return Finding(
        f"The Kondo adapter 165c:{found[0].product} is plugged in, but is not bound to a driver.",
        _install_rule(),
    )


def _group(port: str) -> str:
    """Return the group to join for a device. If that is root's or unknown, it is `dialout`."""
    try:
        group = Path(port).stat().st_gid
        return grp.getgrgid(group).gr_name if group else "dialout"
    except (OSError, KeyError):
        return "dialout"


def _install_rule() -> str:
    return (
        "Install the udev rule, then unplug the adapter and plug it in again:\n"
        f"  sudo cp {shlex.quote(str(shipped('config/70-kondo.rules')))} /etc/udev/rules.d/\n"
        "  sudo udevadm control --reload"
    )
