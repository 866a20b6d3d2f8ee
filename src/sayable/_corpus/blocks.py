"""Paragraphs, marked as main content or not: what the cleaners of every kind of text share."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Block(NamedTuple):
    """A paragraph on one line. What is not ``main`` is counted, and is neither item nor context."""

    text: str
    main: bool = True


_CLOSERS = "\"'”’)]»_*"
_STOPS = (".", "!", "?", "…", "。", "！", "？", "।", "؟", "۔")
_BLANK_LINE = re.compile(r"\n\s*\n")
_WIDEST_WRAP = 140
_BULLET = re.compile(r"\n[ \t]*(?=[*•·-] +[A-Z]|\d\d?[.)] +[A-Z])")
_MINOR_WORDS = re.compile(r"\b(?:an?|and|at|by|for|from|in|of|on|or|the|to|with)\b")
_LOWER_WORD = re.compile(r"(?<![\w'’-])[a-z]")
_LOOSE_MARK = re.compile(r" (?<=[\w)\"”] )(?=[.,](?: [^.]|$))")


def flat(text: str) -> str:
    return " ".join(text.split())


def finished(text: str) -> bool:
    """Whether the text ends as a sentence does."""
    return text.rstrip(_CLOSERS).endswith(_STOPS)


def capitalised(text: str) -> bool:
    """Whether the text is set like a title or a name, with no ordinary word in lower case."""
    return not _LOWER_WORD.search(_MINOR_WORDS.sub("", text))


def paragraphs(text: str) -> Iterator[str]:
    """Split at blank lines, and at line ends where the text is clearly not hard-wrapped."""
    for chunk in _BLANK_LINE.split(text):
        pieces = [chunk]
        if "\n" in chunk:
            lines = chunk.split("\n")
            pieces = lines if max(map(len, lines)) > _WIDEST_WRAP else _BULLET.split(chunk)
        yield from filter(None, map(flat, pieces))


def rejoined(blocks: Iterable[Block]) -> Iterator[Block]:
    """Mend sentences that a page or a stray blank line broke in two."""
    held: list[str] = []
    for block in blocks:
        if held and not (block.main and block.text[0].islower() and not finished(held[-1])):
            yield Block(" ".join(held))
            held = []
        if block.main:
            held.append(block.text)
        else:
            yield block
    if held:
        yield Block(" ".join(held))


def closed_up(text: str) -> str:
    """Without the space that a lost link or italics left before a comma or a full stop."""
    return _LOOSE_MARK.sub("", text) if " ." in text or " ," in text else text
