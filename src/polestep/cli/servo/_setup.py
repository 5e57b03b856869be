"""What the actions share: their options, the robot that those describe, and questions."""

import argparse
import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from polestep.biped.settings import LegBridgeSettings
from polestep.cli._options import add_config_options
from polestep.config.loader import Config, load_config
from polestep.errors import UserError, suggest
from polestep.kondo import frames
from polestep.kondo.bus import ATTEMPTS, Bus
from polestep.kondo.calibration import Calibration
from polestep.kondo.chain import no_reply
from polestep.kondo.joints import Joint
from polestep.kondo.port import SerialLine
from polestep.kondo.servo import Servo
from polestep.kondo.settings import EMULATOR
from polestep.kondo.workbench import Workbench

DEFAULT_PORT = "/dev/kondo"  # made by the udev rule
SERVO_HELP = "a joint's name or a servo's ID"
Action = Callable[[argparse.Namespace], int]


def add_action(
    actions: Any, action: Action, *, port: bool = True, baud: bool = True, asks: bool = False
) -> argparse.ArgumentParser:
    """Add a function as an action. Its name and docstring become the command and its help."""
    text = inspect.getdoc(action) or ""
    summary = text[0].lower() + text.splitlines()[0][1:].rstrip(".")
    parser: argparse.ArgumentParser = actions.add_parser(
        action.__name__.replace("_", "-"), help=summary, description=text
    )
    parser.set_defaults(action=action, port=None, baud=None)
    if port:
        parser.add_argument(
            "--port", help=f"a device or pyserial URL (default: the bridge's, or {DEFAULT_PORT})"
        )
    if baud:
        parser.add_argument("--baud", type=int, choices=frames.BAUDS, help="default: the bridge's")
    if asks:
        parser.add_argument("--yes", action="store_true", help="do not ask first")
    add_config_options(parser)
    return parser


def add_servos(parser: argparse.ArgumentParser) -> None:
    """Add any number of servos, as `args.servos`."""
    parser.add_argument(
        "servos", nargs="*", metavar="SERVO", help=f"{SERVO_HELP} (default: every joint)"
    )


def bridge_settings(config: Config, args: argparse.Namespace) -> LegBridgeSettings:
    """Return the settings that the bridge would have with these options."""
    settings = config.settings("krs3301_bridge", LegBridgeSettings)
    return dataclasses.replace(settings, baud=args.baud or settings.baud)


class Setup:
    """The port and the joints, as the bridge would see them."""

    def __init__(self, args: argparse.Namespace) -> None:
        if args.port == EMULATOR:
            raise UserError("Start `polestep servo emulate`, and give --port the path it prints.")
        self.config = load_config("biped", args.params, args.set)
        self.settings = bridge_settings(self.config, args)
        configured = DEFAULT_PORT if self.settings.port == EMULATOR else self.settings.port
        self.port: str = args.port or configured
        self.workbench = Workbench(self.bus, self.settings.baud)

    @functools.cached_property
    def calibration(self) -> Calibration:
        """The joints, with the user's calibration on top."""
        return Calibration.load(self.settings)

    def bus(self, baud: int | None = None) -> Bus:
        """Return a bus, to use in `with`."""
        connect = functools.partial(SerialLine, self.port, baud or self.settings.baud)
        return Bus(connect, self.settings.reply_timeout)

    def ids(self) -> dict[str, int]:
        """Return each joint's servo ID."""
        return {name: joint.id for name, joint in self.calibration.joints.items()}

    def joint_of(self, servo: int) -> str:
        """Return the name of a servo's joint, or nothing."""
        return next((name for name, known in self.ids().items() if known == servo), "")

    def id_of(self, word: str) -> int:
        """Return the ID for a joint's name or a number."""
        if word in self.settings.joints:
            return self.ids()[word]
        if not word.lstrip("-").isdecimal():
            raise UserError(
                f"{word} is neither a joint nor an ID; {suggest(word, self.settings.joints)}"
            )
        if not word.isdecimal() or int(word) not in frames.IDS:
            raise UserError(f"There is no ID {word}. IDs run from 0 to 31.")
        return int(word)

    def servos(self, bus: Bus, words: Sequence[str]) -> list[Servo]:
        """Return the servos that the words name, or else those of all the joints."""
        joints, servos = self.calibration.joints, []
        for servo in dict.fromkeys(map(self.id_of, words or self.settings.joints)):
            name = self.joint_of(servo)
            joint = joints[name] if name else Joint(id=servo)
            servos.append(Servo(bus, name or "the servo", joint))
        return servos

    def require(self, servos: Sequence[Servo]) -> None:
        """Raise a UserError that names each of the servos that does not answer."""
        if missing := [servo for servo in servos if not servo.identify(ATTEMPTS)]:
            raise UserError(no_reply(missing, self.port))


def ask(prompt: str) -> str:
    """Return the user's answer, in lower case."""
    try:
        return input(f"{prompt} ").strip().lower()
    except EOFError:
        raise UserError(
            "No answer came, so nothing more was done. Run this in a terminal."
        ) from None


def confirm(args: argparse.Namespace, question: str) -> None:
    """Raise UserError unless the user agrees."""
    if not args.yes and ask(f"{question} [y/N]") not in ("y", "yes"):
        raise UserError("Cancelled. Nothing more was changed.")
