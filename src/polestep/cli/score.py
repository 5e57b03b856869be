"""Mark controller files in scenarios, beside our own controller. Needs no ROS.

Each FILE is executed, with your rights. It runs in a process of its own, which is handed states and
returns efforts, and holds no plant, scenario or mark. That is no sandbox: mark only files that you
trust, or do it in a container. The exit code is 0 once all are marked, whatever the verdicts, and 2
for bad input or a file that could not be written.
"""

import argparse
import glob
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track

from polestep.cli._options import (
    add_config_options,
    add_rig_argument,
    add_urdf_option,
    check_output,
)
from polestep.cli._outputs import write_outputs
from polestep.control.user_code.controller import controller_file
from polestep.lab.score.output import Marked, format_table, write_marks_csv, write_marks_json
from polestep.lab.score.pool import MarkingPool
from polestep.lab.score.scenarios import read_scenarios
from polestep.lab.simulate.experiment import simulated_config
from polestep.lab.simulate.run import OURS
from polestep.settings.errors import UserError
from polestep.settings.fields import read_number

_MOST_JOBS = 8  # by default, since each may take a gigabyte


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep score`."""
    add = parser.add_argument
    add_rig_argument(parser)
    add("files", nargs="+", metavar="FILE", help="a controller file, or a folder of them")
    add("--scenarios", type=Path, metavar="FILE", help="a YAML file (default: the standard set)")
    add("--csv", type=Path, metavar="FILE", help="also write a row for each file and scenario")
    add("--json", type=Path, metavar="FILE", help="also write those rows as JSON")
    add_config_options(parser)
    add_urdf_option(parser)
    add("--timeout", default=5, metavar="S", help="how long one call may take (default: 5)")
    jobs = min(os.cpu_count() or 1, _MOST_JOBS)
    add(
        "--jobs", type=int, default=jobs, metavar="N", help="files at a time (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    """Check all the input, and then mark."""
    timeout = read_number("--timeout", args.timeout, above=0, high=3600)
    read_number("--jobs", args.jobs, low=1, high=256)
    config = simulated_config(args.rig, args.params, args.set)
    if not (scenarios_file := args.scenarios or config.rig.scenarios):
        raise UserError(f"The {config.rig.name} has no standard scenarios; give --scenarios FILE.")
    scenarios = read_scenarios(scenarios_file, config)
    files = {name: controller_file(name) for given in args.files for name in _expanded(given)}
    check_output(args.csv, ".csv")
    check_output(args.json, ".json")

    entries = [(OURS, None), *files.items()]
    markers = MarkingPool(args.rig, scenarios, timeout)

    def mark(entry: tuple[str, Path | None]) -> Marked:
        name, path = entry
        marks = markers.mark(path)
        return Marked(name, {s.name: mark for s, mark in zip(scenarios, marks, strict=True)})

    console = Console(stderr=True)
    threads = ThreadPoolExecutor(args.jobs)  # each thread only waits for its process
    try:
        results: Iterable[Marked] = threads.map(mark, entries)
        if console.is_terminal:
            results = track(results, "Marking", len(entries), console=console, transient=True)
        marked = list(results)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        markers.close()
    print(format_table(marked))
    outputs = (args.csv, write_marks_csv), (args.json, write_marks_json)
    writers = {path: partial(write, marked) for path, write in outputs if path}
    if writers:
        print()
        write_outputs(writers)
    return 0


def _expanded(given: str) -> list[str]:
    """Return the files in a folder, or those that match a pattern, as Windows' shells do not."""
    if Path(given).is_dir():
        if not (inside := sorted(map(str, Path(given).glob("[!.]*.py")))):
            raise UserError(f"the folder {given} holds no .py file")
        return inside
    return [given] if Path(given).exists() else sorted(glob.glob(given)) or [given]
