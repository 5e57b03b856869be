"""Check the biped's motions and gait against reach, joint limits, servo speed, torque and balance.

It plays them on a model with your lengths, masses and calibration, and moves no servo. With
--physics it also tries them in MuJoCo, which then has the last word. It exits with 0 if all pass
and 1 if any fails.
"""

import argparse
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from polestep.biped.legs.standing import why_it_cannot_stand, within_reach
from polestep.biped.preflight import BALANCE_MARGIN, MotionVerdict, Preflight
from polestep.biped.settings import MotionSettings
from polestep.cli._options import add_config_options
from polestep.kondo.calibration.calibration import Calibration
from polestep.kondo.calibration.mounting import lost_travel
from polestep.kondo.settings import BridgeSettings
from polestep.rig.config.loader import Config, load_config
from polestep.settings.optional import require

_BLIND_SPOTS = (
    "This quick check takes the servos to follow exactly. It cannot see their sag or backlash, "
    "slipping feet, or parts that collide, and it may refuse a motion that only rocks the robot."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep preflight`."""
    add_config_options(parser)
    parser.add_argument("--physics", action="store_true", help="also try each motion in MuJoCo")


def run(args: argparse.Namespace) -> int:
    """Print each motion's margins, what fails, and the fastest safe walk."""
    if args.physics:
        require("--physics", "mujoco")
    config = load_config("biped", args.params, args.set)
    motions = config.settings("biped_motion", MotionSettings)
    bridge = config.settings("krs3301_bridge", BridgeSettings)
    calibration = Calibration.load(bridge)
    if calibration.stored:
        print(f"Using the calibration in {calibration.path}")
    if reason := why_it_cannot_stand(bridge, calibration.joints):
        print(reason)
        return 1
    for name, joint in calibration.joints.items():
        if note := lost_travel(name, joint):
            print(note)
    mounted = replace(motions, joints=within_reach(motions.joints, calibration.joints))
    preflight = Preflight(mounted, bridge.max_speed)
    verdicts = preflight.verdicts()
    table = Table("motion", "", "to limits", "speed", "torque", "balance", box=box.SIMPLE_HEAD)
    for name, verdict in verdicts.items():
        table.add_row(name, _mark(bool(verdict.faults)), *_figures(verdict))
    speed, torque = f"≤ {preflight.speed_limit:g}", f"≤ {preflight.torque_limit:.2f}"
    table.add_row("allowed", "", "≥ 0", speed, torque, f"≥ {1000 * BALANCE_MARGIN:g}", style="dim")
    Console().print(table)

    faults = [f"{name}: {fault}." for name, verdict in verdicts.items() for fault in verdict.faults]
    ahead, aside = preflight.fastest_walk()
    if ahead is None or aside is None:
        advice = "Fastest safe walk: none, since marching fails. Put that right first."
    else:
        advice = (
            f"Fastest safe walk: {ahead:.3f} m/s forward or back, {aside:.3f} m/s sideways.\n"
            "Keep gait.max_speed and gait.max_side_speed within those."
        )
    print(*faults, advice, sep="\n")
    print(f"\n{_BLIND_SPOTS}")
    for doubt in preflight.doubts(verdicts):
        print(f"Warning: {doubt}.")
    if args.physics:
        limits = [f"joints.{n}.limits={list(joint.limits)}" for n, joint in mounted.joints.items()]
        return _run_in_physics(config.with_overrides(limits), preflight, motions.use_imu)
    print("To try the motions in MuJoCo, add --physics.")
    return 1 if faults else 0


def _run_in_physics(config: Config, preflight: Preflight, has_imu: bool) -> int:
    """A robot must stay up without its IMU too, since that may be absent, or fail."""
    from polestep.biped.physics.trials import try_in_physics

    ways = {"without an IMU": False} | ({"with an IMU": True} if has_imu else {})
    table = Table("in physics", "", *(f"tilt {way}" for way in ways), box=box.SIMPLE_HEAD)
    faults, out_of_reach = [], preflight.out_of_reach()
    with Console().status("Trying the motions in MuJoCo"):
        for name, motion in preflight.motions.items():
            if name in out_of_reach:
                faults.append(f"{name}: it is out of reach.")
                table.add_row(name, _mark(fails=True))
                continue
            trials = {way: try_in_physics(config, motion, imu) for way, imu in ways.items()}
            faults += [f"{name}, {way}: {t.fault}." for way, t in trials.items() if t.fault]
            tilts = ("-" if trial.fault else f"{trial.tilt:.1f}°" for trial in trials.values())
            table.add_row(name, _mark(any(trial.fault for trial in trials.values())), *tilts)
    Console().print(table)
    print(*faults or ["It stays up in every motion. That is still only simulation."], sep="\n")
    return 1 if faults else 0


def _mark(fails: bool) -> Text:
    return Text("FAIL", "bold red") if fails else Text("ok", "green")


def _figures(verdict: MotionVerdict) -> tuple[str, ...]:
    units = [(1, "{:.2f} rad"), (1, "{:.1f} rad/s"), (1, "{:.2f} N·m"), (1000, "{:.0f} mm")]
    known = zip(verdict.figures, units, strict=False)
    return tuple(text.format(scale * worst.value) for worst, (scale, text) in known)
