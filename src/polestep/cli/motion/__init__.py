"""Teach servos a motion by hand, check it and play it. The files are in your config folder."""

import argparse

from polestep.cli.motion import checking, playing, recording
from polestep.cli.servo import run as run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions, in the order in which a new motion needs them."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for module in (recording, checking, playing):
        module.add_actions(actions)
