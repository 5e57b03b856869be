"""What the page can ask of a rig, as data. Using a control carries out a list of these steps."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from polestep.rig.panel.live_state import LiveState, ParameterValue, TopicValue


@dataclass(frozen=True)
class Publish:
    """Publish a value on one of the rig's topics."""

    topic: str
    value: TopicValue
    frame: str = "base_link"  # used only if the topic's message has a header


@dataclass(frozen=True)
class CallService:
    """Call a service: a SetBool if there is a `flag`, and otherwise a Trigger."""

    service: str
    flag: bool | None = None


@dataclass(frozen=True)
class SetParameter:
    """Change a parameter of a running node."""

    node: str
    key: str
    value: ParameterValue


Command = Publish | CallService | SetParameter


class Link(Protocol):
    """Takes the page's commands to a rig, or to a replay."""

    def send(self, command: Command) -> Future[str] | None:
        """Send a command, and return without waiting for its answer.

        Returns:
            A future whose result is the reason for a refusal, or "" for a success.
            None if no node takes the command yet.
        """


def answered() -> Future[str]:
    """Return what `Link.send` returns for a command that has succeeded at once."""
    answer: Future[str] = Future()
    answer.set_result("")
    return answer


class Source(Protocol):
    """A value that the rig reports."""

    def read(self, live: LiveState) -> object:
        """Return the value, or None while it is not known."""


@dataclass(frozen=True)
class Reported:
    """A value in a node's diagnostics, as text."""

    node: str
    key: str

    def read(self, live: LiveState) -> str | None:
        return live.value(self.node, self.key)


@dataclass(frozen=True)
class ActsOn:
    """Whether a parameter or a topic has an effect on a node."""

    node: str
    name: str

    def read(self, live: LiveState) -> bool:
        return live.acts_on(self.node, self.name)


@dataclass(frozen=True)
class Is:
    """The condition that a source has this value."""

    source: Source
    value: object

    def holds(self, live: LiveState) -> bool:
        return self.source.read(live) == self.value


@dataclass(frozen=True)
class IsNot(Is):
    """The condition that a source has any other value, or none."""

    def holds(self, live: LiveState) -> bool:
        return not super().holds(live)


@dataclass(frozen=True)
class WaitUntil:
    """Go on when a condition holds, or after `patience` seconds.

    If the condition's source is not known, as when its node does not run, there is no wait.
    """

    condition: Is
    patience: float


@dataclass(frozen=True)
class OnlyIf:
    """Send a command only if a condition holds."""

    condition: Is
    command: Command


Step = Command | WaitUntil | OnlyIf


class Settable(Source, Protocol):
    """A value that a number field both shows and sets."""

    def acts(self, live: LiveState) -> bool:
        """Return whether setting it has an effect now. If not, its field is hidden."""

    def write(self, live: LiveState, value: float) -> list[Step]:
        """Return the steps that set it."""


@dataclass(frozen=True)
class LiveParameter:
    """A parameter that can change while its node runs. `index` picks one number of a list."""

    node: str
    key: str
    index: int | None = None

    def read(self, live: LiveState) -> ParameterValue | None:
        value = live.parameters[self.node].get(self.key)
        if self.index is not None and isinstance(value, Sequence):
            return value[self.index]
        return value

    def acts(self, live: LiveState) -> bool:
        return live.acts_on(self.node, self.key)

    def write(self, live: LiveState, value: float) -> list[Step]:
        whole_value = live.parameters[self.node].get(self.key)
        if self.index is None or not isinstance(whole_value, Sequence):
            return [SetParameter(self.node, self.key, value)]
        numbers = [float(number) for number in whole_value]
        numbers[self.index] = value
        return [SetParameter(self.node, self.key, numbers)]


@dataclass(frozen=True)
class TopicNumber:
    """A number that is set on a topic. `reported` is the value that a node has accepted."""

    topic: str
    reported: Reported

    def read(self, live: LiveState) -> TopicValue:
        try:
            return float(self.reported.read(live) or "")
        except ValueError:  # a user's own node takes the topic, and reports nothing
            return live.published.get(self.topic, 0.0)

    def acts(self, live: LiveState) -> bool:
        if self.reported.node not in live.nodes:  # a user's own node may run in its place
            return True
        return live.acts_on(self.reported.node, self.topic)

    def write(self, live: LiveState, value: float) -> list[Step]:
        return [Publish(self.topic, value), WaitUntil(Is(self, value), patience=0.5)]


@dataclass(frozen=True)
class JointAngle:
    """A servo's measured angle in radians, which is set by a trajectory of one point."""

    joint: str

    def read(self, live: LiveState) -> float | None:
        angle = live.signals.get(f"position/{self.joint}")
        if angle is None:
            return None
        whole_degrees = round(math.degrees(angle))
        return math.radians(whole_degrees)

    def acts(self, live: LiveState) -> bool:
        return True  # the angle is worth showing, whichever node commands the servo

    def write(self, live: LiveState, value: float) -> list[Step]:
        return [Publish("joint_trajectory", {self.joint: value})]
