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
    if not home.is_absolute():
        home = Path.home() / ".config"
    return home / "polestep"


def read_stored(path: Path, kind: str, nested_lists: bool = False) -> dict[str, Entry]:
    """Return a file's entries by dotted key, or raise UserError if its format is not ours.

    `kind` is what the messages call the file, such as "calibration".
    """
    entries: dict[str, Entry] = {}
    for entry in read_yaml(path, nested_lists):
        key = ".".join(entry.keys)
        if key in entries:
            raise UserError(
                f"{path}:{entry.line}: {key} is already on line {entries[key].line}. Keep one."
            )
        entries[key] = entry
    version = entries.pop("format", None)
    if version is None:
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
