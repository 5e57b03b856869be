"""The states of the servo bridge, and what leads from one to another.

Commands are followed only in ENABLED, and only a completed `enable` leads there. So nothing moves
again by itself after a stop, a fault or a lost port.
"""

import enum


class DriverState(str, enum.Enum):
    """The value is the word in the diagnostics."""

    DISCONNECTED = "disconnected"  # the port is not open
    DISABLED = "disabled"  # no target is sent
    ENABLED = "enabled"  # the targets follow the commands
    STOPPED = "stopped"  # commands are ignored, and servos that held go on holding
    FAULT = "fault"  # a servo failed, so no target is sent


class Torque(str, enum.Enum):
    """What the servos really do, in any state. The value is the word in the diagnostics."""

    HOLDING = "holding"  # every servo answers the targets that it is sent
    LIMP = "limp"  # every servo has answered a free, and has had no target since
    UNKNOWN = "unknown"  # at the start, and after a fault or a replug: each may hold or be limp


class DriverEvent(enum.Enum):
    """Something that has happened to the driver."""

    PORT_OPENED = enum.auto()
    PORT_LOST = enum.auto()
    SERVO_FAILED = enum.auto()
    TOOK_HOLD = enum.auto()  # an `enable` has gripped every servo, and nothing cancelled it
    STOP = enum.auto()
    DISABLE = enum.auto()


_ANY = set(DriverState)
# Each event, the states in which it counts, and where it leads. In other states it changes nothing.
_TRANSITIONS = {
    DriverEvent.PORT_OPENED: (_ANY, DriverState.DISABLED),
    DriverEvent.PORT_LOST: (_ANY, DriverState.DISCONNECTED),
    DriverEvent.SERVO_FAILED: (_ANY, DriverState.FAULT),
    DriverEvent.DISABLE: (_ANY, DriverState.DISABLED),
    DriverEvent.STOP: ({DriverState.DISABLED, DriverState.ENABLED}, DriverState.STOPPED),
    DriverEvent.TOOK_HOLD: (
        {DriverState.DISABLED, DriverState.STOPPED, DriverState.FAULT},
        DriverState.ENABLED,
    ),
}


def next_state(state: DriverState, event: DriverEvent) -> DriverState:
    """Return the state after an event."""
    sources, following = _TRANSITIONS[event]
    if state in sources:
        return following
    return state
