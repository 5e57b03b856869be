"""Merge the shipped YAML, a user's file and `KEY=VALUE` overrides into each node's settings.

Later sources win. Within one source, a key for one node wins over a shared key.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from polestep.config import saved
from polestep.config.described import described_rig
from polestep.config.web import WebSettings
from polestep.errors import UserError, closest, one_line, suggest
from polestep.rig import Rig
from polestep.rigs import find_rig, known_rigs, shipped_rigs
from polestep.settings import S, SettingError, Settings, build, flatten, specs, truth
from polestep.yamlfile import Entry, parse_yaml, read_yaml

_SECTION = "ros__parameters"
_log = logging.getLogger("polestep")


class _Item(NamedTuple):
    node: str  # empty when shared
    key: str
    value: Any
    origin: str  # a file and line, or a flag


@dataclass(frozen=True)
class Config:
    """Every source of one rig's settings, least important first."""

    rig: Rig
    items: tuple[_Item, ...]

    def values(self, node: str) -> dict[str, Any]:
        """Return the unchecked values that reach a node."""
        return {item.key: item.value for item in self.items if item.node in ("", node)}

    def settings(self, node: str, schema: type[S]) -> S:
        """Return a node's checked settings, or raise a UserError that says where to look."""
        try:
            return build(schema, self.values(node))
        except SettingError as error:
            # A clash between two keys is the fault of whichever was set last.
            named = tuple(f".{word}" for word in re.findall(r"[\w.]+", str(error)))
            blamed = [i for i in self.items if i.node in ("", node) and f".{i.key}".endswith(named)]
            raise UserError(f"{blamed[-1].origin if blamed else node}: {error}") from None

    def plant_settings(self) -> Any:
        """Return the checked settings of the rig's plant."""
        return self.settings(self.rig.plant, self.rig.nodes[self.rig.plant])

    def parameters(self, node: str) -> dict[str, Any]:
        """Return all of a node's parameters, with the types that ROS needs."""
        values = flatten(self.settings(node, schemas(self.rig)[node]))
        return values | {k: v for k, v in self.values(node).items() if k == "use_sim_time"}

    def text(self) -> str:
        """Return the resolved parameter file, which repeats this run when it is loaded."""
        nodes = self.rig.nodes
        values = {node: self.parameters(node) for node in nodes}
        settings = {node: self.settings(node, schema) for node, schema in nodes.items()}
        values[saved.RECORD] = saved.record(self.rig, settings)
        sections = {f"/**/{node}": {_SECTION: section} for node, section in values.items()}
        return yaml.safe_dump(sections, sort_keys=False, default_flow_style=None)


def schemas(rig: Rig) -> dict[str, type[Settings]]:
    """Return every node that a rig's file may address."""
    return {**rig.nodes, "web_view": WebSettings}


def load_config(
    rig: Rig | str,
    params_file: Path | None = None,
    overrides: Sequence[str] = (),
    *,
    namespace: str = "",
    defaults: Mapping[str, Any] | None = None,
) -> Config:
    """Load and check a rig's settings. `defaults` replace shipped values, but not the user's."""
    if isinstance(rig, str):
        rig = find_rig(rig)
    items = _shipped_items(rig)
    items += [_Item("", key, value, rig.name) for key, value in (defaults or {}).items()]
    if params_file is not None:
        if not (entries := read_yaml(params_file)):
            _log.warning("%s is empty, so the shipped values are used.", params_file)
        items += _file_items(rig, entries, str(params_file), namespace)
    items += _shared_first(_override(rig, text) for text in overrides)
    config = Config(rig, tuple(items))
    for node, schema in schemas(rig).items():
        config.settings(node, schema)
    return config


def config_from_text(text: str, own: Rig | None = None) -> Config:
    """Read back what `Config.text` wrote, as found on `rig_config`.

    A user's rig is never imported from here. Unless it is `own`, it is known by its description.
    """
    entries = parse_yaml(text, "rig_config")
    sections: dict[str, dict[str, Any]] = {}
    for entry in filter(lambda entry: len(entry.keys) > 2, entries):
        node, key = entry.keys[0].rpartition("/")[2], ".".join(entry.keys[2:])
        sections.setdefault(node, {})[key] = entry.value
    record = sections.get(saved.RECORD, {})
    if "address" not in record:
        rig = _shipped_rig(record.get("rig"), sections)
    elif own and own.name == record.get("rig"):
        rig = own
    else:
        rig = described_rig(record)
        values = sections.get(rig.plant, {}) | record
        config = Config(rig, tuple(_Item(rig.plant, k, v, "rig_config") for k, v in values.items()))
        config.plant_settings()
        return config
    return Config(rig, (*_shipped_items(rig), *_file_items(rig, entries, "rig_config", "")))


def _shipped_rig(name: object, nodes: Iterable[str]) -> Rig:
    """A `rig_config` from an earlier release has no name, so there the nodes tell the rig."""
    for rig in shipped_rigs():
        if rig.name == name or (name is None and rig.nodes.keys() & nodes):
            return rig
    raise UserError("rig_config names no node of a polestep rig.")


