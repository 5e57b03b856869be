"""Gather what a report needs from a bag into arrays, in one pass and with no message kept."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polestep.errors import UserError, one_line
from polestep.numerics.plant import Array
from polestep.view.bag.reader import Bag
from polestep.view.topics import ENERGIES, JOINTS, node_in

_TOPICS = {
    "cartpole": (*ENERGIES, "disturbance", "cart_target"),
    "arm": (*ENERGIES, "disturbance", "tip_target", "joint_reference"),
    "biped": ("joint_commands", "cmd_vel", "odom", "ground_truth"),
}
_STANDSTILL = 1000  # ns; a plant that is paused or waits advances its stamp by less
_WARNINGS_KEPT = 5


@dataclass(frozen=True)
class Run:
    """One rig's recording. Time is in seconds from the first state, by the stamps, less pauses."""

    time: Array
    position: Array  # a row for each state and a column for each joint; NaN where not published
    velocity: Array
    effort: Array
    rate: float  # states a second of wall time, pauses left out
    topics: dict[str, Array]  # a row for each message: its time, then its numbers
    warnings: list[str]

    def held(self, topic: str, column: int = 0, before: float = math.nan) -> Array:
        """Return, for each state, the newest value on a topic."""
        if topic not in self.topics:
            return np.full_like(self.time, before)
        rows = self.topics[topic]
        newest = np.searchsorted(rows[:, 0], self.time, side="right")
        return np.concatenate([[before], rows[:, 1 + column]])[newest]

    def answered(self, topic: str, column: int) -> Array:
        """Return, for each state, the value in the message that has its stamp, or NaN."""
        if topic not in self.topics:
            return np.full_like(self.time, math.nan)
        rows = self.topics[topic]
        match = np.searchsorted(rows[:, 0], self.time - _STANDSTILL * 1e-9).clip(max=len(rows) - 1)
        same = np.abs(rows[match, 0] - self.time) < 100 * _STANDSTILL * 1e-9
        return np.where(same, rows[match, 1 + column], math.nan)

    def times(self, *topics: str) -> Array:
        """Return when these topics had a message, in order."""
        found = [self.topics[topic][:, 0] for topic in topics if topic in self.topics]
        return np.unique(np.concatenate([[], *found]))


def read_run(bag: Bag, period: float, progress: Callable[[float], None] = lambda _: None) -> Run:
    """Read a rig that steps every `period` s. `progress` is told the fraction done."""
    reader = _Gatherer(bag, period)
    topics = ("joint_states", "/diagnostics", *_TOPICS[bag.rig])
    for count, (topic, arrival, data) in enumerate(bag.raw(topics)):
        reader.add(topic, arrival, bag.decode(topic, data))
        if count % 5000 == 0:
            progress((arrival - bag.start) / (bag.end - bag.start))
    progress(1.0)
    return reader.run()


class _Gatherer:
    def __init__(self, bag: Bag, period: float) -> None:
        self._bag, self._joints, self._period = bag, list(JOINTS[bag.rig]), period
        self._paused = False
        self._missing = [math.nan] * len(self._joints)
        self._rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._widths: dict[str, int] = {}
        self._warnings: dict[str, str] = {}
        self._origin = self._stamp = self._arrival = 0  # ns: the stamp at time 0, and the last ones
        self._now = self._running = 0.0  # s: the last state's time, and wall time not paused

    def add(self, topic: str, arrival: int, message: Any) -> None:
        if topic == "joint_states":
            self._add_state(arrival, message)
        elif topic == "/diagnostics":
            self._add_warnings(message)
        elif topic == "joint_reference":
            time = (_stamp(message) - self._origin) / 1e9
            if self._arrival and time >= 0:
                self._append(topic, time, *self._by_joint(message, message.position))
        elif topic == "joint_commands":
            self._append(topic, self._now, *self._by_joint(message, message.position))
        elif topic in ("odom", "ground_truth"):
            point = message.pose.pose.position
            self._append(topic, self._now, point.x, point.y, point.z)
        elif topic == "cmd_vel":
            self._append(topic, self._now, message.linear.x, message.linear.y)
        else:  # a Float64, or an event whose time alone matters
            self._append(topic, self._now, getattr(message, "data", math.nan))

    def run(self) -> Run:
        topics = {t: np.frombuffer(r).reshape(-1, self._widths[t]) for t, r in self._rows.items()}
        states = topics.pop("joint_states", np.empty(0))
        if len(states) < 2:
            raise UserError(f"The rig in {self._bag.path} never took a step. Was it paused?")
        position, velocity, effort = np.split(states[:, 1:], 3, axis=1)
        rate = (len(states) - 1) / self._running if self._running > 0 else math.nan
        warnings = list(self._warnings.values())
        return Run(states[:, 0], position, velocity, effort, rate, topics, warnings)

    def _add_state(self, arrival: int, message: Any) -> None:
        if not any(joint in message.name for joint in self._joints):
            return  # another publisher's, such as the biped's virtual joints
        stamp = _stamp(message) or arrival
        step, waited = stamp - self._stamp, (arrival - self._arrival) / 1e9
        first, self._stamp, self._arrival = not self._arrival, stamp, arrival
        if first:
            self._origin = stamp
        elif abs(step) < _STANDSTILL:
            self._paused = True
            return
        else:
            self._running += waited
            if step < 0 or self._paused:  # a restart or a pause moves the stamps, but not the rig
                self._origin = stamp - round((self._now + self._period) * 1e9)
            self._paused = False
        self._now = (stamp - self._origin) / 1e9
        self._append(
            "joint_states",
            self._now,
            *self._by_joint(message, message.position),
            *self._by_joint(message, message.velocity),
            *self._by_joint(message, message.effort),
        )

    def _add_warnings(self, message: Any) -> None:
        for line in message.status:
            node = node_in(self._bag.namespace, line.name)
            if node and line.level and len(self._warnings) < _WARNINGS_KEPT:
                text = one_line(f"{node}: {line.message}")[:200]
                self._warnings.setdefault(
                    re.sub(r"[-\d.]+", "", text), f"{self._now:.1f} s, {text}"
                )

    def _by_joint(self, message: Any, values: Array) -> Sequence[float]:
        if len(values) != len(message.name):
            return self._missing
        numbers: list[float] = values.tolist()
        if message.name == self._joints:
            return numbers
        named = dict(zip(message.name, numbers, strict=True))
        return [named.get(joint, math.nan) for joint in self._joints]

    def _append(self, topic: str, *row: float) -> None:
        self._widths[topic] = len(row)
        self._rows[topic].extend(row)


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec)
