"""Telling what a short post says from its sign-off and attached links."""

import re
from collections.abc import Iterator

from sayable._corpus.blocks import Block, flat, rejoined

# Support agents sign with initials or a first name: "^KI", "-Becky", "/MJ", "*JoanO".
_SIGN_OFF = re.compile(
    r"(?:\^ ?|(?<![\w/])[-–—~*/]{1,2} ?(?=[A-Z]))[A-Za-z]*(?: [A-Z][a-z]*)?\.?\s*$"
)
_CLOSING_LINKS = re.compile(r"(?<=[^:\s])(?:\s+https?://\S+)+\s*$")
_PART_NUMBER = re.compile(r"\s\(?\d/\d\)?\s*$")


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
