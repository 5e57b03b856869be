"""`polestep servo calibrate`."""

import argparse
import math
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace

from polestep.biped.legs.standing import why_it_cannot_stand
from polestep.cli.servo._actions import Actions, add_action, add_servos, all_joints, ask, confirm
from polestep.cli.servo._calibration_poses import Poses, poses_for
from polestep.cli.servo._setup import RobotSetup, fingerprints_of, require_answers, urdf_values
from polestep.kondo.calibration.calibration import Calibration, new_robot_name
from polestep.kondo.calibration.fingerprints import other_servos, why_not_as_calibrated
from polestep.kondo.calibration.mounting import lost_travel, to_count
from polestep.kondo.motions.mirroring import other_side, side_of
from polestep.kondo.safety.servo import Servo
from polestep.kondo.servos.urdf_joints import urdf_axes
from polestep.kondo.wire import frames
from polestep.kondo.wire.bus import Bus
from polestep.settings.errors import UserError, listing

_LEAST_TURN = math.radians(10)
_MOST_DIFFERENCE = math.radians(20)  # between two turns that count as mirror images


def add_actions(actions: Actions) -> None:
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
    axes = urdf_axes(urdf_values(args))
    with robot.opened(args.servos) as opened:
        buses = {servo.name: each.bus for each in opened for servo in each.servos}
        servos = [servo for each in opened for servo in each.servos]
        spare = [servo for servo in servos if servo.name not in robot.settings.joints]
        if spare:
            raise UserError(f"No joint has {listing(spare)}. Run: polestep servo set-id JOINT")
        require_answers(opened)
        new_name = _name_of_another_robot(robot.calibration, fingerprints_of(opened), args.replace)
        confirm(args, "Each joint will go limp in turn. Is the robot lying down or supported?")
        poses = {name: poses_for(name, robot.calibration.joints[name], axes) for name in buses}
        calibrator = _Calibrator(robot, buses, new_name)
        for name in buses:
            calibrator.calibrate(name, poses[name])
        for name in calibrator.done:
            if not (poses[name].is_in_an_arm or poses[name].is_in_a_leg):
                calibrator.compare_with_partner(name)
    _sum_up(robot, [name for name in calibrator.done if not poses[name].is_in_a_leg])
    return 0


def save_or_show(
    calibration: Calibration, changed: Iterable[str], keep_previous: bool = True
) -> None:
    """Save a calibration. If that fails, print the lines of the joints that have changed."""
    try:
        calibration.save(keep_previous)
    except UserError as error:
        print(f"\n{calibration.lines_of(changed)}\n", flush=True)
        raise UserError(
            f"{error} Then put the lines above under `joints` in {calibration.path}"
        ) from None


def _name_of_another_robot(
    calibration: Calibration, found: Mapping[str, str], may_replace: bool
) -> str:
    """Return a new name for the robot if all its servos are new, or else "".

    A robot with several servos that are all new is another robot, and must not inherit the motions.
    Unless the user `may_replace` servos, any new one raises UserError.
    """
    known = calibration.known_fingerprints
    replaced = {name: found[name] for name in other_servos(known, found)}
    if replaced and not may_replace:
        raise UserError(why_not_as_calibrated(known, replaced, calibration.joints))
    if len(replaced) < max(2, len(known)):
        return ""
    print("Every servo is new, so this counts as another robot. See: polestep motion adopt --help")
    return new_robot_name(calibration.path, next(iter(replaced.values())))


