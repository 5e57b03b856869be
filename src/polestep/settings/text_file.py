"""Read a user's text file, in the encodings that editors and spreadsheets save."""

from pathlib import Path
from typing import TextIO

from polestep.settings.errors import UserError

# A byte order mark, as UTF-16 has, decides by itself. Otherwise the first of these that fits is
# taken. cp1252 and cp932, which is Shift-JIS, are what Western and Japanese Windows save.
_LIKELY_ENCODINGS = ["utf-8", "cp1252", "cp932"]
_HEAD = 256_000  # bytes at the start of a large file, from which its encoding is told


def decode(data: bytes) -> str:
    """Return the text that a file's bytes hold. An XML file may declare its own encoding."""
    # Imported here, since a node that reads no user's file should not wait for it.
    from bs4.dammit import EncodingDetector, UnicodeDammit

    if not data:
        return ""
    declared = EncodingDetector.find_declared_encoding(data)
    encodings = ["utf-8", declared, *_LIKELY_ENCODINGS] if declared else _LIKELY_ENCODINGS
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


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


def open_text(path: Path, expected: str = "") -> TextIO:
    """Open a file that may be too large to read at once. Its lines keep their own endings.

    `expected` has words that the file should hold, which rule out an encoding that lacks them.
    """
    from bs4.dammit import UnicodeDammit

    with path.open("rb") as file:
        head = file.read(_HEAD)
    line_end = max(head.rfind(b"\n"), head.rfind(b"\r"))
    if line_end > 0:  # Cut no character in two. Those of UTF-16 start at even places.
        head = head[: line_end + line_end % 2]
    likely = [name for name in _LIKELY_ENCODINGS if _can_hold(name, expected)]
    encoding = UnicodeDammit(head or b" ", user_encodings=likely).original_encoding
    text = path.open(encoding=encoding, errors="replace", newline="")
    if text.read(1) != "\N{BYTE ORDER MARK}":
        text.seek(0)
    return text


def _can_hold(encoding: str, text: str) -> bool:
    return text.encode(encoding, "ignore").decode(encoding) == text
