"""Make a user's names legible in a Matplotlib figure, in any language.

Matplotlib's own font has no Japanese, Chinese or Korean, and it draws such letters as empty boxes.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CAN_MIX_FONTS = tuple(matplotlib.__version_info__[:2]) >= (3, 6)  # within one text


def literal(name: str) -> str:
    """Return a label that shows a name as it is.

    Matplotlib reads text between two $ as a formula, and hides a legend entry that starts with _.
    """
    escaped = name.replace("$", r"\$")
    if name.startswith("_"):
        return f" {escaped}"
    return escaped


def choose_fonts(figure: "Figure") -> None:
    r"""Give each text an installed font that has its letters. Call this before saving the figure.

    With no such font, a letter is written as its code, such as \u8098, so that names still differ.
    """
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            _choose_font(text)


def _choose_font(text: Text) -> None:
    letters = frozenset(text.get_text()) - {"\n"}
    usual_font = font_manager.findfont(text.get_fontproperties())
    missing = letters - _letters_in(usual_font)
    if not missing:
        return
    font = _font_with(missing if _CAN_MIX_FONTS else letters)
    if font is None:
        text.set_text(_with_codes(text.get_text(), missing))
        return
    if _CAN_MIX_FONTS:
        text.set_fontfamily([*text.get_fontfamily(), font.name])
    else:
        text.set_fontfamily(font.name)
    text.set_fontweight(font.weight)  # the font may have no other weight


def _with_codes(words: str, letters: frozenset[str]) -> str:
    """Replace each of these letters by its Unicode escape."""
    for letter in letters:
        words = words.replace(letter, letter.encode("unicode_escape").decode())
    return words


@lru_cache(maxsize=64)
def _font_with(letters: frozenset[str]) -> font_manager.FontEntry | None:
    """Return the best installed font that has all of these letters."""
    for font in sorted(font_manager.fontManager.ttflist, key=_preference):
        # A "last resort" font claims every letter, but draws only a box for it.
        is_last_resort = "lastresort" in font.name.lower().replace(" ", "")
        if not is_last_resort and letters <= _letters_in(font.fname):
            return font
    return None


def _preference(font: font_manager.FontEntry) -> tuple[bool, bool, bool, str]:
    """Return a sort key that puts first the upright fonts, then sans-serif, then Japanese ones."""
    is_plain = font.style == "normal" and font.weight in (400, "normal")
    is_sans = "Sans" in font.name or "Gothic" in font.name
    is_japanese = "JP" in font.name
    return not is_plain, not is_sans, not is_japanese, font.name


@lru_cache(maxsize=8)
def _letters_in(font_file: str) -> frozenset[str]:
    try:
        codes = FT2Font(font_file).get_charmap()
    except (OSError, RuntimeError):  # Matplotlib's list of fonts may be out of date
        return frozenset()
    return frozenset(chr(code) for code in codes)
