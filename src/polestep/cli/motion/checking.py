"""`polestep motion list` and `check`. Neither opens a port."""

import argparse
import importlib.util
import math
from collections.abc import Mapping

from polestep.cli.servo._actions import Actions, add_action, aligned
from polestep.cli.servo._setup import RobotSetup
from polestep.kondo.calibration.mounting import reach
from polestep.kondo.motions.library import MotionRequest, read_speed, saved_motions
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.motion_file import read_motion
from polestep.rig.config.loader import Config
from polestep.settings.errors import UserError, listing, one_line
from polestep.settings.optional import how_to_install


def add_actions(actions: Actions) -> None:
    """Add the two actions."""
    add_action(actions, list_, port=False, baud=False)
    check_parser = add_action(actions, check, port=False, baud=False)
    add_request(check_parser)


def add_request(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `request_of` reads."""
    parser.add_argument("name", metavar="NAME", help="a saved motion")
    parser.add_argument("--mirror", action="store_true", help="exchange left and right")
    parser.add_argument("--speed", default=1.0, metavar="X", help="0.5 is half as fast")


def request_of(args: argparse.Namespace) -> MotionRequest:
    """Return the motion that the arguments ask for."""
    return MotionRequest(args.name, args.mirror, read_speed(args.speed))


def list_(args: argparse.Namespace) -> int:
    """List your motions and the shipped ones."""
    robot = RobotSetup(args, needs_limits=False)
    joints = robot.settings.joints
    identity = robot.identity
    saved = saved_motions()
    column = aligned(saved)
    for name, path in saved.items():
        try:
            motion = read_motion(path)
        except UserError as error:
            about = f"cannot be read: {error}"
        else:
            about = f"{motion.duration:5.1f} s  {', '.join(motion.joints)[:200]}"
            has_our_joints = all(joint in joints for joint in motion.joints)
            if not (has_our_joints and motion.is_for(identity)):
                about += " (not this robot's)"
        if not about.isprintable():
            about = one_line(about)
        print(f"{column[name]}  {about}")
    return 0


def check(args: argparse.Namespace) -> int:
    """Check a motion against the joints' limits and speed, and for the biped in physics.

    The exit code is 1 if it is another robot's, leaves the limits, is too fast, or makes the
    biped fall.
    """
    robot = RobotSetup(args)
    joints = robot.calibration.joints
    max_speed = robot.settings.max_speed
    motion = request_of(args).load(joints, robot.identity)
    limits = {name: reach(joint) for name, joint in joints.items()}
    print(f"{motion.source}: {len(motion.times)} keyframes in {motion.duration:.2f} s\n")
    _print_ranges(motion, limits)

    faults = motion.faults(limits, max_speed)
    try:
        motion.check_robot(robot.identity)
    except UserError as error:
        faults.append(str(error))
    if faults:
        print("", *faults, sep="\n")
        return 1
    print(f"\nIt keeps within the limits, and within the max_speed of {max_speed:g} rad/s.")
    if robot.config.rig.physics and not _stays_up(robot.config, motion):
        return 1
    return 0


def _print_ranges(motion: Motion, limits: Mapping[str, tuple[float, float]]) -> None:
    """Print a table of how far and how fast each joint moves, beside its limits (rad)."""
    row = "{}  {:>18}  {:>18}  {:>11}"
    column = aligned(["Joint", *motion.joints])
    print(row.format(column["Joint"], "Moves", "Limits", "Top speed"))
    speeds = motion.top_speeds().max(axis=0)
    for name, angles, speed in zip(motion.joints, motion.angles.T, speeds, strict=True):
        moves = _span(angles.min(), angles.max())
        print(row.format(column[name], moves, _span(*limits[name]), f"{speed:.2f} rad/s"))


def _span(low: float, high: float) -> str:
    return f"{math.degrees(low):.1f}° to {math.degrees(high):.1f}°"


def _stays_up(config: Config, motion: Motion) -> bool:
    """Play the motion in physics, and print the outcome. Return False only if the biped falls."""
    if not importlib.util.find_spec("mujoco"):
        print(f"Its balance was not checked, since that needs mujoco. {how_to_install('mujoco')}")
        return True
    from polestep.biped.physics.offline import OfflineBiped

    biped = OfflineBiped(config=config.with_overrides(["motion=stand"]))
    left_out = biped.settings.extra_joints
    if all(joint in left_out for joint in motion.joints):
        print("It moves no leg. Physics has no other joints, so the balance was not checked.")
        return True
    started = biped.now
    biped.play_saved(motion)
    where = "In physics, with the legs alone," if left_out else "In physics"
    if biped.fell:
        print(f"{where} it falls, {biped.now - started:.1f} s after it leaves the standing pose.")
    else:
        print(f"{where} it stays upright, and tilts by {biped.worst_tilt:.0f}° at most.")
    if left_out:
        print(
            f"Physics left out {listing(left_out)}, and took their mass as fixed in the body. "
            "So it does not show whether they upset the balance, or strike anything."
        )
    return not biped.fell
