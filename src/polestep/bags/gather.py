"""Gather what a report needs from a bag into arrays, in one pass and with no message kept."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polestep.bags.reader import Bag, names_in
from polestep.bags.states import Integers, States, one_row_for_each_state
from polestep.bags.timing import Clues, find_timing
from polestep.numerics.arrays import SECOND, Array, Mask
from polestep.rig.figures.recording import Recording
from polestep.rig.topics import ENERGIES, node_in
from polestep.settings.errors import one_line

_READ = ("joint_states", "joint_commands", "joint_reference", "disturbance", "/diagnostics")
_SAME_STAMP = 100_000  # ns
_UNANSWERED, _UNANSWERED_AT_THE_END = 0.2, 0.5  # s; the nodes of a run do not end all at once
_WARNINGS_KEPT = 5
_GAP = 0.5  # s between two states


def read_recording(
    bag: Bag, period: float = 0.0, progress: Callable[[float], None] = lambda _: None
) -> Recording:
    """Read a rig. `period` is that of a simulated plant. `progress` is told the fraction done."""
    reader = _Gatherer(bag)
    topics = (*_READ, *ENERGIES, *(name for name, topic in bag.rig.topics.items() if topic.numbers))
    for count, (topic, arrival, data) in enumerate(bag.raw(topics)):
        reader.add(count, topic, arrival, data)
        if count % 5000 == 0:
            progress((arrival - bag.start) / max(bag.end - bag.start, 1))
    progress(1.0)
    return reader.run(round(period * SECOND))


class _Gatherer:
    """Keeps each message's place in the bag, which gives it the time of the state before it."""

    def __init__(self, bag: Bag) -> None:
        self._bag, self._missing = bag, [math.nan] * len(bag.joints)
        self._numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._integers: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._shapes: dict[object, int] = {}
        self._warnings: dict[str, tuple[int, int, str]] = {}  # place, arrival and text
        self._nodes: set[str] = set()
        self._other_arrivals = array("q")  # of all messages but the states

    def add(self, place: int, topic: str, arrival: int, data: bytes) -> None:
        if topic != "joint_states":
            self._other_arrivals.append(arrival)
        if topic == "joint_commands" and not self._bag.rig.has_servos:  # its time will do
            self._integers[topic].extend((place, arrival, 0, 0))
            return
        message = self._bag.decode(topic, data)
        if topic == "/diagnostics":
            self._add_diagnostics(place, arrival, message)
        elif topic == "joint_states":
            self._add_state(place, arrival, message)
        else:
            stamp = _stamp(message) if topic == "joint_reference" else 0
            self._integers[topic].extend((place, arrival, stamp, 0))
            self._numbers[topic].extend(self._numbers_in(topic, arrival, message))

    def run(self, period: int) -> Recording:
        notes = list(self._bag.notes)
        places, arrivals, stamps, shapes = self._columns("joint_states")
        values = np.frombuffer(self._numbers["joint_states"]).reshape(len(places), 3, -1)
        states = one_row_for_each_state(States(stamps, arrivals, places, shapes, values), notes)
        others = np.sort(np.asarray(self._other_arrivals, np.int64))
        clues = Clues(period, not self._bag.rig.has_servos, others)
        moving, time, rate = find_timing(states, clues, notes)
        last_arrival, states = int(states.arrivals[-1]), states[moving]

        steps = np.diff(time)
        gaps = np.append(np.where(steps > max(_GAP, 3 * np.median(steps)), steps, 0.0), 0.0)

        def time_at(places: Any, arrivals: Any) -> Array:
            """Give messages the time of the state before them. In a gap, add how long they took."""
            before = (np.searchsorted(states.order, places) - 1).clip(min=0)
            waited = (arrivals - states.arrivals[before]) / SECOND
            return np.asarray(time[before] + np.clip(waited, 0, gaps[before]))

        def table(topic: str) -> Array:
            places, arrivals, _, _ = self._columns(topic)
            numbers = np.frombuffer(self._numbers[topic]).reshape(len(places), -1)
            return np.column_stack([time_at(places, arrivals), numbers])

        topics = {t: table(t) for t in self._integers if t != "joint_states" and self._numbers[t]}
        reference = np.full_like(states.positions, math.nan)
        if (rows := topics.pop("joint_reference", None)) is not None:
            reference = _by_stamp(rows[:, 1:], self._columns("joint_reference")[2], states.stamps)
        unanswered = np.zeros(len(time), bool)
        if answers := [t for t in ("joint_commands", "joint_reference") if t in self._integers]:
            places, arrivals, _, _ = self._columns(answers[0])
            said = [] if self._bag.rig.commands_may_pause else notes
            answered = time_at(places, arrivals)
            unanswered = _unanswered(time, answered, np.append(arrivals, last_arrival), said)
        for place, arrival, text in self._warnings.values():
            notes.append(f"Warning at {time_at(place, arrival):.1f} s, {text}")
        position, velocity, effort = states.values.transpose(1, 0, 2)
        return Recording(
            time,
            position,
            velocity,
            effort,
            reference,
            unanswered,
            rate,
            topics,
            self._nodes,
            notes,
        )

    def _columns(self, topic: str) -> Integers:
        """Return the places, the arrivals, the stamps and the shapes of a topic's messages."""
        return np.frombuffer(self._integers[topic], np.int64).reshape(-1, 4).T

    def _add_state(self, place: int, arrival: int, message: Any) -> None:
        names, fields = names_in(message), (message.position, message.velocity, message.effort)
        if any(joint in names for joint in self._bag.joints):  # and not only the base's, say
            shape = (frozenset(names), message.header.frame_id, *(len(f) > 0 for f in fields))
            number = self._shapes.setdefault(shape, len(self._shapes))
            self._integers["joint_states"].extend((place, arrival, _stamp(message), number))
            for field in fields:
                self._numbers["joint_states"].extend(self._by_joint(names, field))

    def _add_diagnostics(self, place: int, arrival: int, message: Any) -> None:
        for line in message.status:
            if node := node_in(self._bag.namespace, line.name):
                self._nodes.add(node)
                if line.level and len(self._warnings) < _WARNINGS_KEPT:
                    text = one_line(f"{node}: {line.message}")[:200]
                    kind = re.sub(r"[-\d.]+", "", text)
                    self._warnings.setdefault(kind, (place, arrival, text))

    def _numbers_in(self, topic: str, arrival: int, message: Any) -> Sequence[float]:
        if topic in ("joint_reference", "joint_commands"):
            return self._by_joint(names_in(message), message.position)
        if (own := self._bag.rig.topics.get(topic)) and own.numbers:
            return own.numbers(message, arrival)
        return [getattr(message, "data", math.nan)]  # a Float64, or an event

    def _by_joint(self, names: list[str], values: Array) -> Sequence[float]:
        if len(values) != len(names):
            return self._missing
        numbers: list[float] = values.tolist()
        if names == self._bag.joints:
            return numbers
        named = dict(zip(names, numbers, strict=True))
        return [named.get(joint, math.nan) for joint in self._bag.joints]


