"""Find the files that make up a bag, as recorders, crashes and copying leave them."""

import contextlib
import re
import sqlite3
import tempfile
from pathlib import Path

from polestep.settings.errors import UserError

_SUFFIXES = (".db3", ".mcap")
_COMPRESSED = re.compile(r"compression_mode: *['\"]?(file|message)", re.IGNORECASE)


def check_sqlite_path(path: Path) -> None:
    """Refuse a path that rosbags would misread, since it puts the path in a URI without quoting."""
    found = re.search(r"[?#]|%[0-9a-fA-F]{2}", str(path.resolve()))
    if found:
        raise UserError(f"{path}: a sqlite3 bag cannot have {found[0]} in its path. Rename it.")


def parts(path: Path, cleanup: contextlib.ExitStack) -> list[Path]:
    """Return what rosbags is to open, in order, or raise UserError.

    These are the bag's files, which can be read without the metadata that a killed recorder never
    writes. Only a compressed bag is opened as a folder.

    Args:
        path: The bag's folder, its metadata.yaml, or one of its files.
        cleanup: Takes over any temporary copies, and so deletes them when it closes.
    """
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if path.suffix == ".bag" and path.is_file():
        raise UserError(
            f"{path} is a ROS 1 bag. Convert it first, with: rosbags-convert --src BAG --dst FOLDER"
        )
    if path.name == "metadata.yaml":
        path = path.parent

    entries = path.iterdir() if path.is_dir() else [path]
    # macOS adds files whose names start with ._
    files = [entry for entry in entries if entry.is_file() and not entry.name.startswith("._")]
    for file in files:
        if ".db3" in file.suffixes:
            check_sqlite_path(file)
    metadata = path / "metadata.yaml"
    if metadata in files and _COMPRESSED.search(metadata.read_text("utf-8")):
        return [path]

    data_files = [file.resolve() for file in files if file.suffix in _SUFFIXES]
    if not data_files:
        raise UserError(f"{path} is not a ROS 2 bag. Name a bag's folder, or a .db3 or .mcap file.")
    data_files.sort(key=lambda file: (len(file.name), file.name))  # _9 before _10
    return [_committed(file, cleanup) for file in data_files]


def _committed(file: Path, cleanup: contextlib.ExitStack) -> Path:
    """Return the file, or a copy if it is still being written or its writing was cut short.

    rosbags reads the file alone, so it would miss what is in sqlite's log, or see half of a write.
    """
    has_a_log = Path(f"{file}-journal").exists() or Path(f"{file}-wal").exists()
    if not has_a_log:
        return file
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="polestep-"))
    copy = Path(folder, file.name)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("VACUUM INTO ?", [str(copy)])
    return copy
