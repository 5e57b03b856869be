"""Find the files that make up a bag, as recorders, crashes and copying leave them."""

import contextlib
import re
import sqlite3
import tempfile
from pathlib import Path

from polestep.settings.errors import UserError

_SUFFIXES = (".db3", ".mcap")


def check_sqlite_path(path: Path) -> None:
    """Refuse a path that rosbags would misread, since it puts it in a URI unquoted."""
    if found := re.search(r"[?#]|%[0-9a-fA-F]{2}", str(path.resolve())):
        raise UserError(f"{path}: a sqlite3 bag cannot have {found[0]} in its path. Rename it.")


def parts(path: Path, cleanup: contextlib.ExitStack) -> list[Path]:
    """Return what to open, in order. The files need no metadata, which a kill leaves out."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if path.suffix == ".bag" and path.is_file():
        raise UserError(
            f"{path} is a ROS 1 bag. Convert it first, with: rosbags-convert --src BAG --dst FOLDER"
        )
    if path.name == "metadata.yaml":
        path = path.parent
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()]
    files = [file for file in files if not file.name.startswith("._")]  # macOS adds those
    for file in files:
        if ".db3" in file.suffixes:
            check_sqlite_path(file)
    if (metadata := path / "metadata.yaml") in files and re.search(
        r"(?i)compression_mode: *['\"]?(file|message)", metadata.read_text("utf-8")
    ):
        return [path]
    files = [file.resolve() for file in files if file.suffix in _SUFFIXES]
    if not files:
        raise UserError(f"{path} is not a ROS 2 bag. Name a bag's folder, or a .db3 or .mcap file.")
    files.sort(key=lambda file: (len(file.name), file.name))  # _9 before _10
    return [_committed(file, cleanup) for file in files]


def _committed(file: Path, cleanup: contextlib.ExitStack) -> Path:
    """Return a copy of a file that is being written, or whose writing was cut short.

    rosbags reads the file alone, and would miss what is in sqlite's log or see half of a write.
    """
    logs = (Path(f"{file}-{kind}") for kind in ("journal", "wal"))
    if not any(log.exists() for log in logs):
        return file
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="polestep-")), file.name)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("VACUUM INTO ?", [str(copy)])
    return copy
