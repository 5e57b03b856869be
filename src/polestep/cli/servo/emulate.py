"""`polestep servo emulate`."""

import argparse
import random
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polestep.cli.servo._setup import add_action, bridge_settings
from polestep.config.loader import load_config
from polestep.errors import UserError, suggest
from polestep.kondo import frames
from polestep.kondo.emulator import EmulatedBus, EmulatedServo, Fault, PtyServer, servos_for
from polestep.kondo.servo import listing

_FAULTS = [fault.value for fault in Fault]


def add_actions(actions: Any) -> None:
    """Add `emulate`."""
    add = add_action(actions, emulate, port=False).add_argument
    add("--link", type=Path, metavar="PATH", help="also reach the pty at this path")
    add("--ids", type=int, nargs="+", metavar="ID", help="may repeat (default: the ten joints')")
    add("--ics", choices=("3.5", "3.6"), default="3.6", help="3.5 has no position read")
    add("--latency", type=float, default=1.0, metavar="MS", help="the adapter's (default: 1)")
    add("--no-echo", action="store_true", help="behave like a UART circuit with no echo")
    add(
        "--fault",
        action="append",
        default=[],
        metavar="KIND[:ID]",
        help=f"spoil the exchanges of all servos or of one; may repeat. {', '.join(_FAULTS)}",
    )
    add("--fault-rate", type=float, default=1.0, metavar="SHARE", help="from 0 to 1 (default: 1)")


def emulate(args: argparse.Namespace) -> int:
    """Serve emulated servos on a pty, for any program.

    SIGUSR1 unplugs the adapter, or plugs it in again. SIGUSR2 switches the servos' power.
    """
    if not 0 <= args.latency <= 255:
        raise UserError(f"--latency is {args.latency:g}, but must be from 0 to 255 ms.")
    if not all(servo in frames.IDS for servo in args.ids or ()):
        raise UserError("--ids run from 0 to 31.")
    settings = bridge_settings(load_config("biped", args.params, args.set), args)
    options: dict[str, Any] = {"baud": settings.baud, "version": args.ics}
    servos = [EmulatedServo(servo, **options) for servo in args.ids or ()]
    bus = EmulatedBus(
        servos or servos_for(settings.joints, **options),
        echo=not args.no_echo,
        latency=args.latency / 1000,
        fault=_fault_source(args.fault, args.fault_rate),
    )
    signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
    received: list[int] = []
    for number in signals:
        signal.signal(number, lambda number, _: received.append(number))
    with PtyServer(bus, args.link) as server:
        ids = listing(servo.id for servo in bus.servos)
        print(f"Serving ID {ids} at {settings.baud} baud on {server.path}", flush=True)
        while not received or _obey(received.pop(0), server):
            time.sleep(0.05)
    return 0


def _obey(number: int, server: PtyServer) -> bool:
    """Act on a signal, and say whether to go on."""
    if number == signal.SIGUSR1:
        (server.stop if server.running else server.start)()
        print(f"Plugged in on {server.path}" if server.running else "Unplugged.", flush=True)
    elif number == signal.SIGUSR2:
        on = not server.bus.servos[0].powered
        for servo in server.bus.servos:
            servo.power(on, line_high=server.running)
        print(f"Power {'on' if on else 'off'}.", flush=True)
    return number in (signal.SIGUSR1, signal.SIGUSR2)


def _fault_source(words: list[str], rate: float) -> Callable[[bytes], Fault | None]:
    if not 0 <= rate <= 1:
        raise UserError(f"--fault-rate is {rate:g}, but must be from 0 to 1.")
    faults: dict[int, list[Fault]] = {servo: [] for servo in frames.IDS}
    for word in words:
        kind, _, servo = word.partition(":")
        if kind not in _FAULTS:
            raise UserError(f"--fault {word}: unknown kind; {suggest(kind, _FAULTS)}")
        if servo and not (servo.isdecimal() and int(servo) in frames.IDS):
            raise UserError(f"--fault {word}: after the colon comes an ID from 0 to 31.")
        for victim in [int(servo)] if servo else frames.IDS:
            faults[victim].append(Fault(kind))
    dice = random.Random(0)

    def fault(request: bytes) -> Fault | None:
        choices = faults[request[0] & 0x1F]
        return dice.choice(choices) if choices and dice.random() < rate else None

    return fault
