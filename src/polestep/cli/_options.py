"""Options that several subcommands take."""

import argparse
from pathlib import Path

from polestep.errors import UserError
from polestep.rigs import SHIPPED


def add_rig_argument(parser: argparse.ArgumentParser) -> None:
    """Add RIG, to pass to `find_rig` as `args.rig`."""
    parser.add_argument(
        "rig", metavar="RIG", help=f"{', '.join(SHIPPED)}, or your own as module:NAME"
    )


def add_bag_arguments(parser: argparse.ArgumentParser) -> None:
    """Add BAG, and the options that find a rig in it."""
    add = parser.add_argument
    add("bag", type=Path, metavar="BAG", help="a bag's folder, or a file in it")
    add("--namespace", help="which rig, if the bag holds several; / is the root")
    add("--topic", help="the one with the states, if the bag has several")
    add("--rig", metavar="MODULE:NAME", help="a rig of your own, if the bag has no rig_config")


def add_config_options(parser: argparse.ArgumentParser) -> None:
    """Add `--params` and `--set`, to pass to `load_config` as `args.params` and `args.set`."""
    parser.add_argument(
        "--params", type=Path, metavar="FILE", help="a YAML file with the keys that you change"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one key, for every node or, as NODE.KEY, for one; may be repeated",
    )


def check_output(path: Path | None, *suffixes: str) -> None:
    """Refuse before the long work a file in no folder, or with another kind's name."""
    if not path:
        return
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(f"{path}: give a file's name that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no folder {path.parent}. Create it first.")
