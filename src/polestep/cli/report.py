"""Print the figures of a recorded run, and draw one page of plots. Needs no ROS."""

import argparse
import contextlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import Progress

from polestep.cli._options import add_bag_arguments, renamings
from polestep.cli._outputs import write_outputs
from polestep.rig.config.loader import config_from_text, load_config
from polestep.rig.definition import Rig
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import Measure, format_figures
from polestep.rig.registry import find_rig, known_rigs
from polestep.settings.errors import UserError, printable
from polestep.settings.optional import require

if TYPE_CHECKING:
    from polestep.bags.reader import Bag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_bag_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the plots, as .png, .pdf or .svg (default: BAG-report.png in the current folder)",
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a row for each state")
    parser.add_argument(
        "--joint",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="what a joint is called in the bag, as in cart=slider; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    """Report on the bag."""
    require("A report", "rosbags", "matplotlib")
    from polestep.bags.gather import read_recording
    from polestep.bags.output import draw
    from polestep.bags.reader import Bag
    from polestep.bags.summarise import summarise
    from polestep.bags.table import write_csv

    path = args.bag.resolve()
    name = path.parent.name if path.name == "metadata.yaml" else path.name
    output = args.output or Path(f"{name.removesuffix('.db3').removesuffix('.mcap')}-report.png")
    _check_outputs(output, args.csv)
    own = find_rig(args.rig) if args.rig else None
    joints = [joint for rig in known_rigs(own) for joint in rig.joints]
    renamed = renamings("--joint", args.joint, joints)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=None)
        with Bag(args.bag, args.namespace, args.topic, renamed, own) as bag:
            settings, notes = _plant_settings(bag, own)
            period = 0.0 if bag.rig.has_servos or notes else 1 / settings.rate
            recorded = read_recording(
                bag, period, lambda done: progress.update(task, completed=done, total=1)
            )
    summary = summarise(bag.rig, recorded, settings)
    summary.figures += _timing_figures(recorded, settings.rate)
    print(bag.rig.title + (f" in {printable(bag.namespace)}" if bag.namespace else ""))
    print(format_figures(summary.figures))
    for note in [*notes, *recorded.notes]:
        print(printable(note))

    subtitle = printable(f"{name}  {bag.namespace}".strip())
    writers = {output: partial(draw, summary, bag.rig.title, subtitle)}
    if args.csv:
        writers[args.csv] = partial(write_csv, summary)
    write_outputs(writers)
    return 0


def _timing_figures(run: Recording, rate: float) -> list[Measure]:
    return [
        Measure("achieved_rate", "Achieved rate", run.rate, f"{run.rate:.1f} Hz of {rate:g}"),
        Measure("duration", "Duration", run.time[-1], f"{run.time[-1]:.1f} s"),
    ]


def _check_outputs(plots: Path, csv: Path | None) -> None:
    """Refuse before the long read, and never write over a part of a bag."""
    if plots.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"{plots}: the plots need a name that ends in .png, .pdf or .svg.")
    if csv and csv.suffix.lower() in (".db3", ".mcap", ".yaml", ".zstd", plots.suffix.lower()):
        raise UserError(f"{csv}: that would not be a table's name. End it in .csv.")
    for path in filter(None, (plots, csv)):
        if not path.parent.is_dir():
            raise UserError(f"{path}: there is no folder {path.parent}. Create it first.")


def _plant_settings(bag: "Bag", own: Rig | None) -> tuple[Any, list[str]]:
    """Return the plant's settings, and a note if they are not the run's own."""
    with contextlib.suppress(UserError):
        config = config_from_text(bag.text("rig_config"), own)
        if config.rig.name == bag.rig.name:
            return config.plant_settings(), []
    note = "The bag has no usable rig_config, so lengths and limits are the shipped ones."
    return load_config(bag.rig).plant_settings(), [note]