def _by_stamp(rows: Array, row_stamps: Integers, stamps: Integers) -> Array:
    """Return for each stamp the row that has it, or NaN. Where a stamp repeats, they go in turn."""
    order = np.argsort(row_stamps, kind="stable")
    rows, row_stamps = rows[order], row_stamps[order]
    by_stamp = np.argsort(stamps, kind="stable")
    turn = np.empty_like(stamps)
    turn[by_stamp] = np.arange(len(stamps)) - np.searchsorted(stamps[by_stamp], stamps[by_stamp])
    match = (np.searchsorted(row_stamps, stamps - 1000) + turn).clip(max=len(rows) - 1)
    same = np.abs(row_stamps[match] - stamps) < _SAME_STAMP
    return np.where(same[:, None], rows[match], math.nan)


def _unanswered(time: Array, answers: Array, arrivals: Integers, notes: list[str]) -> Mask:
    """Find the states in each long gap after an answer. `arrivals` ends with the last state's."""
    ends = np.append(answers[1:], time[-1])
    waited = np.diff(arrivals) / SECOND
    limit = max(_UNANSWERED, 3 * float(np.median(np.diff(time))))
    gaps = (ends - answers > limit) & (waited > limit)
    gaps[-1] = waited[-1] > max(limit, _UNANSWERED_AT_THE_END)  # lock-step stands still meanwhile
    silent = np.zeros(len(time), bool)
    for count, index in enumerate(np.flatnonzero(gaps)):
        start, end = answers[index], ends[index]
        silent[np.searchsorted(time, start, "right") : np.searchsorted(time, end, "right")] = True
        if count < _WARNINGS_KEPT:
            until = "the end" if index == len(gaps) - 1 else f"{end:.1f} s"
            notes.append(
                f"Warning at {start:.1f} s, the controller stopped answering, until {until}."
            )
    return silent


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)
