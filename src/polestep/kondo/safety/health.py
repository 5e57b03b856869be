"""How the bridge is doing, in words and figures."""

from typing import NamedTuple

from polestep.kondo.safety.chain import no_reply
from polestep.kondo.safety.driver import Driver
from polestep.kondo.safety.states import DriverState
from polestep.settings.errors import listing

# The levels of a ROS diagnostic.
_OK = 0
_WARNING = 1
_ERROR = 2

_ECHO_WORDS = {None: "unknown", True: "yes", False: "no"}


class Health(NamedTuple):
    """A line for the diagnostics."""

    level: int
    message: str
    values: dict[str, object]


def health(driver: Driver) -> Health:
    """Describe a driver. This may be called from any thread."""
    chains = driver.bus_group.chains
    values: dict[str, object] = {
        "state": driver.state.value,
        "enables": driver.enables,
        "stops": driver.stops,
        "torque": driver.torque.value,
        "echo": ", ".join(_ECHO_WORDS[chain.bus.echo] for chain in chains),
    }
    for chain in chains:
        for name, servo in chain.servos.items():
            values[f"{name}.missed"] = chain.bus.missed[servo.joint.id]
            values[f"{name}.garbled"] = chain.bus.garbled[servo.joint.id]
            values[f"{name}.slips"] = servo.slips
    level, detail = _verdict(driver)
    return Health(level, f"{driver.state.value}: {detail}", values)


def _verdict(driver: Driver) -> tuple[int, str]:
    """Return the level and the text of the most serious thing that there is to say."""
    state = driver.state
    limiters = driver.limiters
    servos = driver.bus_group.servos
    if state is DriverState.DISCONNECTED and driver.emulated:
        return _WARNING, driver.problem  # a simulator may take a while to start
    if state in (DriverState.DISCONNECTED, DriverState.FAULT):
        return _ERROR, driver.problem

    stalled = [servos[name] for name, limiter in limiters.items() if limiter.stalled]
    if stalled:
        return _WARNING, f"{listing(stalled)} stalled. Clear the obstacle, or disable the servos."
    for chain in driver.bus_group.chains:
        silent = [servo for name, servo in chain.servos.items() if name in chain.silent]
        if silent:
            return _WARNING, no_reply(silent, chain.port)
    if state is not DriverState.ENABLED:
        return _WARNING, driver.refusal or "waiting for enable"

    following = any(limiter.following(driver.clock()) for limiter in limiters.values())
    doing = "following commands" if following else "holding, with no fresh command"
    note = driver.bus_group.travel_note()
    if note:
        return _WARNING, f"{doing}. {note}"
    return _OK, doing
