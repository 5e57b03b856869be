"""`polestep servo calibrate`."""

import argparse
import math
from typing import Any

from polestep.biped.standing import why_it_cannot_stand
from polestep.cli.servo._actions import add_action, add_servos, all_joints, ask, confirm
from polestep.cli.servo._setup import RobotSetup, require_answers
from polestep.errors import UserError, listing
from polestep.kondo import frames
from polestep.kondo.bus import Bus
from polestep.kondo.calibration import Calibration
from polestep.kondo.mounting import lost_travel, to_count
from polestep.kondo.servo import Servo

_LEAST_TURN = math.radians(10) * frames.COUNTS_PER_RAD
_POSES = {  # angle zero, and the way in which the angle grows
    "hip_yaw": ("the toes straight ahead", "turn the toes to the robot's left"),
    "hip_roll": ("the leg straight down, seen from the front", "swing the leg to the robot's left"),
    "hip_pitch": ("the thigh straight down, seen from the side", "swing the thigh backwards"),
    "knee": ("the shank in line with the thigh", "bend the knee, so that the foot goes backwards"),
    "ankle_pitch": ("the sole square to the shank, seen from the side", "point the toes down"),
    "ankle_roll": (
        "the sole square to the shank, seen from the front",
        "lift the edge of the sole that is on the robot's left",
    ),
}
_ANY_JOINT = ("it where its angle is to be 0", "turn it the way in which its angle is to grow")


def add_actions(actions: Any) -> None:
    """Add `calibrate`."""
    parser = add_action(actions, calibrate, asks=True)
    add_servos(parser)
    parser.add_argument(
        "--replace", action="store_true", help="the joint has a new servo in place of its old one"
    )


def calibrate(args: argparse.Namespace) -> int:
    """Find each joint's zero and direction by hand, and save them.

    The servo is limp throughout, and is never driven. Each joint is saved as soon as it is done.
    """
    robot = RobotSetup(args)
    with robot.opened(args.servos) as opened:
        buses = {servo: each.bus for each in opened for servo in each.servos}
        if spare := [servo for servo in buses if servo.name not in robot.settings.joints]:
            raise UserError(f"No joint has {listing(spare)}. Run: polestep servo set-id JOINT")
        require_answers(opened)
        if not args.replace:
            robot.refuse_other_servos(opened)
        confirm(args, "Each joint will go limp in turn. Is the robot lying down or supported?")
        saved_any = False
        for servo, bus in buses.items():
            name = servo.name
            if not (result := _measure_as_in_the_file(robot, bus, name)):
                continue
            image = bus.eeprom(robot.calibration.joints[name].id)
            robot.calibration = robot.calibration.with_joint(name, *result, image)
            robot.calibration.save(keep_previous=not saved_any)
            saved_any = True
            print(f"  Saved: zero {result[0]}, direction {result[1]:+d}.")
            if note := lost_travel(name, robot.calibration.joints[name]):
                print(f"  Warning: {note}")
    calibration = robot.calibration
    if reason := why_it_cannot_stand(robot.settings, calibration.joints):
        print(f"\n{reason}")
    if calibration.missing:
        print(f"\nStill to calibrate: {listing(calibration.missing)}.")
    else:
        done = all_joints(len(calibration.joints), "is calibrated", "are calibrated")
        print(f"\n{done}, in {calibration.path}")
    return 0


def _measure_as_in_the_file(robot: RobotSetup, bus: Bus, name: str) -> tuple[int, int] | None:
    """Measure a joint, and then read the file again, so that an edit made meanwhile is kept."""
    while True:
        servo = Servo(bus, name, robot.calibration.joints[name])
        result = _measure(servo)
        _reload(robot)
        if (now := robot.calibration.joints[name].id) == servo.joint.id:
            return result
        print(f"  The file now gives {name} the ID {now}. Once more:")


def _reload(robot: RobotSetup) -> None:
    while True:
        try:
            robot.calibration = Calibration.load(robot.settings)
            return
        except UserError as error:
            ask(f"  {error}\n  Correct the file, then press Enter:")


def _measure(servo: Servo) -> tuple[int, int] | None:
    """Return the zero and the direction, or None if the user skips the joint."""
    side = {"l_": "left", "r_": "right"}.get(servo.name[:2])
    zero_pose, turn = _POSES.get(servo.name[2:] if side else "", _ANY_JOINT)
    servo.free()
    print(f"\n{servo} is limp." + (f" It is on the robot's {side}." if side else ""))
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
