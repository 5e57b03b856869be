"""`polestep servo doctor`."""

import argparse
import errno
import grp
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from polestep.cli.servo._robot import Robot, add_action
from polestep.config.share import shipped
from polestep.kondo.adapter import adapters, latency_timer, other_users
from polestep.kondo.port import PortError
from polestep.kondo.servo import listing


class _Finding(NamedTuple):
    text: str
    fix: str = ""  # empty when all is well


def add_actions(actions: Any) -> None:
    """Add `doctor`."""
    add_action(actions, doctor)


def doctor(args: argparse.Namespace) -> int:
    """Check the adapter, the port and the servos, and give the fix for each problem.

    Nothing moves or goes limp. The exit code is 1 if there is a problem.
    """
    robot, code = Robot(args), 0
    for text, fix in _examine(robot):
        print(f"{'PROBLEM' if fix else 'ok':<8} {text}", flush=True)
        if fix:
            code = 1
            print("\n".join(f"{'':<9}{line}" for line in fix.splitlines()))
    return code


def _examine(robot: Robot) -> Iterator[_Finding]:
    port, bus = robot.port, robot.bus()
    if users := other_users(port):  # opening it would disturb them
        yield _Finding(f"{port} is busy.", f"End {listing(users)}.")
        return
    try:
        bus.open()
    except PortError as error:
        yield _why_closed(port, error)
        return
    try:
        yield _Finding(f"{port} opens.")
        timer, latency = latency_timer(port)
        if latency > 1:
            yield _Finding(
                f"The adapter's latency timer is {latency} ms, too slow for ten servos at 50 Hz.",
                f"For now: echo 1 | sudo tee {shlex.quote(str(timer))}\n{_install_rule()}",
            )
        elif latency:
            yield _Finding("The adapter's latency timer is 1 ms.")
        ids = robot.ids()
        silent = [f"{name} (ID {servo})" for name, servo in ids.items() if not bus.ping(servo, 2)]
    finally:
        bus.close()
    yield from _examine_line(robot, bus.echo, silent)
    if not silent and (missing := robot.calibration.missing):
        yield _Finding(f"Not calibrated: {listing(missing)}.", "Run: polestep servo calibrate")


def _examine_line(robot: Robot, echo: bool | None, silent: list[str]) -> Iterator[_Finding]:
    others = robot.workbench.scan() if len(silent) == len(robot.ids()) else []
    if echo:
        yield _Finding("The adapter echoes, as Kondo's do.")
    elif echo is False or others:
        yield _Finding("There is no echo, but servos answer, as on some UART circuits.")
    else:
        yield _Finding(
            "No echo, and no reply.",
            "Set the switch of a Dual USB adapter to ICS, and check that this is its port.\n"
            "On a UART circuit with no echo, check the servos' power and wiring.\n"
            "On a Raspberry Pi use /dev/ttyAMA*, since /dev/ttyS0 has no parity.",
        )
        return
    if not silent:
        yield _Finding(f"All ten joints answer at {robot.settings.baud} baud.")
    elif others:
        yield _Finding(
            f"No joint answers at {robot.settings.baud} baud, but there is {listing(others)}.",
            "A new servo has ID 0. Connect one at a time, and run: polestep servo set-id JOINT\n"
            f"To change a baud rate: polestep servo configure ID --baud {robot.settings.baud}",
        )
    else:
        yield _Finding(
            f"Silent: {'every servo' if len(silent) == len(robot.ids()) else listing(silent)}.",
            "Check the cables and the servos' own supply of 6.0 to 7.4 V: USB does not power them."
            "\nTo look at other IDs and baud rates, run: polestep servo scan",
        )


def _why_closed(port: str, error: PortError) -> _Finding:
    if error.code in (errno.EBUSY, errno.EAGAIN):
        return _Finding(f"{port} is busy.", f"To see who has it: sudo fuser -v {shlex.quote(port)}")
    if error.code == errno.EACCES:
        return _Finding(
            f"No permission to open {port}.",
            f"Run this, then log in again: sudo usermod -aG {_group(port)} $USER",
        )
    if error.code != errno.ENOENT:
        return _Finding(f"{port} does not open.", str(error))
    if not (found := adapters()):
        return _Finding(
            f"{port} is missing, and no Kondo adapter is on the USB.",
            "Plug the adapter in, or name another device with --port.",
        )
    if devices := [adapter.device for adapter in found if adapter.device]:
        return _Finding(
            f"{port} is missing, but there is a Kondo adapter at {listing(devices)}.",
            f"For now, give --port {devices[0]}\n{_install_rule()}",
        )
    return _Finding(
        f"The Kondo adapter 165c:{found[0].product} is plugged in, but is not bound to a driver.",
        _install_rule(),
    )


def _group(port: str) -> str:
    """Return the group that may use a device. Joining root's would be no fix."""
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
