"""What sets a saved `rig_config`, or a dump, apart from a parameter file that a person wrote.

It lists every parameter, also those that were only derived from others, such as the centre of a
uniform rod. These must follow when the others change, so a section of its own records them.
"""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from polestep.rig.config.items import GivenValue, schemas
from polestep.rig.config.machine_description import describe
from polestep.rig.definition import Rig
from polestep.settings.fields import Settings, build, derivable_keys, derived_keys, flatten, specs

RECORD = "rig_info"  # the node whose section holds the record

# A node's section that has these, and every derivable key, was written by a program.
_SIGNS_OF_A_FULL_LIST = {"rate", "command_delay", "sensor.seed"}

Sections = Mapping[str, Mapping[str, Any]]  # by node, and then by dotted key


def record(rig: Rig, settings: Mapping[str, Settings]) -> dict[str, Any]:
    """Return the section that names the rig, and repeats each node's derived values."""
    section: dict[str, Any] = {"rig": rig.name}
    if rig.address or rig.has_its_plant_in_a_file:
        section |= describe(rig, settings[rig.plant])
    for node, node_settings in settings.items():
        values = flatten(node_settings)
        section |= {f"derived.{node}.{key}": values[key] for key in derived_keys(node_settings)}
    return section


def without_leftovers(rig: Rig, items: list[GivenValue], source: str) -> list[GivenValue]:
    """Return a file's items without those that only followed from the run that saved it."""
    sections: dict[str, dict[str, Any]] = {}
    for item in items:
        sections.setdefault(item.node, {})[item.key] = item.value
    if "rig" not in sections.get(RECORD, {}):  # a dump of that node has other keys
        sections.pop(RECORD, None)
    if rig.upgrade_config:
        added = rig.upgrade_config(sections)
        items = items + [GivenValue(n, k, v, source) for n in added for k, v in added[n].items()]
    leftovers = {}
    for node, schema in schemas(rig).items():
        leftovers[node] = _only_derived(sections, node, schema)
        if RECORD not in sections and _is_a_dump(sections.get(node, {}), schema):
            leftovers[node].add("wait_for_recorder")  # which `record:=true` had set
    return [i for i in items if i.node != RECORD and i.key not in leftovers.get(i.node, ())]


def _is_a_dump(section: Mapping[str, Any], schema: type[Settings]) -> bool:
    return section.keys() >= {*specs(schema), "use_sim_time"}


def _only_derived(sections: Sections, node: str, schema: type[Settings]) -> set[str]:
    """Return the keys in a node's section whose values were derived, and not chosen."""
    given, derivable = sections.get(node, {}), set(derivable_keys(schema))
    if RECORD in sections:
        derived = {key: sections[RECORD].get(f"derived.{node}.{key}") for key in derivable}
    elif derivable and given.keys() >= derivable | _SIGNS_OF_A_FULL_LIST:
        derived = _as_they_would_be_derived(schema, given, derivable)
    else:
        return set()
    return {key for key, value in derived.items() if _same_numbers(given.get(key), value)}


def _as_they_would_be_derived(
    schema: type[Settings], given: Mapping[str, Any], derivable: set[str]
) -> dict[str, Any]:
    """An older `rig_config` has no record, so there a value that fits counts as derived."""
    with contextlib.suppress(ValueError):  # the loader names a bad value later, with its line
        values = flatten(build(schema, {k: v for k, v in given.items() if k not in derivable}))
        return {key: values[key] for key in derivable}
    return {}


def _same_numbers(first: Any, second: Any) -> bool:
    if isinstance(first, list) and first == second:  # which may be names
        return True
    try:
        a, b = (np.array(math.nan if v is None else v, dtype=float) for v in (first, second))
    except ValueError:
        return False
    return a.shape == b.shape and bool(np.allclose(a, b, rtol=1e-12, atol=0))
