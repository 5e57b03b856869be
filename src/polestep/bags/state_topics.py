"""Choose the topic of a bag that has a rig's states, or tell the user how to choose one."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from polestep.rig.definition import Rig
from polestep.settings.errors import UserError, one_line, suggest

STATES = "joint_states"
_JOINTS_LISTED = 20


class StateTopic(NamedTuple):
    """A topic, by its full name, that has all the joints of a rig."""

    name: str
    rig: Rig


def namespace_of(topic: str) -> str:
    """Return the namespace of a topic's full name. That of the root is ""."""
    return topic.rpartition("/")[0]


def choose_states(bag: Path, found: Sequence[StateTopic], namespace: str | None) -> StateTopic:
    """Return the one topic that fits, or raise UserError. One called joint_states is preferred."""
    with_usual_name = [topic for topic in found if topic.name.endswith(f"/{STATES}")]
    if with_usual_name:
        found = with_usual_name

    by_namespace: dict[str, list[StateTopic]] = {}
    for topic in found:
        by_namespace.setdefault(namespace_of(topic.name) or "/", []).append(topic)
    if namespace is not None:
        chosen = f"/{namespace.strip('/')}"
        if chosen not in by_namespace:
            raise UserError(f"{bag} has no rig in {chosen}; {suggest(chosen, list(by_namespace))}")
        found = by_namespace[chosen]
    elif len(by_namespace) > 1:
        raise UserError(f"{bag} holds rigs in {', '.join(by_namespace)}. Name a namespace.")

    if len(found) > 1:
        names = ", ".join(topic.name for topic in found)
        raise UserError(f"{bag} has states on {names}. Name one with --topic.")
    return found[0]


def no_rig_message(
    bag: Path, types: Mapping[str, str], joints: Mapping[str, list[str]], rigs: Sequence[Rig]
) -> str:
    """Return the error for a bag with no known rig, which lists what the bag holds.

    Args:
        types: The message type of each of its topics.
        joints: The joints on each of its topics that may have states.
        rigs: The rigs that were looked for.
    """
    rigs = [rig for rig in rigs if rig.joints]
    rig_names = ", ".join(rig.name for rig in rigs)
    lines = [f"{bag} holds no joint_states of a known rig ({rig_names})."]
    lines.append("Its topics:" if types else "It has no topics at all.")
    for topic, kind in sorted(types.items()):
        line = f"  {one_line(topic)}  {kind}"
        if joints.get(topic):
            line += f"  with the joints {', '.join(joints[topic][:_JOINTS_LISTED])}"
        lines.append(line)

    joint_lists = [names for names in joints.values() if len(names) > 1]
    if joint_lists:
        their_joints = joint_lists[0]
        lines.append("To say which joint is which, give `polestep report` options such as:")
        for rig in rigs:
            if len(rig.joints) <= len(their_joints):
                lines.append(f"  {_joint_options(rig.joints, their_joints)}")
    return "\n".join(lines)


def _joint_options(our_joints: Sequence[str], their_joints: Sequence[str]) -> str:
    words = []
    for ours, theirs in zip(our_joints, their_joints, strict=False):
        words += ["--joint", f"{ours}={theirs}"]
    return shlex.join(words)
