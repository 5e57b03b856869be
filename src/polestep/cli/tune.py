"""Print the LQR gain and poles for some weights, and draw what they do on the nonlinear plant."""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from polestep.cli._options import add_config_options, add_urdf_option, check_output
from polestep.cli._outputs import write_outputs
from polestep.lab.simulate.experiment import make_experiment
from polestep.lab.simulate.run import run_experiment
from polestep.lab.tune.cartpole import tune
from polestep.lab.tune.mechanism import make_trials, maps, widest_offsets
from polestep.lab.tune.plot import Trace, TuningPage, draw_tuning
from polestep.mechanism.regulator import Weights
from polestep.mechanism.target import goal_regulator
from polestep.numerics.arrays import Array
from polestep.numerics.riccati import Design, continuous_poles
from polestep.rig.config.loader import Config, load_config
from polestep.rig.definition import Rig
from polestep.rig.registry import find_rig
from polestep.settings.errors import listing, printable
from polestep.settings.optional import require

_SWING_TIME = 30.0  # in units of 1 / ω, for a swing and its catch
_STILL = 1e-3  # m or rad


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep tune`."""
    add = parser.add_argument
    add("rig", choices=_PAGES)
    add("--q", nargs="+", metavar="W", help="the weight of each position, and then each velocity")
    add("--r", metavar="W", help="the weight of the effort; for several motors, W,W")
    add_config_options(parser)
    add_urdf_option(parser)
    add("-o", "--output", type=Path, default="tune.png", help="the picture (default: tune.png)")


def run(args: argparse.Namespace) -> int:
    """Design, try and draw."""
    require("Drawing", "matplotlib")
    check_output(args.output, ".png")
    rig = find_rig(args.rig)
    if args.q:
        weights = " ".join(args.q).strip("[]").replace(",", " ").split()
        args.set.append(f"{rig.controller}.q=[{', '.join(weights)}]")
    if args.r:
        is_list = rig.from_settings and "," in args.r
        args.set.append(f"{rig.controller}.r={f'[{args.r}]' if is_list else args.r}")
    page = _PAGES[args.rig](load_config(rig, args.params, args.set))
    print(printable("\n".join([page.title, *page.lines])))
    write_outputs({args.output: partial(draw_tuning, page)})
    return 0


def _cartpole(config: Config) -> TuningPage:
    plant, control = config.plant_settings(), config.controller_settings()
    result = tune(plant, control)
    x, theta, _, _, force = result.response.T
    settling, overshoot = result.settling_time, max(0, abs(x).max() / result.step - 1)
    lines = [
        *_design_lines(result.design, control.rate),
        f"{result.step:g} m step    "
        + (f"settles in {settling:.2f} s" if settling else "does not settle")
        + f", overshoot {overshoot:.0%}, peak force {abs(force).max():.1f} N",
        f"recovers from {math.degrees(result.widest_lean):.2g}° at rest in mid-track",
        *_wander_lines(config.rig, result.wander),
    ]
    curves = [
        Trace("cart (m)", x, result.step),
        Trace("pole (°)", np.degrees(theta)),
        Trace(f"force (N, limit {plant.force_limit:g})", force),
    ]
    return TuningPage(
        title=_title(control),
        lines=lines,
        run_title=f"A {result.step:g} m step in cart_target",
        times=result.times,
        curves=curves,
        maps_title="Starts that the loop recovers from, with the cart at rest",
        maps=[result.by_spin, result.by_position],
    )


def _mechanism(config: Config) -> TuningPage:
    rig, plant, control = config.rig, config.plant_settings(), config.controller_settings()
    machine = control.machine
    goal = goal_regulator(machine, control.first_target, Weights(control.q, control.r))
    trials = make_trials(plant, control, goal)
    widest = widest_offsets(trials, machine)
    for seconds in np.array([1, 3]) * _SWING_TIME / machine.omega:  # weak motors take longer
        if (swing := run_experiment(make_experiment(config, seconds, (), ()), None)).settled:
            break
    settled_at, curves = swing.figures["settled_at"], []
    for index, (joint, turns) in enumerate(zip(rig.joints, machine.turns, strict=True)):
        scale, unit = (180 / math.pi, "°") if turns else (1.0, " m")
        wanted = machine.nearest_turn(goal.pose, swing.state[-1])[index]
        label = f"{joint} ({unit.strip()})"
        curves.append(Trace(label, scale * swing.state[:, index], scale * wanted))
    for motor, limit, effort in zip(rig.motors, plant.effort_limits, swing.effort.T, strict=True):
        unit = rig.units([motor], "N·m", "N")
        curves.append(Trace(f"effort on {motor} ({unit}, limit {limit:g})", effort))
    peaks = ", ".join(f"{peak:.3g}" for peak in np.abs(swing.effort).max(axis=0))
    outcome = f"settles in {settled_at:.2f} s" if swing.settled else "does not settle"
    lines = [
        *_design_lines(goal.design, control.rate),
        f"swing-up      {outcome}, peak effort {peaks}",
        f"recovers from {', or '.join(_offsets(rig, widest))}, at rest",
        *_wander_lines(rig, trials.wander),
    ]
    return TuningPage(
        title=f"{rig.title}: {_title(control)}",
        lines=lines,
        run_title="From initial_state to the goal",
        times=swing.time,
        curves=curves,
        maps_title="Offsets from the goal that the loop recovers from",
        maps=maps(trials, machine, widest),
    )


def _offsets(rig: Rig, sizes: Array) -> list[str]:
    """Return a phrase for each joint, such as `2.5° of pole`."""
    return [
        f"{size:.2g} m of {joint}"
        if joint in rig.sliding_joints
        else f"{float(f'{math.degrees(size):.2g}'):g}° of {joint}"
        for joint, size in zip(rig.joints, sizes, strict=False)
    ]


def _wander_lines(rig: Rig, wander: Array | None) -> list[str]:
    if wander is None:
        return [
            "at the goal   it falls or hits an end by itself; check the friction, sensor and delay"
        ]
    if wander[: len(rig.joints)].max() < _STILL:
        return []
    return [f"at the goal   it strays by up to {listing(_offsets(rig, wander))}"]


def _title(control: Any) -> str:
    q, r = (", ".join(f"{weight:g}" for weight in np.ravel(w)) for w in (control.q, control.r))
    return f"q = [{q}], r = {r}, {control.rate:g} Hz"


def _design_lines(design: Design, rate: float) -> list[str]:
    gain = "; ".join(", ".join(f"{k:.3f}" for k in row) for row in design.gain)
    return [
        f"gain          [{gain}]  (u = -gain @ x)",
        f"poles, z      {'  '.join(f'{p:.4f}' for p in design.poles[::-1])}",
        f"poles, 1/s    {'  '.join(f'{p:.2f}' for p in continuous_poles(design, rate))}",
    ]


_PAGES = {"cartpole": _cartpole, "mechanism": _mechanism}
