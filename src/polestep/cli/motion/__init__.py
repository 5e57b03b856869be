"""Teach servos a motion by hand, check it and play it. The files are in your config folder."""

import argparse
import signal

from polestep.cli import servo
from polestep.cli.motion import checking, playing, recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions, in the order in which a new motion needs them."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for module in (recording, checking, playing):
        module.add_actions(actions)


def run(args: argparse.Namespace) -> int:
    """Run the chosen action. A closed terminal or a kill ends it as Ctrl-C does."""
    endings = (signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(number, signal.default_int_handler) for number in endings]
    try:
        return servo.run(args)
    finally:
        for number, handler in zip(endings, before, strict=True):
            signal.signal(number, handler)
