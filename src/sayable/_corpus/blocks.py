"""Paragraphs, marked as main content or not, and the cleaning of plain prose and posts."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Block(NamedTuple):
    """A paragraph on one line. What is not ``main`` is counted, and is neither item nor context."""

    text: str
    main: bool = True


CLOSERS = "\"'”’)]»_*"
STOPS = (".", "!", "?", "…", "。", "！", "？", "।", "؟", "۔")

_BLANK_LINE = re.compile(r"\n\s*\n")
_WIDEST_WRAP = 140
_BULLET = re.compile(r"\n[ \t]*(?=[*•·-] +[A-Z]|\d\d?[.)] +[A-Z])")
_MINOR_WORDS = re.compile(r"\b(?:an?|and|at|by|for|from|in|of|on|or|the|to|with)\b")
_LOWER_WORD = re.compile(r"(?<![\w'’-])[a-z]")
_LOOSE_MARK = re.compile(r" (?<=[\w)\"”] )(?=[.,](?: [^.]|$))")
_REFERENCE = re.compile(r"\[(?<=[.!?:\"”)\]]\[)\d{1,3}\]")
_BYLINE = re.compile(
    r"(?:Posted (?:by|on|in|at)|Filed under|Tags:|Labels:|Photo(?: credit)?(?::| by)|Copyright|©)"
)
# Support agents sign with initials or a first name: "^KI", "-Becky", "/MJ", "*JoanO".
_SIGN_OFF = re.compile(
    r"(?:\^ ?|(?<![\w/])[-–—~*/]{1,2} ?(?=[A-Z]))[A-Za-z]*(?: [A-Z][a-z]*)?\.?\s*$"
)
_CLOSING_LINKS = re.compile(r"(?<=[^:\s])(?:\s+https?://\S+)+\s*$")
_PART_NUMBER = re.compile(r"\s\(?\d/\d\)?\s*$")


def flat(text: str) -> str:
    return " ".join(text.split())


def finished(text: str) -> bool:
    """Whether the text ends as a sentence does."""
    return text.rstrip(CLOSERS).endswith(STOPS)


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


def prose(text: str) -> Iterator[Block]:
    if "[" in text:
        text = _REFERENCE.sub(" ", text)
    return rejoined(Block(p, not _is_furniture(p)) for p in map(closed_up, paragraphs(text)))


def _is_furniture(paragraph: str) -> bool:
    if len(paragraph) > 150:
        return False
    heading = not finished(paragraph) and paragraph[0].isupper() and capitalised(paragraph)
    return heading or bool(_BYLINE.match(paragraph))


def post(text: str) -> Iterator[Block]:
    """A line break ends a sentence. Sign-offs and attached links go."""
    text = text.rstrip()
    # Only the end is searched, since a pattern that ends in $ is tried at every character.
    for ending, reach in ((_CLOSING_LINKS, 100), (_PART_NUMBER, 7), (_SIGN_OFF, 20)):
        if ending is _CLOSING_LINKS and "://" not in text:
            continue
        if found := ending.search(text, max(0, len(text) - reach)):
            # "Read it at LINK" would be left unfinished, so that link stays, and is debris.
            if ending is _CLOSING_LINKS and text[found.start() - 1].islower():
                continue
            text = text[: found.start()].rstrip()
    return rejoined(Block(line) for line in map(flat, text.split("\n")) if line)
