"""`polestep servo scan`."""

import argparse
import math
from typing import Any

from rich.console import Console
from rich.progress import Progress

from polestep.cli.servo._setup import Setup, add_action
from polestep.kondo import frames
from polestep.kondo.eeprom import Eeprom, Flag
from polestep.kondo.servo import listing
from polestep.kondo.workbench import Found

_ROW = "{:>2}  {:<13}  {:>7}  {:<3}  {}"


def add_actions(actions: Any) -> None:
    """Add `scan`."""
    add_action(actions, scan)


def scan(args: argparse.Namespace) -> int:
    """List the servos at every ID and baud rate, and name the joints that are missing.

    Nothing moves or goes limp. The exit code is 1 unless the bridge could reach every joint.
    """
    setup = Setup(args)
    ids, baud = setup.ids(), setup.settings.baud
    found = sorted(scan_with_progress(setup), key=lambda servo: servo[:2])
    if not found:
        print(f"No servo answers on {setup.port}. Run: polestep servo doctor")
        return 1
    print(_ROW.format("ID", "Joint", "Baud", "ICS", "Notes"))
    for servo in found:
        row = servo.id, setup.joint_of(servo.id) or "-", servo.baud, servo.version
        print(_ROW.format(*row, _note(servo, baud)).rstrip())
    usable = {servo.id for servo in found if servo.baud == baud and servo.eeprom}
    if missing := [f"{name} (ID {servo})" for name, servo in ids.items() if servo not in usable]:
        print(f"Missing at {baud} baud: {listing(missing)}.")
        return 1
    print("All ten joints answer.")
    return 0


def scan_with_progress(setup: Setup) -> list[Found]:
    """Scan everything, with a progress bar if there is a terminal."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Scanning", total=len(frames.IDS) * len(frames.BAUDS))
        found = setup.workbench.scan(progress=lambda: progress.advance(task))
    if unopened := setup.workbench.unopened:
        print(f"{setup.port} does not open at {listing(unopened)} baud, so that was not scanned.")
    return found


def _note(servo: Found, baud: int) -> str:
    if not servo.eeprom:
        return "garbled: two servos may share this ID"
    wanted = {
        f"--baud {baud}": servo.baud != baud,
        "--serial-only": not servo.eeprom.has(Flag.SERIAL_ONLY),
        "--no-rotation": servo.eeprom.has(Flag.ROTATION),
        "--reset-limits": servo.eeprom.has_limits,
    }
    options = " ".join(option for option, needed in wanted.items() if needed)
    if not options:
        return ""
    limits = f"{describe_travel(servo.eeprom)}; " if servo.eeprom.has_limits else ""
    return f"{limits}needs: polestep servo configure {servo.id} {options}"


def describe_travel(image: Eeprom) -> str:
    """Give the limits stored in a servo, in counts and in degrees from the middle of its range."""
    low, high = image.travel
    angles = (
        math.degrees((count - frames.CENTRE) / frames.COUNTS_PER_RAD) for count in (low, high)
    )
    return "limits {} to {} ({:.0f}° to {:.0f}°)".format(low, high, *angles)
