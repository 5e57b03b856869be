"""Options that several subcommands take."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from polestep.rig.registry import SHIPPED
from polestep.settings.errors import UserError, suggest


def add_rig_argument(parser: argparse.ArgumentParser) -> None:
    """Add RIG, to pass to `find_rig` as `args.rig`."""
    parser.add_argument(
        "rig", metavar="RIG", help=f"{', '.join(SHIPPED)}, or your own as module:NAME"
    )


def add_bag_arguments(parser: argparse.ArgumentParser) -> None:
    """Add BAG, and the options that find a rig in it."""
    add = parser.add_argument
    add("bag", type=Path, metavar="BAG", help="a bag's folder, or a file in it")
    add_topic_options(parser)
    add("--rig", metavar="MODULE:NAME", help="a rig of your own, if the bag has no rig_config")


def add_topic_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose among the states in a bag."""
    add = parser.add_argument
    add("--namespace", help="which rig, if the bag holds several; / is the root")
    add("--topic", help="the one with the states, if the bag has several")


def renamings(option: str, pairs: list[str], known: Sequence[str]) -> dict[str, str]:
    """Read the OURS=YOURS of an option, or raise UserError."""
    renamed: dict[str, str] = {}
    for pair in pairs:
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if not theirs:
            raise UserError(
                f"{option} {pair}: give our name and then yours, as in {known[0]}=NAME."
            )
        if ours not in known:
            kind = option.strip("-")
            raise UserError(
                f"{option} {pair}: {ours} is not a {kind} of ours; {suggest(ours, known)}"
            )
        if ours in renamed or theirs in renamed.values():
            raise UserError(f"{option} {pair}: one of the two is named already. Name each once.")
        renamed[ours] = theirs
    return renamed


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


def add_urdf_option(parser: argparse.ArgumentParser) -> None:
    """Add `--urdf FILE`, which is short for `--set urdf=FILE`."""
    parser.add_argument(
        "--urdf",
        dest="set",
        action="append",
        type="urdf={}".format,
        metavar="FILE",
        help="the robot: a URDF, a xacro, or a shipped one's name",
    )


def check_output(path: Path | None, *suffixes: str) -> None:
    """Refuse before the long work a file in no folder, or with another kind's name."""
    if not path:
        return
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(f"{path}: give a file's name that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no folder {path.parent}. Create it first.")
