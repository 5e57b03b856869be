"""Fit a model's masses and frictions to logs of a real or a simulated machine. Needs no ROS."""

import argparse
from pathlib import Path

from polestep.arm import identifying as arm
from polestep.cartpole import identifying as cartpole
from polestep.cli._options import add_config_options, add_topic_options, check_output, renamings
from polestep.config.loader import load_config
from polestep.errors import UserError, printable
from polestep.identification.identify import identify
from polestep.identification.logs import Log, needed_columns, read_bag, read_csv
from polestep.identification.output import draw_fit, format_fit, parameter_file
from polestep.optional import require
from polestep.rig import Rig

FITS = {"cartpole": cartpole.FITS, "arm": arm.FITS}
_IN_A_BAG = (".db3", ".mcap", ".yaml", ".zstd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep identify`."""
    add = parser.add_argument
    add("rig", choices=FITS)
    add(
        "logs", nargs="+", type=Path, metavar="LOG", help="a bag, or a CSV as `report --csv` writes"
    )
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the parameter file")
    add("--plot", type=Path, metavar="FILE", help="the picture (default: beside FILE, as a PNG)")
    add_config_options(parser)
    add(
        "--column",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="what a CSV calls a column, as in time=t; may be repeated",
    )
    add_topic_options(parser)
    add("--joint", action="append", default=[], metavar="OURS=YOURS", help="likewise, for a bag")


def run(args: argparse.Namespace) -> int:
    """Read, fit and write."""
    require("Fitting a model", "matplotlib")
    picture = args.plot or args.output.with_suffix(".png")
    check_output(args.output, ".yaml", ".yml")
    check_output(picture, ".png", ".pdf", ".svg")
    is_the_start = args.params and args.output.resolve() == args.params.resolve()
    if is_the_start or args.output.name == "metadata.yaml":
        raise UserError(f"{args.output}: that would replace your own file. Give another name.")
    config = load_config(args.rig, args.params, args.set)
    rig, spec, plant = config.rig, FITS[args.rig], config.plant_settings()
    limits = dict(zip(rig.motors, plant.effort_limits, strict=True))
    passive = [motor for motor, limit in limits.items() if not limit]
    logs = [_read(path, rig, passive, args) for path in args.logs]
    chosen = {item.key.removeprefix("model.") for item in config.users_items()}

    result = identify(spec, plant.model, chosen, logs)
    args.output.write_text(parameter_file(config, result), encoding="utf-8")
    draw_fit(rig, logs, result, picture)
    print(format_fit(spec, rig, plant.model, result))
    print(printable(f"\nWrote {args.output} and {picture}"))
    return 0


def _read(path: Path, rig: Rig, passive: list[str], args: argparse.Namespace) -> Log:
    if not path.exists():
        raise UserError(f"{path}: there is no such file or folder.")
    if path.is_dir() or path.suffix in _IN_A_BAG:
        joints = renamings("--joint", args.joint, rig.joints)
        return read_bag(path, rig, args.namespace, args.topic, joints)
    unused = [f"{joint}_{kind}" for joint in rig.joints for kind in ("velocity", "effort")]
    columns = renamings("--column", args.column, [*needed_columns(rig), *unused])
    return read_csv(path, rig, passive, columns)
