"""Watch the nodes after the gait: `leg_ik` sends `joint_commands`, and the bridge `joint_states`.

When either falls silent, the servos hold. After a short gap the gait can go on with its plan. After
a longer one, it must start again from the measured pose.
"""

from polestep.biped.states import Activity

_PAUSE_AFTER = 0.07  # s of silence after which the motion waits
_PAUSE_AFTER_PERIODS = 2.5  # the same, for a slow loop
# Seconds of silence that cause a restart. The bridge holds after 0.2 s without a command.
_RESTART_AFTER = {Activity.WAITING_FOR_COMMANDS: 0.18, Activity.WAITING_FOR_STATES: 0.5}


class DownstreamWatch:
    """Knows when each topic was last heard. One that was never heard does not count as silent.

    Args:
        rate: The gait's rate, in Hz.
    """

    def __init__(self, rate: float) -> None:
        self._pause_after = max(_PAUSE_AFTER, _PAUSE_AFTER_PERIODS / rate)
        self._heard_at: dict[Activity, float] = {}  # by the activity that waits for the topic

    @property
    def has_heard_states(self) -> bool:
        """Whether the joints have ever been measured."""
        return Activity.WAITING_FOR_STATES in self._heard_at

    def hear_commands(self, now: float) -> None:
        """Note a message on `joint_commands`."""
        self._heard_at[Activity.WAITING_FOR_COMMANDS] = now

    def hear_states(self, now: float) -> None:
        """Note a message on `joint_states`."""
        self._heard_at[Activity.WAITING_FOR_STATES] = now

    def must_pause(self, now: float) -> bool:
        """Return whether a topic is late enough that the motion must wait."""
        oldest = min(self._heard_at.values(), default=now)
        return now - oldest >= self._pause_after

    def silence(self, now: float) -> Activity | None:
        """Return what to wait for, if a topic is so late that the motion must start again."""
        for waiting, heard_at in self._heard_at.items():
            if now - heard_at > _RESTART_AFTER[waiting]:
                return waiting
        return None
