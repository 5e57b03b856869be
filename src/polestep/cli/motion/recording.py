"""`polestep motion record`."""

import argparse
import contextlib
import math
import select
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polestep.cli._keys import ignore_endings
from polestep.cli.servo._actions import add_action, confirm
from polestep.cli.servo._setup import RobotSetup, require_answers
from polestep.kondo.calibration.mounting import reach
from polestep.kondo.motions.library import path_to_save
from polestep.kondo.motions.motion import ROUNDING, Motion
from polestep.kondo.motions.motion_file import (
    LONGEST,
    most_keyframes,
    motion_text,
    read_motion,
    write_motion,
)
from polestep.kondo.motions.thinning import thinned
from polestep.kondo.safety.servo import Servo
from polestep.kondo.wire.bus import Bus
from polestep.kondo.wire.frames import BadReply
from polestep.settings.errors import UserError, listing, printable
from polestep.settings.fields import read_names, read_number

_SAMPLE_PERIOD = 0.02  # s
_ENDS = ("q", "quit", "done")
Pose = tuple[float, list[float]]  # a time, and each joint's angle


def add_actions(actions: Any) -> None:
    """Add `record`."""
    add = add_action(actions, record, asks=True).add_argument
    add("name", metavar="NAME", help="what to call the motion")
    add("--joints", nargs="+", default=[], metavar="JOINT", help="default: every joint")
    add("--interval", default=1.0, metavar="S", help="between two keyframes (default: 1)")
    add("--continuous", action="store_true", help="record all that you do, until Enter")
    add("--duration", metavar="S", help="record continuously for this long")


def record(args: argparse.Namespace) -> int:
    """Make joints limp, and save the poses that you put them in.

    Each Enter takes a keyframe. The other joints are left as they are. No servo is driven.
    """
    path, robot = path_to_save(args.name), RobotSetup(args)
    interval = _read_seconds("--interval", args.interval)
    duration = _read_seconds("--duration", args.duration) if args.duration else math.inf
    with robot.opened(read_names("--joints", ",".join(args.joints))) as opened:
        servos = _usable(robot, require_answers(opened))
        robot.refuse_other_servos(opened)
        if path.exists():
            whose = _whose(path, robot)
            confirm(args, f"{path} exists{whose}, and will be kept as {path.name}.previous. Go on?")
        confirm(args, f"{listing(s.name for s in servos)} will go limp. Is the robot supported?")
        _pose_of(servos)
        is_continuous, poses = bool(args.continuous or args.duration), list[Pose]()
        if is_continuous:
            source = _samples(servos, opened[0].bus, duration)
        else:
            source = _keyframes(servos, interval)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                for pose in source:
                    poses.append(pose)  # one at a time, so that a fault loses none
        finally:
            ignore_endings()
            if has_enough := len(poses) >= (2 if is_continuous else 1):
                _save(path, _motion(args.name, servos, poses), robot, is_continuous)
    if not has_enough:
        raise UserError(
            "Nothing was recorded, so nothing was saved. With no terminal, give --duration."
        )
    print(f"The joints are still limp. Next: polestep motion check {args.name}")
    return 0


def _read_seconds(option: str, value: object) -> float:
    return read_number(option, value, "s", low=0.02, high=LONGEST)


def _usable(robot: RobotSetup, servos: list[Servo]) -> list[Servo]:
    """Angles that are taken before the calibration would mean another pose after it."""
    if spare := [servo for servo in servos if servo.name not in robot.settings.joints]:
        raise UserError(f"No joint has {listing(spare)}. Run: polestep servo set-id JOINT")
    if refusal := robot.calibration.refusal_for([servo.name for servo in servos]):
        raise UserError(refusal)
    return servos


def _whose(path: Path, robot: RobotSetup) -> str:
    """All robots share one folder of motions, so the name may be taken by another's."""
    with contextlib.suppress(UserError):
        earlier = read_motion(path)
        if not earlier.is_for(robot.identity):
            return f" for another robot, {printable(earlier.robots[0])}"
    return ""


def _pose_of(servos: Sequence[Servo]) -> list[float]:
    """A free is answered with the position, also by ICS 3.5."""
    angles = []
    for servo in servos:
        try:
            angles.append(servo.free())
        except BadReply as error:
            raise UserError(f"{servo} stopped answering ({error}). Check its power.") from None
    return angles


def _keyframes(servos: Sequence[Servo], interval: float) -> Iterator[Pose]:
    print("Pose the joints, and press Enter for each keyframe. Type q to end.")
    print(f"Each comes {interval:g} s after the last, unless you type other seconds first.")
    time, count = 0.0, 0
    while count < most_keyframes(len(servos)):
        try:
            answer = input(f"Keyframe {count + 1}: ").strip().lower()
            if answer in _ENDS:
                return
            seconds = _read_seconds("The time", answer) if answer else interval
        except EOFError:
            return
        except UserError as error:
            print(f"  {error}. Press Enter alone, or type q.")
            continue
        if (time := time + seconds if count else 0.0) > LONGEST:
            break
        for servo in servos:
            servo.forget()  # so that two readings must agree
        yield time, (pose := _pose_of(servos))
        angles = (f"{s.name} {math.degrees(q):.1f}°" for s, q in zip(servos, pose, strict=True))
        print(f"  At {time:g} s: {', '.join(angles)}")
        count += 1
    print("A motion can be no longer than this.")


def _samples(servos: Sequence[Servo], bus: Bus, duration: float) -> Iterator[Pose]:
    until = f"for {duration:g} s" if math.isfinite(duration) else "until you press Enter"
    print(f"Recording {until}. Move the joints.", flush=True)
    start = bus.clock()
    while (time := round(bus.clock() - start, 2)) <= min(duration, LONGEST):
        yield time, _pose_of(servos)
        if math.isinf(duration) and select.select([sys.stdin], [], [], 0)[0]:
            sys.stdin.readline()
            return
        bus.pause(start + time + _SAMPLE_PERIOD - bus.clock())


def _motion(name: str, servos: Sequence[Servo], poses: Sequence[Pose]) -> Motion:
    times, angles = zip(*poses, strict=True)
    return Motion(name, tuple(servo.name for servo in servos), np.array(times), np.array(angles))


def _save(path: Path, recorded: Motion, robot: RobotSetup, is_continuous: bool) -> None:
    """Save the motion within the limits, which a hand can pass. If that fails, print it.

    The file comes first, since nothing can be printed once the terminal is closed.
    """
    low, high = np.transpose([reach(robot.calibration.joints[name]) for name in recorded.joints])
    motion = replace(recorded, angles=np.clip(recorded.angles, low, high))
    cuts = np.abs(motion.angles - recorded.angles).max(axis=0)
    if is_continuous:
        motion = thinned(motion, most_keyframes(len(motion.joints)))
    motion = replace(motion, robots=(robot.identity.name,))
    try:
        write_motion(path, motion)
    except UserError as error:
        print(f"\n{motion_text(motion)}", flush=True)
        raise UserError(f"{error} Then save the motion that is printed above as {path}") from None
    print(f"\nSaved {len(motion.times)} keyframes, of {motion.duration:.1f} s, in {path}")
    for name, cut in zip(motion.joints, cuts, strict=True):
        if cut > ROUNDING:
            print(
                f"{name} went {math.degrees(cut):.1f}° past its limit, and is saved at the limit."
            )
