"""How the bridge is doing, in words and figures."""

from typing import NamedTuple

from polestep.kondo.safety.chain import no_reply
from polestep.kondo.safety.driver import Driver
from polestep.kondo.safety.states import DriverState
from polestep.settings.errors import listing


class Health(NamedTuple):
    """A line for the diagnostics."""

    level: int  # 0 is well, 1 a warning and 2 an error
    message: str
    values: dict[str, object]


def health(driver: Driver) -> Health:
    """Describe a driver. This may be called from any thread."""
    chains, words = driver.harness.chains, {None: "unknown", True: "yes", False: "no"}
    values: dict[str, object] = {"state": driver.state.value, "enables": driver.holds}
    values["stops"] = driver.stops
    values["torque"] = driver.torque.value
    values["echo"] = ", ".join(words[chain.bus.echo] for chain in chains)
    for chain in chains:
        for name, servo in chain.servos.items():
            values[f"{name}.missed"] = chain.bus.missed[servo.joint.id]
            values[f"{name}.garbled"] = chain.bus.garbled[servo.joint.id]
            values[f"{name}.slips"] = servo.slips
    level, detail = _verdict(driver)
    return Health(level, f"{driver.state.value}: {detail}", values)


def _verdict(driver: Driver) -> tuple[int, str]:
    state, limiters, servos = driver.state, driver.limiters, driver.harness.servos
    if state is DriverState.DISCONNECTED and driver.emulated:
        # A simulator may take a while to start.
        return 1, driver.problem
    if state in (DriverState.DISCONNECTED, DriverState.FAULT):
        return 2, driver.problem
    if stalled := [servos[name] for name, limiter in limiters.items() if limiter.stalled]:
        return 1, f"{listing(stalled)} stalled. Clear the obstacle, or disable the servos."
    for chain in driver.harness.chains:
        if silent := [servo for name, servo in chain.servos.items() if name in chain.silent]:
            return 1, no_reply(silent, chain.port)
    if state is not DriverState.ENABLED:
        return 1, driver.refusal or "waiting for enable"
    following = any(limiter.following(driver.clock()) for limiter in limiters.values())
    doing = "following commands" if following else "holding, with no fresh command"
    if note := driver.harness.travel_note():
        return 1, f"{doing}. {note}"
    return 0, doing
