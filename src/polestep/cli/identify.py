"""Fit a model's masses and frictions to logs of a real or a simulated machine. Needs no ROS."""

import argparse
import math
from pathlib import Path

from polestep.cli._options import add_config_options, add_topic_options, check_output, renamings
from polestep.cli._outputs import write_outputs
from polestep.lab.identify import arm, cartpole
from polestep.lab.identify.identify import identify
from polestep.lab.identify.logs import Log, needed_columns, read_bag, read_table
from polestep.lab.identify.parameter_file import check_replaceable_parameters, parameter_file
from polestep.lab.identify.plot import check_replaceable_picture, draw_fit
from polestep.lab.identify.report import format_fit, other_conventions
from polestep.lab.identify.search import NoFit
from polestep.rig.config.loader import load_config
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError, one_line, printable, suggest
from polestep.settings.optional import require
from polestep.settings.saving import save

FITS = {"cartpole": cartpole.FITS, "arm": arm.FITS}
_BAG_SUFFIXES = (".db3", ".mcap", ".yaml", ".zstd")  # of the files in a bag's folder
_ADVICE = (
    "Other signs, zeros and units were tried too. Check that each column is what its name says,\n"
    "that each effort is a force or a torque, and that the joints move widely, off the stops."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep identify`."""
    add = parser.add_argument
    add("rig", choices=FITS)
    add("logs", nargs="+", type=Path, metavar="LOG", help="a bag, a CSV file or a MAT file")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the parameter file")
    add("--plot", type=Path, metavar="FILE", help="the picture (default: beside FILE, as a PNG)")
    add_config_options(parser)
    add(
        "--column",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="what a file calls a column, as in time=t; may be repeated",
    )
    add(
        "--scale",
        action="append",
        default=[],
        metavar="OURS=FACTOR",
        help="what brings a column to SI units, as in cart_effort=1.6 for volts; may be repeated",
    )
    add_topic_options(parser)
    add("--joint", action="append", default=[], metavar="OURS=YOURS", help="likewise, for a bag")


def run(args: argparse.Namespace) -> int:
    """Read, fit, print and write. If no model fits, write nothing and return 1."""
    require("Fitting a model", "matplotlib")
    picture = args.output.with_suffix(".png") if args.plot is None else args.plot
    _check_outputs(args.output, picture, args.params)
    config = load_config(args.rig, args.params, args.set)
    rig = config.rig
    spec = FITS[args.rig]
    plant = config.plant_settings()
    limits = dict(zip(rig.motors, plant.effort_limits, strict=True))
    passive = [motor for motor, limit in limits.items() if limit == 0]
    logs = [_read(path, rig, passive, args) for path in args.logs]
    for log in logs:
        for note in log.notes:
            print(f"{one_line(log.name)}: {note}")
    if any(log.notes for log in logs):
        print()
    chosen = {item.key.removeprefix("model.") for item in config.users_items()}

    try:
        result = identify(spec, plant.model, chosen, logs)
    except NoFit as reason:
        print(f"No model of the {rig.name} fits these logs, so none is written.")
        print(printable(str(reason)))
        print(_ADVICE)
        return 1
    print(format_fit(spec, plant.model, logs, result), end="\n\n")
    text = parameter_file(config, result, comments=other_conventions(spec, logs, result))
    write_outputs(
        {
            args.output: lambda path: save(path, text),
            picture: lambda path: draw_fit(logs, result, path),
        }
    )
    return 0


def _check_outputs(parameters: Path, picture: Path, start: Path | None) -> None:
    """Raise UserError unless both files can be written without losing one of the user's."""
    check_output(parameters, ".yaml", ".yml")
    check_output(picture, ".png", ".pdf", ".svg")
    is_the_start = start is not None and parameters.resolve() == start.resolve()
    is_part_of_a_bag = parameters.name == "metadata.yaml"
    if is_the_start or is_part_of_a_bag:
        raise UserError(f"{parameters}: that would replace your own file. Give another name.")
    has_earlier_fit = check_replaceable_parameters(parameters)
    check_replaceable_picture(picture, has_earlier_fit)


def _read(path: Path, rig: Rig, passive: list[str], args: argparse.Namespace) -> Log:
    if not path.exists():
        raise UserError(f"{path}: there is no such file or folder.")
    scaled = _factors(args.scale, rig)
    if path.is_dir() or path.suffix in _BAG_SUFFIXES:
        joints = renamings("--joint", args.joint, rig.joints)
        return read_bag(path, rig, args.namespace, args.topic, joints, scaled)
    known_columns = list(needed_columns(rig))
    for joint in rig.joints:  # these may be named too, though the fit does not read them all
        known_columns += [f"{joint}_velocity", f"{joint}_effort"]
    columns = renamings("--column", args.column, known_columns)
    return read_table(path, rig, passive, columns, scaled)


def _factors(pairs: list[str], rig: Rig) -> dict[str, float]:
    """Read each OURS=FACTOR of `--scale`, or raise UserError."""
    factors = {}
    known = needed_columns(rig)
    for pair in pairs:
        name, _, number = pair.partition("=")
        ours = name.strip()
        if ours not in known:
            raise UserError(
                f"--scale {pair}: {ours} is not a column of ours; {suggest(ours, known)}"
            )
        try:
            factors[ours] = float(number)
        except ValueError:
            factors[ours] = math.nan
        if not 1e-12 <= abs(factors[ours]) <= 1e6:
            raise UserError(f"--scale {pair}: give a number other than 0, as in {ours}=0.001.")
    return factors
