"""Check the biped's motions and gait against reach, joint limits, servo speed, torque and balance.

It plays them on a model with your lengths, masses and calibration, and moves no servo. It exits
with 0 if all pass and 1 if any fails.
"""

import argparse
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from polestep.biped.preflight import BALANCE_MARGIN, MotionVerdict, Preflight
from polestep.biped.settings import LegBridgeSettings, MotionSettings
from polestep.biped.standing import why_it_cannot_stand, within_reach
from polestep.cli._options import add_config_options
from polestep.config.loader import load_config
from polestep.kondo.calibration import Calibration
from polestep.kondo.mounting import lost_travel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep preflight`."""
    add_config_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print each motion's margins, what fails, and the fastest safe walk."""
    config = load_config("biped", args.params, args.set)
    motions = config.settings("biped_motion", MotionSettings)
    bridge = config.settings("krs3301_bridge", LegBridgeSettings)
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
        mark = Text("FAIL", "bold red") if verdict.faults else Text("ok", "green")
        table.add_row(name, mark, *_figures(verdict))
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
    return 1 if faults else 0


def _figures(verdict: MotionVerdict) -> tuple[str, ...]:
    if not verdict.figures:
        return ()
    limit, speed, torque, balance = (worst.value for worst in verdict.figures)
    return f"{limit:.2f} rad", f"{speed:.1f} rad/s", f"{torque:.2f} N·m", f"{1000 * balance:.0f} mm"
