"""`polestep servo doctor`."""

import argparse
from collections.abc import Generator, Iterator

from polestep.cli.servo._actions import Actions, add_action
from polestep.cli.servo._port_checks import Finding, check_latency, why_closed
from polestep.cli.servo._servo_checks import check_mounting, check_settings, explain_silence
from polestep.cli.servo._setup import BusSetup, RobotSetup
from polestep.kondo.wire.adapter import other_users
from polestep.kondo.wire.port import PortError
from polestep.kondo.wire.servo_setup import Found, find
from polestep.settings.errors import listing


def add_actions(actions: Actions) -> None:
    """Add `doctor`."""
    add_action(actions, doctor)


def doctor(args: argparse.Namespace) -> int:
    """Check the adapter, the servos and the calibration, and give the fix for each problem.

    Nothing moves or goes limp. The exit code is 1 if there is a problem.
    """
    code = 0
    for finding in _examine(RobotSetup(args)):
        print(f"{finding.mark:<8} {finding.text}", flush=True)
        for line in finding.fix.splitlines():
            print(f"{'':<9}{line}")
        if finding.mark == "PROBLEM":
            code = 1
    return code


def _examine(robot: RobotSetup) -> Iterator[Finding]:
    all_answer = True
    for setup in robot.buses:
        all_on_this_bus_answer = yield from _examine_bus(setup)
        if not all_on_this_bus_answer:
            all_answer = False
    if all_answer:
        yield from check_mounting(robot)


def _examine_bus(setup: BusSetup) -> Generator[Finding, None, bool]:
    """Yield the findings for one bus, and then return whether every joint on it answers."""
    port = setup.port
    bus = setup.bus()
    ids = setup.ids()
    users = other_users(port)
    if users:  # opening it would disturb them
        yield Finding(f"{port} is busy.", f"End {listing(users)}.")
        return False
    try:
        bus.open()
    except PortError as error:
        finding = _other_baud_rates(setup, error)
        if finding is None:
            finding = why_closed(port, error)
        yield finding
        return False
    with bus:
        yield Finding(f"{port} opens.")
        yield from check_latency(port)
        answers = {name: find(bus, servo, setup.settings.baud) for name, servo in ids.items()}
    heard = {name: found for name, found in answers.items() if found}
    silent = [name for name in ids if name not in heard]
    others = []
    if silent:
        others = [found for found in setup.workbench.scan() if not _among(found, heard)]
    unopened = setup.workbench.unopened
    if unopened:
        advice = "A servo that is set to such a rate needs another host or adapter."
        yield Finding(f"{port} does not open at {listing(unopened)} baud.", advice, optional=True)
    yield _judge_echo(bus.echo, anything_answers=bool(heard or others))
    if bus.echo or heard or others:
        yield from explain_silence(setup, silent, others)
        yield from check_settings(setup, heard)
    return not silent


def _among(found: Found, heard: dict[str, Found]) -> bool:
    return any((found.id, found.baud) == (known.id, known.baud) for known in heard.values())


def _judge_echo(echo: bool | None, anything_answers: bool) -> Finding:
    if echo:
        return Finding("The adapter echoes, as Kondo's do.")
    if anything_answers:
        return Finding("There is no echo, but servos answer, as on some UART circuits.")
    return Finding(
        "No echo, and no reply.",
        "Set the switch of a Dual USB adapter to ICS, and check that this is its port.\n"
        "On a UART circuit with no echo, check the servos' wiring, and switch their power off and "
        "on, in case they started in PWM mode.\n"
        "On a Raspberry Pi use /dev/ttyAMA*, since /dev/ttyS0 has no parity.",
    )


def _other_baud_rates(setup: BusSetup, error: PortError) -> Finding | None:
    """Say so if it is only the bridge's baud rate at which the port does not open."""
    if not error.may_be_the_baud_rate:
        return None
    try:
        found = setup.workbench.scan()
    except PortError:
        return None
    return Finding(
        f"{setup.port} does not open at {setup.settings.baud} baud, though it does at another "
        f"rate. There it has {listing(found) if found else 'no servo'}.",
        "Use 115200 baud, for the bridge's `baud` and for the servos. A Python that was built for "
        "an older system can lack the higher rates.",
    )
