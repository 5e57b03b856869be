"""Options that several subcommands take."""

import argparse
from pathlib import Path

from polestep.rigs import SHIPPED


def add_rig_argument(parser: argparse.ArgumentParser) -> None:
    """Add RIG, to pass to `find_rig` as `args.rig`."""
    parser.add_argument(
        "rig", metavar="RIG", help=f"{', '.join(SHIPPED)}, or your own as module:NAME"
    )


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
