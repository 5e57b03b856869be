"""Print the LQR gain and poles for some weights, and draw what they do on the nonlinear plant."""

import argparse
import math
from pathlib import Path

from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.cartpole.tuning import tune
from polestep.cli._options import add_config_options
from polestep.config.loader import load_config
from polestep.errors import UserError
from polestep.optional import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep tune`."""
    parser.add_argument("rig", choices=["cartpole"])
    parser.add_argument("--q", nargs="+", metavar="W", help="the four weights of x, θ, ẋ and θ̇")
    parser.add_argument("--r", metavar="W", help="the weight of the force")
    add_config_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("tune.png"),
        help="the picture (default: tune.png)",
    )


def run(args: argparse.Namespace) -> int:
    """Design, try and draw."""
    require("Drawing", "matplotlib")
    from polestep.cli._tuning_plot import draw_tuning

    if args.output.suffix.lower() != ".png":
        raise UserError(f"{args.output}: the picture is a PNG; end its name in .png")
    if args.q:
        weights = " ".join(args.q).strip("[]").replace(",", " ").split()
        args.set.append(f"cartpole_lqr.q=[{', '.join(weights)}]")
    if args.r:
        args.set.append(f"cartpole_lqr.r={args.r}")
    config = load_config("cartpole", args.params, args.set)
    plant = config.settings("cartpole_sim", CartPoleSimSettings)
    control = config.settings("cartpole_lqr", LqrSettings)
    result = tune(plant, control)

    title = (
        f"q = [{', '.join(f'{w:g}' for w in control.q)}], r = {control.r:g}, {control.rate:g} Hz"
    )
    settling = result.settling_time
    x, _, _, _, force = abs(result.response).max(axis=0)
    print(title)
    print(f"gain          [{', '.join(f'{k:.3f}' for k in result.gain)}]  (u = -gain @ x)")
    print(f"poles, z      {'  '.join(f'{p:.4f}' for p in result.poles[::-1])}")
    print(f"poles, 1/s    {'  '.join(f'{p:.2f}' for p in result.continuous_poles)}")
    print(
        f"{result.step:g} m step    "
        + (f"settles in {settling:.2f} s" if settling else "does not settle")
        + f", overshoot {max(0, x / result.step - 1):.0%}, peak force {force:.1f} N"
    )
    print(f"recovers from {math.degrees(result.widest_lean):.0f}° at rest in mid-track")
    draw_tuning(result, title, plant.force_limit, args.output)
    print(f"Wrote {args.output}")
    return 0
