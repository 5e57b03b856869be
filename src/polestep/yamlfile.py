"""Read YAML as people save it, into flat keys whose values are still text.

The settings give each value its type. So `1e-3` is a number, `010` is ten and `off` may be a
word, none of which PyYAML's own guesses allow.
"""

import codecs
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from polestep.errors import UserError

MAX_BYTES = 100_000
MAX_VALUES = 5_000
MAX_DEPTH = 20

Value = str | list[str]


class Entry(NamedTuple):
    """One value, with the keys that lead to it. An empty value is the empty string."""

    keys: tuple[str, ...]
    value: Value
    line: int
    quoted: bool = False  # the value, or a member of it, stands in quotes


class ListIndex(str):
    """The key of a list's member, where that list holds lists or mappings."""


def read_yaml(path: Path, nested_lists: bool = False) -> list[Entry]:
    """Return the values in a file, in order, or raise UserError."""
    return parse_yaml(read_text(path), str(path), nested_lists)


def as_tree(entries: list[Entry], depth: int = 0) -> Any:
    """Put entries together again as dictionaries and lists, from their keys past `depth`."""
    if len(entries[0].keys) == depth:
        return entries[-1].value
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if len(entry.keys) > depth:
            groups.setdefault(entry.keys[depth], []).append(entry)
    tree = {key: as_tree(group, depth + 1) for key, group in groups.items()}
    return list(tree.values()) if isinstance(entries[0].keys[depth], ListIndex) else tree


def read_text(path: Path) -> str:
    """Return a YAML file's text, or raise UserError."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise UserError(f"{path}: over the limit of {MAX_BYTES:,} bytes. Is it the right file?")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def parse_yaml(text: str, source: str, nested_lists: bool = False) -> list[Entry]:
    """Return the values in `text`; `source` names it in errors."""
    text = text.replace("\N{NO-BREAK SPACE}", " ").rstrip("\x1a")
    text = "\n".join(line.rstrip() for line in text.splitlines())
    try:
        documents = [d for d in yaml.compose_all(text, yaml.BaseLoader) if d.value]
        if len(documents) > 1:
            raise UserError(f"{source}: holds several documents. Remove the --- between them.")
        found = itertools.chain.from_iterable(_entries(d, (), source, 0) for d in documents)
        entries = list(itertools.islice(found, MAX_VALUES + 1))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.problem}. Check the indentation, colons and brackets"
        if "\\t" in str(error.problem):
            problem = "YAML allows no tab here. Use spaces"
        elif "'`'" in str(error.problem):
            problem = "a Markdown fence was pasted in. Remove the ``` lines"
        raise UserError(f"{source}:{line}: {problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"{source}: not YAML. Save it as plain text in UTF-8.") from None
    if len(entries) > MAX_VALUES:
        raise UserError(f"{source}: over the limit of {MAX_VALUES:,} values.")
    for entry in [] if nested_lists else entries:
        if any(isinstance(key, ListIndex) for key in entry.keys):
            raise UserError(
                f"{source}:{entry.line}: a list holds plain values only, as in [1.0, 2.0]."
            )
    return entries


def _entries(node: yaml.Node, keys: tuple[str, ...], source: str, depth: int) -> Iterator[Entry]:
    line = node.start_mark.line + 1
    if depth > MAX_DEPTH:
        raise UserError(f"{source}:{line}: nested more than {MAX_DEPTH} deep. Check the anchors.")
    if isinstance(node, yaml.SequenceNode):
        if all(isinstance(item, yaml.ScalarNode) for item in node.value):
            quoted = any(item.style for item in node.value)
            yield Entry(keys, [item.value for item in node.value], line, quoted)
        else:
            for index, item in enumerate(node.value):
                yield from _entries(item, (*keys, ListIndex(index)), source, depth + 1)
    elif isinstance(node, yaml.ScalarNode) or not node.value:
        yield Entry(keys, node.value or "", line, bool(getattr(node, "style", None)))
    else:
        seen: dict[str, int] = {}
        # What `<<` merges in comes first, so that the mapping's own keys win.
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"{source}:{line}: a key must be a plain name.")
            if key.value in seen:
                raise UserError(
                    f"{source}:{line}: {key.value} is already on line {seen[key.value]}. Keep one."
                )
            seen[key.value] = line
            inner = keys if key.value == "<<" else (*keys, key.value)
            yield from _entries(value, inner, source, depth + 1)
