"""Write a file so that it is either whole or untouched, even on a full disk."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from polestep.settings.errors import UserError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def save(path: Path, data: bytes | str) -> None:
    """Write a file in one step, or raise a UserError that names it. Text is saved as UTF-8."""
    with saving(path) as draft:
        draft.write_bytes(data.encode() if isinstance(data, str) else data)


@contextlib.contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` if the block ends without an error.

    The draft has the same name as `path`. A link stays a link, and missing folders are made.
    """
    try:
        if path.exists() and not path.is_file():  # a device or a pipe, such as /dev/stdout
            yield path
            return
        target = path.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            yield draft
            _replace(target, draft)
    except OSError as error:
        remedy = "Free some space on that disk" if error.errno in _NO_ROOM else "Check the path"
        raise UserError(f"Could not write {path}: {error.strerror or error}. {remedy}.") from None


def _replace(target: Path, draft: Path) -> None:
    """Put the draft on the disk, and only then into the target's place."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)
