"""Undoing what storage did to a text, and leaving its wording alone."""

import re
import unicodedata

from ftfy import fix_encoding
from ftfy.fixes import fix_surrogates, unescape_html

# ftfy is slow, so it gets only lines that may be UTF-8 read as Latin-1 or Windows-1252.
_MOJIBAKE = re.compile("[\x80-\x9f]|[\xc2-\xf4][\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘-„†-•…‰‹›€™]|[ÂÃ] ")
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_TAG = re.compile(r"</?(?:(p|div|li|h[1-6]|br)|a|b|i|u|em|strong|span|font)(?:\s[^<>]{0,500})?/?>")


def repaired(text: str) -> str:
    """The text with plain line ends, and without mojibake, HTML or invisible characters."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "<" in text:
        text = _TAG.sub(lambda tag: "\n\n" if tag[1] else "", text)
    if "&" in text:
        text = unescape_html(text)
    if "`" in text:
        text = text.replace("``", '"').replace("''", '"')
    if text.isascii():
        return text
    return "\n".join([line if line.isascii() else _decoded(line) for line in text.split("\n")])


def _decoded(line: str) -> str:
    # JSON can hold half of an emoji, which no encoding can write.
    line = fix_surrogates(line)
    if _MOJIBAKE.search(line):
        line = fix_encoding(line)
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", line))
