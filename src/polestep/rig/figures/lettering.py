"""Make a user's names legible in a Matplotlib figure, whatever their script.

Matplotlib's own font has no Japanese, Chinese or Korean, and it draws such letters as empty boxes.
"""

import contextlib
from functools import lru_cache
from typing import TYPE_CHECKING

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MIXES_FONTS = tuple(matplotlib.__version_info__[:2]) >= (3, 6)  # within one text


def literal(name: str) -> str:
    """Return a label that shows a name as it is. Matplotlib obeys a $, and hides a leading _."""
    escaped = name.replace("$", r"\$")
    return f" {escaped}" if name.startswith("_") else escaped


def choose_fonts(figure: "Figure") -> None:
    r"""Give each text an installed font that has its letters. Call this before saving the figure.

    With no such font, a letter is written as its code, such as \u8098, so that names still differ.
    """
    for text in figure.findobj(Text):
        words = text.get_text()
        if words.isascii():
            continue
        usual_font = _letters_in(font_manager.findfont(text.get_fontproperties()))
        letters = frozenset(words) - {"\n"}
        missing = letters - usual_font
        if not missing:
            continue
        font = _font_with(missing if _MIXES_FONTS else letters)
        if font:
            text.set_fontfamily([*text.get_fontfamily(), font.name] if _MIXES_FONTS else font.name)
            text.set_fontweight(font.weight)  # which may be the only one that it has
        else:
            text.set_text("".join(_code(each) if each in missing else each for each in words))


def _code(letter: str) -> str:
    return letter.encode("unicode_escape").decode()


@lru_cache(maxsize=64)
def _font_with(letters: frozenset[str]) -> font_manager.FontEntry | None:
    """Prefer a plain, Japanese one. A "last resort" font has a mere box for every letter."""

    def preference(font: font_manager.FontEntry) -> tuple[bool, bool, bool, str]:
        is_plain = font.style == "normal" and font.weight in (400, "normal")
        is_sans = "Sans" in font.name or "Gothic" in font.name
        return not is_plain, not is_sans, "JP" not in font.name, font.name

    for font in sorted(font_manager.fontManager.ttflist, key=preference):
        is_last_resort = "lastresort" in font.name.lower().replace(" ", "")
        if not is_last_resort and letters <= _letters_in(font.fname):
            return font
    return None


@lru_cache(maxsize=8)
def _letters_in(font_file: str) -> frozenset[str]:
    with contextlib.suppress(OSError, RuntimeError):  # Matplotlib's list may be out of date
        return frozenset(map(chr, FT2Font(font_file).get_charmap()))
    return frozenset()
