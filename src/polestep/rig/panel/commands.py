"""What the page can ask of a rig, as data. A control carries out a list of these steps."""

import math
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from polestep.rig.panel.live_state import Live


@dataclass(frozen=True)
class Publish:
    """Publish on one of the rig's topics, whose type says how the value is packed."""

    topic: str
    value: Any
    frame: str = "base_link"  # for a type with a header


@dataclass(frozen=True)
class CallService:
    """Call a Trigger service, or with a flag a SetBool."""

    service: str
    flag: bool | None = None


@dataclass(frozen=True)
class SetParameter:
    """Change a live parameter."""

    node: str
    key: str
    value: Any


Command = Publish | CallService | SetParameter


class Link(Protocol):
    """Takes commands to a rig, or to a replay."""

    def send(self, command: Command) -> Future[str] | None:
        """Return the coming reason for a refusal, which is empty for a success.

        Return None if no node offers the service yet. Never wait.
        """


def answered() -> Future[str]:
    """Return the answer of a link whose command has succeeded at once."""
    answer: Future[str] = Future()
    answer.set_result("")
    return answer


class Source(Protocol):
    """A value that the rig tells."""

    def read(self, live: Live) -> Any:
        """Return it, or None while it is not known."""


@dataclass(frozen=True)
class Reported:
    """A value in a node's diagnostics, as text."""

    node: str
    key: str

    def read(self, live: Live) -> str | None:
        return live.value(self.node, self.key)


@dataclass(frozen=True)
class ActsOn:
    """Whether a parameter or a topic acts on a node."""

    node: str
    name: str

    def read(self, live: Live) -> bool:
        return live.acts_on(self.node, self.name)


@dataclass(frozen=True)
class Is:
    """The condition that a source has a value."""

    source: Source
    value: Any

    def holds(self, live: Live) -> bool:
        return bool(self.source.read(live) == self.value)


@dataclass(frozen=True)
class IsNot(Is):
    """The condition that a source has another value, or none."""

    def holds(self, live: Live) -> bool:
        return not super().holds(live)


@dataclass(frozen=True)
class WaitUntil:
    """Go on once a condition holds, or after `patience` seconds. An absent node is not awaited."""

    condition: Is
    patience: float


@dataclass(frozen=True)
class OnlyIf:
    """Send a command only if a condition holds."""

    condition: Is
    command: Command


Step = Command | WaitUntil | OnlyIf


@dataclass(frozen=True)
class LiveParameter:
    """A parameter that a control shows and sets. `index` picks one number of a list."""

    node: str
    key: str
    index: int | None = None

    def read(self, live: Live) -> Any:
        value = live.parameters[self.node].get(self.key)
        return value if value is None or self.index is None else value[self.index]

    def acts(self, live: Live) -> bool:
        """Return whether its node runs, and heeds it."""
        return live.acts_on(self.node, self.key)

    def write(self, live: Live, value: Any) -> list[Step]:
        """Return the steps that set it."""
        if self.index is None:
            return [SetParameter(self.node, self.key, value)]
        numbers = list(live.parameters[self.node][self.key])
        numbers[self.index] = value
        return [SetParameter(self.node, self.key, numbers)]


@dataclass(frozen=True)
class TopicNumber:
    """A number that is set on a topic. `reported` is the value that a node has taken up."""

    topic: str
    reported: Reported

    def read(self, live: Live) -> float | None:
        try:
            return float(self.reported.read(live) or "")
        except ValueError:  # a user's own node has the topic, and does not tell
            return float(live.published.get(self.topic, 0.0))

    def acts(self, live: Live) -> bool:
        """Return whether the node heeds it. With no such node, one of the user's may."""
        return self.reported.node not in live.nodes or live.acts_on(self.reported.node, self.topic)

    def write(self, live: Live, value: float) -> list[Step]:
        """Return the steps that set it."""
        return [Publish(self.topic, value), WaitUntil(Is(self, value), patience=0.5)]


@dataclass(frozen=True)
class JointAngle:
    """A servo's measured angle, which is set by a trajectory of one point."""

    joint: str

    def read(self, live: Live) -> float | None:
        angle = live.signals.get(f"position/{self.joint}")
        return None if angle is None else math.radians(round(math.degrees(angle)))

    def acts(self, live: Live) -> bool:
        """Return true, since the angle is worth showing whatever commands the servo."""
        return True

    def write(self, live: Live, value: float) -> list[Step]:
        """Return the steps that set it."""
        return [Publish("joint_trajectory", {self.joint: value})]
