"""Read a user's text file, in the encodings that editors and spreadsheets save."""

from pathlib import Path

from bs4 import UnicodeDammit

from polestep.errors import UserError

# A byte order mark, as UTF-16 has, decides by itself. Otherwise the first of these that fits is
# taken. cp1252 and cp932, which is Shift-JIS, are what Western and Japanese Windows save.
_LIKELY_ENCODINGS = ["utf-8", "cp1252", "cp932"]


def decode(data: bytes) -> str:
    """Return the text that a file's bytes hold."""
    return UnicodeDammit(data, user_encodings=_LIKELY_ENCODINGS).unicode_markup or ""


def read_text(path: Path, max_bytes: int) -> str:
    """Return a file's text, or raise UserError if it cannot be read or is too large."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path.") from None
    if len(data) > max_bytes:
        raise UserError(f"{path}: over the limit of {max_bytes:,} bytes. Is it the right file?")
    return decode(data)
