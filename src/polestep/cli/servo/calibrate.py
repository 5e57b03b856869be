"""`polestep servo calibrate`."""

import argparse
import math
from typing import Any

from polestep.biped.standing import why_it_cannot_stand
from polestep.cli.servo._setup import Setup, add_action, add_servos, ask, confirm
from polestep.errors import UserError
from polestep.kondo import frames
from polestep.kondo.bus import Bus
from polestep.kondo.calibration import Calibration
from polestep.kondo.mounting import lost_travel, to_count
from polestep.kondo.servo import Servo, listing

_LEAST_TURN = math.radians(10) * frames.COUNTS_PER_RAD
_POSES = {  # angle zero, and the way in which the angle grows
    "hip_roll": ("the leg straight down, seen from the front", "swing the leg to the robot's left"),
    "hip_pitch": ("the thigh straight down, seen from the side", "swing the thigh backwards"),
    "knee": ("the shank in line with the thigh", "bend the knee, so that the foot goes backwards"),
    "ankle_pitch": ("the sole square to the shank, seen from the side", "point the toes down"),
    "ankle_roll": (
        "the sole square to the shank, seen from the front",
        "lift the edge of the sole that is on the robot's left",
    ),
}


def add_actions(actions: Any) -> None:
    """Add `calibrate`."""
    add_servos(add_action(actions, calibrate, asks=True))


def calibrate(args: argparse.Namespace) -> int:
    """Find each joint's zero and direction by hand, and save them.

    The servo is limp throughout, and is never driven. Each joint is saved as soon as it is done.
    """
    setup = Setup(args)
    with setup.bus() as bus:
        servos = setup.servos(bus, args.servos)
        if spare := [servo for servo in servos if servo.name not in setup.settings.joints]:
            raise UserError(f"No joint has {listing(spare)}. Run: polestep servo set-id JOINT")
        setup.require(servos)
        confirm(args, "Each joint will go limp in turn. Is the robot lying down or supported?")
        saved_any = False
        for name in [servo.name for servo in servos]:
            if not (result := _measure_as_in_the_file(setup, bus, name)):
                continue
            setup.calibration = setup.calibration.with_joint(name, *result)
            setup.calibration.save(keep_previous=not saved_any)
            saved_any = True
            print(f"  Saved: zero {result[0]}, direction {result[1]:+d}.")
            if note := lost_travel(name, setup.calibration.joints[name]):
                print(f"  Warning: {note}")
    calibration = setup.calibration
    if reason := why_it_cannot_stand(setup.settings, calibration.joints):
        print(f"\n{reason}")
    if calibration.missing:
        print(f"\nStill to calibrate: {listing(calibration.missing)}.")
    else:
        print(f"\nAll ten joints are calibrated, in {calibration.path}")
    return 0


def _measure_as_in_the_file(setup: Setup, bus: Bus, name: str) -> tuple[int, int] | None:
    """Measure a joint, and then read the file again, so that an edit made meanwhile is kept."""
    while True:
        (servo,) = setup.servos(bus, [name])
        result = _measure(servo)
        _reload(setup)
        if setup.ids()[name] == servo.joint.id:
            return result
        print(f"  The file now gives {name} the ID {setup.ids()[name]}. Once more:")


def _reload(setup: Setup) -> None:
    while True:
        try:
            setup.calibration = Calibration.load(setup.settings)
            return
        except UserError as error:
            ask(f"  {error}\n  Correct the file, then press Enter:")


def _measure(servo: Servo) -> tuple[int, int] | None:
    """Return the zero and the direction, or None if the user skips the joint."""
    zero_pose, turn = _POSES[servo.name[2:]]
    servo.free()
    print(f"\n{servo} is limp. It is on the robot's {'left' if servo.name[0] == 'l' else 'right'}.")
    while (zero := _count_after(servo, f"Hold {zero_pose}.")) is not None:
        if not frames.LOWEST <= zero <= frames.HIGHEST:
            print("  That is past the end of the servo's range. Refit the horn nearer its middle.")
        elif (turned := _count_after(servo, f"Now {turn}, by about 30°.")) is None:
            break
        elif abs(turned - zero) < _LEAST_TURN:
            print(f"  It turned less than 10°. Is ID {servo.joint.id} on this joint? Once more:")
        else:
            return zero, 1 if turned > zero else -1
    return None


def _count_after(servo: Servo, instruction: str) -> int | None:
    if ask(f"  {instruction} Press Enter, or s to skip:").startswith("s"):
        return None
    servo.forget()
    return round(to_count(servo.joint, servo.free()))
