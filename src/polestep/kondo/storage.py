"""The user's config folder, and files in it that carry a format version."""

import os
from pathlib import Path

from polestep.settings.errors import UserError
from polestep.settings.saving import save
from polestep.settings.yaml_file import Entry, read_yaml

FORMAT = 1


def config_folder() -> Path:
    """Return the folder for calibration, backups and motions, which outlives any build."""
    home = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".config") / "polestep"


def read_stored(path: Path, kind: str, nested_lists: bool = False) -> dict[str, Entry]:
    """Return a file's entries by dotted key, once its format is known to be ours."""
    entries: dict[str, Entry] = {}
    for entry in read_yaml(path, nested_lists):
        key = ".".join(entry.keys)
        if (first := entries.setdefault(key, entry)) is not entry:
            raise UserError(
                f"{path}:{entry.line}: {key} is already on line {first.line}. Keep one."
            )
    if (version := entries.pop("format", None)) is None:
        raise UserError(f"{path}:1: has no line `format: {FORMAT}`. Is it a {kind} file?")
    if version.value not in (str(FORMAT), f"{FORMAT}.0"):
        raise UserError(
            f"{path}:{version.line}: format is {version.value or 'empty'}, but this polestep "
            f"reads format {FORMAT}. Update polestep."
        )
    return entries


def write_stored(path: Path, comment: str, body: str) -> None:
    """Write a file with our format version, so that it is either whole or untouched."""
    save(path, f"# {comment}\nformat: {FORMAT}\n{body}")
