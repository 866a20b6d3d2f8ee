"""Finding installed fonts for names that matplotlib's own font cannot draw."""

import unicodedata
from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_DEFAULT = "DejaVu Sans"


def fonts_for(names: Iterable[str]) -> tuple[list[str], set[str]]:
    """The font families to fall back through, and the characters that none of them has."""
    lacking = {char for name in names for char in name if char.isprintable() and char != " "}
    families = [_DEFAULT]
    lacking -= _drawn_by(font_manager.findfont(_DEFAULT), lacking)
    plain = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal"
        and font.weight in (400, "normal")
        # These draw a placeholder for every character, or only coloured bitmaps.
        and not any(word in font.name for word in ("Last Resort", "LastResort", "Emoji"))
    ]
    region = _region(lacking)
    plain.sort(key=lambda font: ("Sans" not in font.name, region not in font.name, font.name))
    for font in plain:
        if lacking and (drawn := _drawn_by(font.fname, lacking)):
            families.append(font.name)
            lacking -= drawn
    return families, lacking


def _region(characters: set[str]) -> str:
    """How font names mark the regional forms of Han characters that suit this text."""
    scripts = {unicodedata.name(char, "").partition(" ")[0] for char in characters}
    return " JP" if scripts & {"HIRAGANA", "KATAKANA"} else " KR" if "HANGUL" in scripts else " SC"


def _drawn_by(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        # matplotlib's list of fonts is a cache, which can outlive a font.
        return set()
    return {char for char in characters if font.get_char_index(ord(char))}
