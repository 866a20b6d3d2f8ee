"""Telling plain prose from its headings, bylines and reference marks."""

import re
from collections.abc import Iterator

from sayable._corpus.blocks import Block, capitalised, closed_up, finished, paragraphs, rejoined

_REFERENCE = re.compile(r"\[(?<=[.!?:\"”)\]]\[)\d{1,3}\]")
_BYLINE = re.compile(
    r"(?:Posted (?:by|on|in|at)|Filed under|Tags:|Labels:|Photo(?: credit)?(?::| by)|Copyright|©)"
)


def prose(text: str) -> Iterator[Block]:
    if "[" in text:
        text = _REFERENCE.sub(" ", text)
    return rejoined(Block(p, not _is_furniture(p)) for p in map(closed_up, paragraphs(text)))


def _is_furniture(paragraph: str) -> bool:
    if len(paragraph) > 150:
        return False
    heading = not finished(paragraph) and paragraph[0].isupper() and capitalised(paragraph)
    return heading or bool(_BYLINE.match(paragraph))
