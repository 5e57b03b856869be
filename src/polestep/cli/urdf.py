"""Print a rig's URDF, with no xacro left in it, for any tool that reads one."""

import argparse

from polestep.cli._options import add_config_options, add_rig_argument, add_urdf_option
from polestep.rig.config.loader import load_config
from polestep.rig.config.urdf import build_urdf


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep urdf`."""
    add_rig_argument(parser)
    add_config_options(parser)
    add_urdf_option(parser)
    parser.add_argument("--namespace", default="", help="whose sections of the file to use")
    parser.add_argument(
        "--fixed-base", action="store_true", help="fix a walking robot's body above the floor"
    )


def run(args: argparse.Namespace) -> int:
    """Print the URDF."""
    config = load_config(args.rig, args.params, args.set, namespace=args.namespace)
    print(build_urdf(config, fixed_base=args.fixed_base), end="")
    return 0
