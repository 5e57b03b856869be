"""One value from a parameter file or an override, and the keys that a rig's nodes take."""

import functools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from polestep.rig.config.page_settings import WebSettings
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError, closest, suggest
from polestep.settings.fields import ANY_NAME, TRUTH, Settings, as_declared, specs, truth

_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_DECIMAL = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.inf)|\.nan", re.ASCII | re.I)
_keys_of: Callable[[type], Iterable[str]] = functools.cache(functools.partial(specs, any_name=True))


class GivenValue(NamedTuple):
    """A value on its way to a node."""

    node: str  # empty when shared
    key: str
    value: Any
    origin: str  # a file and line, or a flag


def schemas(rig: Rig) -> dict[str, type[Settings]]:
    """Return each of a rig's nodes that has settings, with their class."""
    return {**rig.nodes, "web_view": WebSettings}


def known_keys(rig: Rig, node: str = "") -> list[str]:
    """Return the keys that one node takes, or that any node of the rig takes."""
    classes = (schema for name, schema in schemas(rig).items() if node in ("", name))
    return [*dict.fromkeys(key for cls in classes for key in _keys_of(cls)), "use_sim_time"]


def is_known(rig: Rig, key: str, node: str = "") -> bool:
    """Say whether a key is among those, or is that of a joint with a name of the user's."""
    known = known_keys(rig, node)
    return as_declared(key, known) in known


def is_a_group(rig: Rig, key: str) -> bool:
    """Say whether a key has others of the rig's below it."""
    known = known_keys(rig)
    return any(f"{as_declared(key, known)}." in other for other in known)


def file_keys(rig: Rig) -> set[str]:
    """Return the keys whose values name a file to open."""
    return {key for cls in rig.nodes.values() for key, spec in specs(cls).items() if spec.is_file}


def is_set_by_ros(key: str) -> bool:
    """Say whether ROS itself gives every node this parameter, so that a dump lists it."""
    return key == "start_type_description_service" or key.startswith("qos_overrides.")


def resembles_our_key(rig: Rig, key: str) -> bool:
    """Say whether a key is one of the rig's, lies in one of their groups, or misspells one."""
    known = known_keys(rig)
    first_parts = {other.partition(".")[0] for other in known}
    last_parts = {other.rpartition(".")[2] for other in known}
    return bool(closest(key.partition(".")[0], first_parts) or closest(key, [*known, *last_parts]))


def shared_first(items: Iterable[GivenValue]) -> list[GivenValue]:
    """Order one source's items so that a key for one node wins over a shared key."""
    return sorted(items, key=lambda item: bool(item.node))


def with_full_paths(
    rig: Rig, items: Iterable[GivenValue], folder: Path = Path()
) -> list[GivenValue]:
    """Make each path to a file absolute. Look in `folder` first, and then in the current one."""
    of_files = file_keys(rig)

    def full(item: GivenValue) -> GivenValue:
        if item.key in of_files and item.node in ("", *rig.nodes):
            for path in (folder / str(item.value), Path(str(item.value))):
                if os.path.isfile(path) and path.suffix:  # noqa: PTH113
                    return item._replace(value=str(path.resolve()))
        return item

    return list(map(full, items))


def checked(rig: Rig, item: GivenValue) -> GivenValue:
    """Return an item for the rig's nodes, or raise UserError if they have no such key."""
    if item.key == "use_sim_time":  # which rclpy itself declares
        return item._replace(value=truth(f"{item.origin}: {item.key}", item.value))
    if is_known(rig, item.key, item.node):
        return item
    known = _with_the_name_in(item.key, known_keys(rig, item.node))
    leaf = item.key.rpartition(".")[2]
    moved = [key for key in known if key.rpartition(".")[2] == leaf]
    inside = [key for key in known if key.startswith(f"{item.key}.")]
    if is_known(rig, item.key):
        advice = f"{item.node} does not take it; move it under /**"
    elif inside:
        advice = f"it is a group; indent its keys below it, such as {inside[0]}"
    else:
        advice = f"did you mean {moved[0]}?" if len(moved) == 1 else suggest(item.key, known)
    raise UserError(f"{item.origin}: unknown key {item.key or 'ros__parameters'}; {advice}")


def _with_the_name_in(key: str, known: list[str]) -> list[str]:
    """Return the keys to suggest. For one below a joint's name, they are that joint's."""
    start, general = (".".join(k.split(".")[:2]) for k in (key, as_declared(key, known)))
    if start == general:
        return [other for other in known if f".{ANY_NAME}." not in other]
    return [other.replace(general, start) for other in known if other.startswith(f"{general}.")]


def as_ros_reads_it(value: Any) -> Any:
    """Give unquoted text the type that it has in a ROS parameter file.

    This is for a user's node, whose types polestep cannot know. A list has one type, so a mix of
    whole and decimal numbers becomes decimal, and any other mix stays text.
    """
    if isinstance(value, list):
        values = [as_ros_reads_it(member) for member in value]
        kinds = set(map(type, values))
        if kinds == {int, float}:
            return [float(number) for number in values]
        return values if len(kinds) == 1 else value
    if not isinstance(value, str):
        return value
    if _INTEGER.fullmatch(value):
        return int(value)
    if _DECIMAL.fullmatch(value):
        return float(value.lower().replace(".inf", "inf").replace(".nan", "nan"))
    return TRUTH.get(value.lower(), value)
