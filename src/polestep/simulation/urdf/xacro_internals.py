"""Run xacro within limits, on files in any usual encoding.

xacro has no setting for either, so four of its functions are wrapped while it runs.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sized
from pathlib import Path
from typing import NamedTuple
from xml.dom import minidom

import xacro

from polestep.settings.errors import UserError
from polestep.settings.text_file import read_text

# The most of each kind of work. Each is many times what the xacro of a large robot takes.
_LIMITS = {"macro calls": 5000, "included files": 300, "nodes": 100_000, "characters": 10_000_000}

_in_use = threading.Lock()  # xacro keeps its state in its module


class Expanded(NamedTuple):
    """What xacro made, and the files that it read."""

    document: minidom.Document
    files: list[Path]


class _Meter:
    """Wraps xacro's functions of the same names, and counts their work."""

    def __init__(self, max_bytes: int) -> None:
        self.files: list[Path] = []
        self.refusal = ""
        self._max_bytes = max_bytes
        self._work = dict.fromkeys(_LIMITS, 0)
        self._eval_all = xacro.eval_all
        self._eval_text = xacro.eval_text
        self._abs_filename_spec = xacro.abs_filename_spec

    def eval_all(self, node: minidom.Element, macros: object, symbols: object) -> None:
        self._count("nodes", 1 + len(node.childNodes))
        if node.tagName == "xacro:macro":  # this is the copy of its body that a call makes
            self._count("macro calls", 1)
            self._count("nodes", len(node.getElementsByTagName("*")))
        self._eval_all(node, macros, symbols)

    def eval_text(self, text: str, symbols: object) -> object:
        value = self._eval_text(text, symbols)
        if isinstance(value, Sized):
            self._count("characters", len(value))
        return value

    def abs_filename_spec(self, name: str) -> str:
        """Check the size of a file that xacro includes, or loads as YAML."""
        path = Path(self._abs_filename_spec(name))
        if path.is_file() and path.stat().st_size > self._max_bytes:
            self._refuse(
                f"it includes {path}, which is over the limit of {self._max_bytes:,} bytes"
            )
        self.files.append(path)
        return str(path)

    def parse(self, _source: None, filename: str) -> minidom.Document:
        path = Path(filename)
        if not path.is_file():  # xacro ignores this error if the include is optional
            raise xacro.XacroException(f"there is no file {path}", exc=FileNotFoundError())
        text = read_text(path, self._max_bytes)
        self.files.append(path)
        self._count("included files", 1)
        self._count("characters", len(text))
        return minidom.parseString(text)

    def _count(self, kind: str, amount: int) -> None:
        self._work[kind] += amount
        if self._work[kind] > _LIMITS[kind]:
            self._refuse(
                f"it expands past the limit of {_LIMITS[kind]:,} {kind}; look for a macro, an "
                "include or a property that repeats itself"
            )

    def _refuse(self, reason: str) -> None:
        self.refusal = reason
        raise UserError(reason)


def expand(path: Path, arguments: Mapping[str, str], max_bytes: int) -> Expanded:
    """Evaluate a xacro whose files each have up to `max_bytes`.

    Past a limit this raises UserError. Otherwise it raises what xacro does.
    """
    with _in_use:
        meter = _Meter(max_bytes)
        names = ("eval_all", "eval_text", "abs_filename_spec", "parse")
        try:
            with _replaced({name: getattr(meter, name) for name in names}):
                document = xacro.process_file(str(path), mappings=dict(arguments))
        except xacro.XacroException:
            if meter.refusal:  # xacro has added every expression on the way to the message
                raise UserError(meter.refusal) from None
            raise
    return Expanded(document, meter.files)


@contextlib.contextmanager
def _replaced(functions: Mapping[str, Callable[..., object]]) -> Iterator[None]:
    """Replace some of the xacro module's functions for a while."""
    originals = {name: getattr(xacro, name) for name in functions}
    vars(xacro).update(functions)
    try:
        yield
    finally:
        vars(xacro).update(originals)
