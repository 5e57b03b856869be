"""The two state machines that decide whether a simulated plant may step.

It steps when its Mode is RUNNING and its Turn is READY. An event that a table does not list for a
state leaves that state as it is.
"""

import enum


class Mode(str, enum.Enum):
    """Whether the recorder or the user holds the plant."""

    RUNNING = "running"
    PAUSED = "paused"
    HELD = "held"  # until the recorder has the first state, which the user cannot cut short
    HELD_AND_PAUSED = "held and paused"


class Turn(str, enum.Enum):
    """Whether the plant waits for a command. Without lock-step it waits only for the first."""

    READY = "ready"
    WAITING = "waiting"
    OVERDUE = "overdue"  # still waiting, though the time for the step has come


class TimelineEvent(str, enum.Enum):
    """Something that has happened to the plant."""

    PAUSE = "pause"
    RESUME = "resume"
    RECORDER_READY = "recorder ready"
    TICK = "tick"
    COMMAND = "command"
    COMMAND_USED = "command used"  # in lock-step, by a step or a reset


MODES = {
    (Mode.RUNNING, TimelineEvent.PAUSE): Mode.PAUSED,
    (Mode.PAUSED, TimelineEvent.RESUME): Mode.RUNNING,
    (Mode.HELD, TimelineEvent.PAUSE): Mode.HELD_AND_PAUSED,
    (Mode.HELD, TimelineEvent.RECORDER_READY): Mode.RUNNING,
    (Mode.HELD_AND_PAUSED, TimelineEvent.RESUME): Mode.HELD,
    (Mode.HELD_AND_PAUSED, TimelineEvent.RECORDER_READY): Mode.PAUSED,
}
TURNS = {
    (Turn.READY, TimelineEvent.COMMAND_USED): Turn.WAITING,
    (Turn.WAITING, TimelineEvent.TICK): Turn.OVERDUE,
    (Turn.WAITING, TimelineEvent.COMMAND): Turn.READY,
    (Turn.OVERDUE, TimelineEvent.COMMAND): Turn.READY,
}