class _Calibrator:
    """Keeps `robot.calibration` and its file up to date. `done` are the joints measured so far."""

    def __init__(self, robot: RobotSetup, buses: Mapping[str, Bus], new_name: str) -> None:
        self.done: list[str] = []
        self._robot = robot
        self._buses = buses  # by joint
        self._new_name = new_name  # for the robot, if it is to have another

    def calibrate(self, name: str, poses: Poses) -> None:
        """Measure one joint and save it, unless the user skips it."""
        was_calibrated = name not in self._robot.calibration.missing
        if poses.is_in_an_arm and was_calibrated:
            poses = poses._replace(zero=f"it at the same zero as before, usually {poses.zero}")
        result = self._measure_as_in_the_file(name, poses)
        if not result:
            return
        zero, count_sign = result
        old = self._robot.calibration
        direction = _direction(old, name, poses, count_sign)
        print(f"  Found: zero {zero}, direction {direction:+d}.", flush=True)
        image = self._buses[name].eeprom(old.joints[name].id)
        new = old.with_joint(name, zero, direction, image)
        if poses.is_in_an_arm:
            new = new.with_outward(name, count_sign)
            change = "grows" if direction == count_sign else "falls"
            print(f"  Its angle {change} as you {poses.turn}.")
        elif was_calibrated and direction != old.joints[name].direction:
            print(
                "  Warning: its direction has changed. Unless you have refitted or changed the "
                "servo, its motions and limits now go the other way."
            )
        self._save(new, [name])
        self.done.append(name)
        note = lost_travel(name, new.joints[name])
        if note:
            print(f"  Warning: {note}")

    def compare_with_partner(self, name: str) -> None:
        """Learn how a left joint and its right one are mirrored, if both have just been done."""
        pair = [name, other_side(name)]
        if side_of(name) != "left" or pair[1] not in self.done:
            return
        print(f"\nTo play mirrored motions, {listing(pair)} must be compared.")
        instruction = "Hold both about 30° from zero, as mirror images of each other."
        try:
            if _is_skipped(instruction):
                return
        except UserError:  # the answers have run out, and all else is saved
            return
        angles = [self._servo(joint).free() for joint in pair]
        sizes = [abs(angle) for angle in angles]
        if min(sizes) < _LEAST_TURN or max(sizes) - min(sizes) > _MOST_DIFFERENCE:
            degrees = listing(f"{math.degrees(angle):.0f}°" for angle in angles)
            print(f"  They are at {degrees}. Each must be over 10° from zero, and both as far.")
            return
        _reload(self._robot)
        new = self._robot.calibration
        for joint, angle in zip(pair, angles, strict=True):
            angle_sign = 1 if angle > 0 else -1
            new = new.with_outward(joint, angle_sign * new.joints[joint].direction)
        self._save(new, pair)

    def _servo(self, name: str) -> Servo:
        return Servo(self._buses[name], name, self._robot.calibration.joints[name])

    def _measure_as_in_the_file(self, name: str, poses: Poses) -> tuple[int, int] | None:
        """Measure a joint, and then read the file again, so that an edit made meanwhile is kept."""
        while True:
            servo = self._servo(name)
            result = _measure(servo, poses)
            _reload(self._robot)
            id_now = self._robot.calibration.joints[name].id
            if id_now == servo.joint.id:
                return result
            print(f"  The file now gives {name} the ID {id_now}. Once more:")

    def _save(self, calibration: Calibration, changed: list[str]) -> None:
        if self._new_name:
            calibration = replace(calibration, stored_name=self._new_name)
        save_or_show(calibration, changed, keep_previous=not self.done)
        self._robot.calibration = calibration
        print("  Saved.")


def _direction(calibration: Calibration, name: str, poses: Poses, count_sign: int) -> int:
    """Return a joint's direction, given the sign of the count's change in the turn.

    An arm that was calibrated before keeps the sense of its angle, which its motions rely on.
    """
    if not poses.is_in_an_arm or name in calibration.missing:
        return count_sign * poses.sign
    angle_sign = calibration.identity.outward.get(name)
    if angle_sign is None:  # the user chose the direction, and no turn was on record
        return calibration.joints[name].direction
    return count_sign * angle_sign


def _sum_up(robot: RobotSetup, new_joints: list[str]) -> None:
    """Say what is wrong or left to do. `new_joints` were just calibrated, and are in no leg."""
    calibration = robot.calibration
    outward = calibration.identity.outward
    unmirrored = []
    for name in new_joints:
        pair = [name, other_side(name)]
        has_partner = pair[1] != name and pair[1] in calibration.joints
        if has_partner and not set(pair) <= outward.keys():
            unmirrored += pair
    if unmirrored:
        words = shlex.join(dict.fromkeys(unmirrored))
        print(
            f"\nBefore you mirror a motion of these joints, run: polestep servo calibrate {words}"
        )
    if calibration.look_alike_note:
        print(f"\nWarning: {calibration.look_alike_note}")
    reason = why_it_cannot_stand(robot.settings, calibration.joints)
    if reason:
        print(f"\n{reason}")
    if calibration.missing:
        print(f"\nStill to calibrate: {listing(calibration.missing)}.")
    else:
        done = all_joints(len(calibration.joints), "is calibrated", "are calibrated")
        print(f"\n{done}, in {calibration.path}")


def _reload(robot: RobotSetup) -> None:
    """Read the calibration file again. While it has an error, ask the user to correct it."""
    while True:
        try:
            robot.calibration = Calibration.load(robot.settings)
            return
        except UserError as error:
            ask(f"  {error}\n  Correct the file, then press Enter:")


def _measure(servo: Servo, poses: Poses) -> tuple[int, int] | None:
    """Return the zero and the sign of the count's change in the turn, or None for a skip."""
    side = side_of(servo.name)
    servo.free()
    where = f" It is on the robot's {side}." if side else ""
    print(f"\n{servo} is limp.{where}")
    while True:
        zero = _count_after(servo, f"Hold {poses.zero}.")
        if zero is None:
            return None
        if not frames.LOWEST <= zero <= frames.HIGHEST:
            print("  That is past the end of the servo's range. Refit the horn nearer its middle.")
            continue
        turned = _count_after(servo, f"Now {poses.turn}, by about 30°.")
        if turned is None:
            return None
        if abs(turned - zero) >= _LEAST_TURN * frames.COUNTS_PER_RAD:
            count_sign = 1 if turned > zero else -1
            return zero, count_sign
        print(f"  It turned less than 10°. Is ID {servo.joint.id} on this joint? Once more:")


def _count_after(servo: Servo, instruction: str) -> int | None:
    """Give an instruction, and return the servo's position after it, or None for a skip."""
    if _is_skipped(instruction):
        return None
    servo.forget()
    return round(to_count(servo.joint, servo.free()))


def _is_skipped(instruction: str) -> bool:
    return ask(f"  {instruction} Press Enter, or s to skip:").startswith("s")
