"""Put a rig's state and its newest problem into a person's words. Time is an argument."""

import math
import re
from collections.abc import Container
from typing import Literal, NamedTuple

from polestep.kondo.safety.states import DriverState, Torque
from polestep.page.wording import sentence, shortened
from polestep.rig.definition import Rig
from polestep.rig.panel.live_state import ERROR, OK, WARN, Live, NodeStatus
from polestep.rig.topics import PLAYER

Tone = Literal["good", "idle", "warning", "bad"]

RIG_SILENCE = 1.5  # s; a plant reports once a second, also when it sends no states
_NODE_SILENCE = 3.5  # s
_TONES: dict[int, Tone] = {OK: "good", WARN: "warning"}


class Headline(NamedTuple):
    """A state, with what it means or what to do about it."""

    tone: Tone
    title: str
    hint: str = ""
    can_move: bool = False
    servos: str = ""  # what they do, unless they follow commands


class Note(NamedTuple):
    """A line of text about a node, or beside the headline."""

    tone: Tone
    text: str
    node: str = ""


class _NodeProblem(NamedTuple):
    """Its fields are in the order by which the most pressing one is found."""

    level: int
    is_specific: bool  # a missed rate is not, and must hide no other warning
    since: float
    text: str
    node: str


NO_CONNECTION = "No connection"
_WAITING = Headline("idle", "Waiting for the rig", "Nothing has been heard of it yet.")
_SERVO_STATES: dict[str | None, Headline] = {
    DriverState.ENABLED.value: Headline("good", "Enabled", "The servos follow commands.", True),
    DriverState.STOPPED.value: Headline("warning", "Stopped", "Press Enable to go on."),
    DriverState.DISABLED.value: Headline(
        "idle", "Not enabled", "Hold the robot, and press Enable."
    ),
    DriverState.FAULT.value: Headline("bad", "Servo fault", "Put it right, then press Enable."),
    DriverState.DISCONNECTED.value: Headline("bad", "No servos", "Their port is not open."),
}
_TORQUES: dict[str | None, str] = {
    Torque.HOLDING.value: "The servos hold still.",
    Torque.LIMP.value: "The servos are limp.",
}
_UNKNOWN_TORQUE = "The servos may be holding, or limp."


def headline(rig: Rig, live: Live, now: float) -> Headline:
    """Return the state of a rig that runs now."""
    plant = live.nodes.get(rig.plant)
    heard = max(live.last_state, plant.heard if plant else -math.inf)
    if heard == -math.inf:
        return _WAITING
    if now - heard > RIG_SILENCE:
        advice = " To be sure that it stops, cut its power." if rig.has_servos else ""
        return Headline("bad", NO_CONNECTION, f"The rig has gone silent.{advice}")
    return _of_servos(rig, live) if rig.has_servos else _of_a_simulation(rig, live, now)


def _of_servos(rig: Rig, live: Live) -> Headline:
    has_fallen = live.any_node_is("fallen")
    if has_fallen and rig.physics in live.nodes:
        return Headline("bad", "Fallen", "Press Reset to stand it up.")
    state = _SERVO_STATES.get(live.value(rig.plant, "state"), _WAITING)
    is_following = state.can_move
    if has_fallen:
        state = Headline("bad", "Fallen", "Stand it up, and press Enable.")
    if is_following or state is _WAITING:
        return state
    return state._replace(servos=_TORQUES.get(live.value(rig.plant, "torque"), _UNKNOWN_TORQUE))


def _of_a_simulation(rig: Rig, live: Live, now: float) -> Headline:
    plant = live.nodes.get(rig.plant)
    controller = live.nodes.get(rig.controller)
    if plant and plant.level >= ERROR:
        return Headline("bad", "Halted", "Press Reset to start again.")
    if live.any_node_is("paused"):
        return Headline("idle", "Paused", "Press Resume to go on.")
    if plant and plant.message.startswith("waiting"):
        return Headline("idle", "Waiting", sentence(plant.message))
    if controller and now - controller.heard > _NODE_SILENCE:
        return Headline("bad", "No controller", can_move=True)
    if controller and controller.level >= ERROR:
        return Headline("bad", "Controller failed", can_move=True)
    doing = controller.message if controller and controller.level == OK else "running"
    return Headline("good", "Running", "" if doing == "running" else sentence(doing), True)


def replay_headline(live: Live) -> Headline:
    """Return where a replay is."""
    player = live.nodes.get(PLAYER)
    is_paused = live.value(PLAYER, "paused") == "True"
    fallen = " The robot has fallen." if live.any_node_is("fallen") else ""
    where = sentence(player.message) + fallen if player else ""
    return Headline("idle", "Replay paused" if is_paused else "Replay", where, not is_paused)


def is_a_missed_rate(warning: str) -> bool:
    """Return whether it is the warning that any node gives on a busy computer."""
    return "is missing its rate" in warning


def ignored_message(status: NodeStatus) -> tuple[str, str]:
    """Return the topic and the reason, if a node warns that it has ignored a message."""
    found = re.fullmatch(r"Ignored (\w+): (.*)", status.values.get("warning", ""))
    return (found[1], found[2]) if found else ("", "")


def newest_problem(rig: Rig, live: Live, now: float, refused: Container[str]) -> Note | None:
    """Return the newest error that still stands, or else the newest warning.

    Warnings about the `refused` topics are left out, since the page shows those as refusals.
    """
    servos_wait = rig.has_servos and live.value(rig.plant, "state") != DriverState.ENABLED.value
    is_paused = live.any_node_is("paused")
    problems = []
    for node, status in live.nodes.items():
        # The bridge puts its state first, which the headline has already.
        text = status.message.removeprefix(f"{status.values.get('state')}: ")
        is_in_the_headline = status.values.get("fallen") == "True"
        only_waits = (servos_wait or is_paused) and text.startswith("waiting")
        if now - status.heard > _NODE_SILENCE:
            if node in rig.nodes:
                text = f"The node {node} has gone silent"
                problems.append(_NodeProblem(ERROR, True, status.heard, text, node))
        elif status.level == WARN and "warning" in status.values:
            text = status.values["warning"]
            if ignored_message(status)[0] not in refused:
                is_specific = not is_a_missed_rate(text)
                problems.append(_NodeProblem(WARN, is_specific, status.since, text, node))
        elif status.level > OK and not (is_in_the_headline or only_waits):
            problems.append(_NodeProblem(min(status.level, ERROR), True, status.since, text, node))
    if not problems:
        return None
    problem = max(problems)
    return Note(_TONES.get(problem.level, "bad"), sentence(problem.text, rig.joints), problem.node)


def node_notes(live: Live, now: float | None) -> list[Note]:
    """Return a line for each node, the worst first. In a replay there is no `now`, or silence."""
    paused = live.any_node_is("paused")
    notes = [_node_note(node, status, now, paused) for node, status in sorted(live.nodes.items())]
    return sorted(notes, key=lambda note: ("bad", "idle", "warning", "good").index(note.tone))


def _node_note(node: str, status: NodeStatus, now: float | None, paused: bool) -> Note:
    if now is not None and now - status.heard > _NODE_SILENCE:
        return Note("idle", f"silent for {now - status.heard:.0f} s", node[:40])
    text = shortened(status.message)
    if status.level == OK and "rate" in status.values and not paused:
        text += f" · {status.values['rate'].partition('.')[0][:6]} Hz"
    return Note(_TONES.get(status.level, "bad"), text, node[:40])