def shipped_values(rig: Rig, node: str) -> dict[str, Any]:
    """Return what the shipped YAML gives a node."""
    return Config(rig, tuple(_shipped_items(rig))).values(node)


def known_keys(rig: Rig, node: str = "") -> list[str]:
    """Return the keys that one node takes, or that any node of the rig takes."""
    keys = (k for name, schema in schemas(rig).items() if node in ("", name) for k in specs(schema))
    return [*dict.fromkeys(keys), "use_sim_time"]


def _shipped_items(rig: Rig) -> list[_Item]:
    if not rig.defaults:
        return []
    return _file_items(rig, read_yaml(rig.defaults), str(rig.defaults), "")


def _shared_first(items: Iterable[_Item]) -> list[_Item]:
    return sorted(items, key=lambda item: bool(item.node))


def _file_items(rig: Rig, entries: list[Entry], source: str, namespace: str) -> list[_Item]:
    items = [i for e in entries for i in _entry_items(rig, e, f"{source}:{e.line}", namespace)]
    sections: dict[str, dict[str, Any]] = {}
    for item in items:
        sections.setdefault(item.node, {})[item.key] = item.value
    if rig.upgrade_config and saved.RECORD not in sections:
        for node, values in rig.upgrade_config(sections).items():
            items += [_Item(node, key, value, source) for key, value in values.items()]
    derived = {n: saved.only_derived(sections, n, schema) for n, schema in schemas(rig).items()}
    return _shared_first(
        item
        for item in items
        if item.node != saved.RECORD and item.key not in derived.get(item.node, ())
    )


def _entry_items(rig: Rig, entry: Entry, origin: str, namespace: str) -> Iterator[_Item]:
    if _SECTION not in entry.keys[1:]:
        raise UserError(
            f"{origin}: {'.'.join(entry.keys) or 'this text'} is outside a parameter section. "
            f"Start the file with `/**:` and then, indented, `{_SECTION}:` (two underscores)."
        )
    split = entry.keys.index(_SECTION, 1)
    address = "/".join(part for key in entry.keys[:split] for part in key.split("/") if part)
    where, _, node = address.rpartition("/")
    key = ".".join(entry.keys[split + 1 :])
    here = namespace.strip("/")
    if node in ("*", "**"):
        node = ""
    if node == saved.RECORD:
        yield _Item(node, key, entry.value, origin)
    elif node and node not in schemas(rig):
        if closest(node, [name for other in known_rigs(rig) for name in schemas(other)]):
            raise UserError(
                f"{origin}: the {rig.name} has no node {node}; {suggest(node, schemas(rig))}"
            )
        _log.warning(
            one_line(f"{origin}: {node} is not a node of the {rig.name}, so {key} is not used.")
        )
    elif where and not _matches(address, f"{here}/{node or rig.name}"):
        _log.warning(one_line(f"{origin}: {key} is for /{where}, not /{here}, so it is not used."))
    elif entry.value or (key and not any(k.startswith(f"{key}.") for k in known_keys(rig))):
        yield _checked(rig, _Item(node, key, entry.value, origin))


def _matches(address: str, name: str) -> bool:
    """Match a node's full name as ROS does: `*` is one part, and `**` any number."""
    wild = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    pattern = "".join(wild.get(part, f"/{re.escape(part)}") for part in address.split("/"))
    return bool(re.fullmatch(pattern, f"/{name.lstrip('/')}"))


def _override(rig: Rig, text: str) -> _Item:
    key, equals, value = (part.strip() for part in text.partition("="))
    key = key.removesuffix(":")  # ROS users type KEY:=VALUE
    if not equals:
        raise UserError(f"{text}: an override is KEY=VALUE, as in rate=100.")
    node, _, rest = key.partition(".")
    node, key = (node, rest) if node in schemas(rig) else ("", key)
    items = [item.strip() for item in value.strip("[]").split(",")]
    return _checked(rig, _Item(node, key, items if value.startswith("[") else value, text))


def _checked(rig: Rig, item: _Item) -> _Item:
    if item.key == "use_sim_time":  # which rclpy itself declares
        return item._replace(value=truth(f"{item.origin}: {item.key}", item.value))
    known = known_keys(rig, item.node)
    if item.key in known:
        return item
    leaf = item.key.rpartition(".")[2]
    moved = [key for key in known if key.rpartition(".")[2] == leaf]
    inside = [key for key in known if key.startswith(f"{item.key}.")]
    if item.key in known_keys(rig):
        advice = f"{item.node} does not take it; move it under /**"
    elif inside:
        advice = f"it is a group; indent its keys below it, such as {inside[0]}"
    else:
        advice = f"did you mean {moved[0]}?" if len(moved) == 1 else suggest(item.key, known)
    raise UserError(f"{item.origin}: unknown key {item.key or _SECTION}; {advice}")
