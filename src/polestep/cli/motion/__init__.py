"""Teach servos a motion by hand, check it and play it. The files are in your config folder."""

import argparse

from polestep.cli import servo
from polestep.cli.motion import adopting, checking, playing, recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions, in the order in which a new motion needs them."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for module in (recording, checking, playing, adopting):
        module.add_actions(actions)


def run(args: argparse.Namespace) -> int:
    """Run the chosen action."""
    return servo.run(args)
