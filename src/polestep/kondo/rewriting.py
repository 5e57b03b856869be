"""Rewrite a file that the user may have edited, and keep the user's comments as they are.

A file does not say which encoding it has, and a guess can be wrong. So comments stay bytes. In
UTF-8, Shift-JIS and cp1252 alike, `#` and a line break are never part of another character.
"""

import math
from pathlib import Path

import yaml

from polestep.settings.saving import save
from polestep.settings.text_file import decode


def stored_bytes(path: Path) -> bytes:
    """Return a file's bytes, so that ASCII may be put between them. UTF-16 becomes UTF-8."""
    data = path.read_bytes()
    is_utf16 = b"\0" in data
    return decode(data).encode() if is_utf16 else data


def on_one_line(value: object, only_ascii: bool = False) -> str:
    """Return a list or a mapping as YAML, with quotes around the names that need them."""
    return yaml.safe_dump(
        value,
        default_flow_style=True,
        sort_keys=False,
        allow_unicode=not only_ascii,
        width=math.inf,
    ).strip()


def save_previous(path: Path) -> None:
    """Copy a file to `NAME.previous`, if there is one, or raise UserError."""
    if path.exists():
        save(Path(f"{path}.previous"), path.read_bytes())
