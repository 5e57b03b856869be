"""Put a rig's state and its newest problem into a person's words. Time is an argument."""

import math
from typing import Literal, NamedTuple

from polestep.kondo.states import DriverState
from polestep.page.live import ERROR, OK, WARN, Live, NodeStatus
from polestep.rig import Rig
from polestep.topics import PLAYER

Tone = Literal["good", "idle", "warning", "bad"]

RIG_SILENCE = 1.5  # s; a plant reports once a second, also when it sends no states
_NODE_SILENCE = 3.5  # s
_MAX_TEXT = 300
_TONES: dict[int, Tone] = {OK: "good", WARN: "warning"}


class Headline(NamedTuple):
    """A state, with what it means or what to do about it."""

    tone: Tone
    title: str
    hint: str = ""


class Note(NamedTuple):
    """A line of text about a node, or beside the headline."""

    tone: Tone
    text: str
    node: str = ""


NO_CONNECTION = "No connection"
WAITING = Headline("idle", "Waiting for the rig", "Nothing has been heard of it yet.")
FALLEN = Headline("bad", "Fallen", "Press Reset to stand it up.")
FALLEN_FOR_REAL = FALLEN._replace(hint="Stand it up, and press Enable.")
ENABLED = Headline("good", "Enabled", "The servos follow commands.")
STOPPED = Headline("warning", "Stopped", "The servos hold still. Press Enable to go on.")
_SERVO_STATES: dict[str | None, Headline] = {
    DriverState.ENABLED.value: ENABLED,
    DriverState.STOPPED.value: STOPPED,
    DriverState.DISABLED.value: Headline(
        "idle", "Not enabled", "Hold the robot, and press Enable to power the servos."
    ),
    DriverState.FAULT.value: Headline("bad", "Servo fault", "Put it right, then press Enable."),
    DriverState.DISCONNECTED.value: Headline("bad", "No servos", "Their port is not open."),
}


def headline(rig: Rig, live: Live, now: float) -> Headline:
    """Return the state of a rig that runs now."""
    plant = live.nodes.get(rig.plant)
    heard = max(live.last_state, plant.heard if plant else -math.inf)
    if heard == -math.inf:
        return WAITING
    if now - heard > RIG_SILENCE:
        advice = " To be sure that it stops, cut its power." if rig.has_servos else ""
        return Headline("bad", NO_CONNECTION, f"The rig has gone silent.{advice}")
    if live.any_node_is("fallen"):
        return FALLEN if rig.physics in live.nodes else FALLEN_FOR_REAL
    if rig.has_servos:
        return _SERVO_STATES.get(live.value(rig.plant, "state"), WAITING)
    if plant and plant.level >= ERROR:
        return Headline("bad", "Halted", "Press Reset to start again.")
    if live.any_node_is("paused"):
        return Headline("idle", "Paused", "Press Resume to go on.")
    if plant and plant.message.startswith("waiting"):
        return Headline("idle", "Waiting", _sentence(plant.message))
    controller = live.nodes.get(rig.controller)
    doing = controller.message if controller and controller.message != "running" else ""
    return Headline("good", "Running", _sentence(doing))


def replay_headline(live: Live) -> Headline:
    """Return where a replay is."""
    player = live.nodes.get(PLAYER)
    title = "Replay paused" if live.value(PLAYER, "paused") == "True" else "Replay"
    fallen = " The robot has fallen." if live.any_node_is("fallen") else ""
    return Headline("idle", title, _sentence(player.message) + fallen if player else "")


def newest_problem(rig: Rig, live: Live, now: float) -> Note | None:
    """Return the newest error that still stands, or else the newest warning."""
    servos_wait = rig.has_servos and live.value(rig.plant, "state") != DriverState.ENABLED.value
    is_paused, problems = live.any_node_is("paused"), list[tuple[int, float, str]]()
    for node, status in live.nodes.items():
        # The bridge puts its state first, which the headline has already.
        text = status.message.removeprefix(f"{status.values.get('state')}: ")
        is_in_the_headline = status.values.get("fallen") == "True"
        only_waits = (servos_wait or is_paused) and text.startswith("waiting")
        if now - status.heard > _NODE_SILENCE:
            if node in rig.nodes:
                problems.append((ERROR, status.heard, f"The node {node} has gone silent"))
        elif status.level == WARN and "warning" in status.values:
            problems.append((WARN, status.since, status.values["warning"]))
        elif status.level > OK and not (is_in_the_headline or only_waits):
            problems.append((min(status.level, ERROR), status.since, text))
    if not problems:
        return None
    level, _, text = max(problems)
    return Note(_TONES.get(level, "bad"), _sentence(text))


def node_notes(live: Live, now: float | None) -> list[Note]:
    """Return a line for each node, the worst first. In a replay there is no `now`, or silence."""
    paused = live.any_node_is("paused")
    notes = [_node_note(node, status, now, paused) for node, status in sorted(live.nodes.items())]
    return sorted(notes, key=lambda note: ("bad", "idle", "warning", "good").index(note.tone))


def _node_note(node: str, status: NodeStatus, now: float | None, paused: bool) -> Note:
    if now is not None and now - status.heard > _NODE_SILENCE:
        return Note("idle", f"silent for {now - status.heard:.0f} s", node[:40])
    text = status.message[:_MAX_TEXT]
    if status.level == OK and "rate" in status.values and not paused:
        text += f" · {status.values['rate'].partition('.')[0][:6]} Hz"
    return Note(_TONES.get(status.level, "bad"), text, node[:40])


def _sentence(text: str) -> str:
    """Add a capital and a full stop. A name such as `l_knee` or `r` stays as it is."""
    if not (text := text[:_MAX_TEXT].strip()):
        return ""
    first_word = text.split()[0].rstrip(",:;")
    if first_word.isalpha() and len(first_word) > 1:
        text = text[0].upper() + text[1:]
    return text if text[-1] in ".?!" else f"{text}."
