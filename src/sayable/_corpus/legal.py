"""Telling the clauses of contracts and judgments from page furniture, headings and signatures."""

import re
from collections.abc import Iterator

from sayable._corpus.blocks import (
    Block,
    capitalised,
    closed_up,
    finished,
    flat,
    paragraphs,
    rejoined,
)

_PAGE = re.compile(r"Source: |(?:Page )?-? ?(?:[A-Z]-)?(?:\d+|[ivx]+) ?-?(?: of \d+)?$|<PAGE>")
_LEGEND = re.compile(
    r"confidential treatment|(?:has|have) been (?:omitted|redacted|excluded)|filed separately"
    r"|intentionally (?:left )?blank|signature pages? (?:to )?follow|competitive(?:ly)? harm"
)
_LEGEND_LENGTH = 500
_SIGNATURE = re.compile(r"(?:By|Name|Title|Its|Attn|Attention|Date|Signature) ?:|/s/")
_UNDERLINE = re.compile(r" (?:- )*---+(?= |$)")
_RUN_IN_HEADING = re.compile(
    r"(?:[A-Z][\w/-]*[,;]? (?:(?:and|of|to|for|&) )?){1,6}?[-–—] (?=[A-Z])"
)
_RUN_IN_LABEL = re.compile(
    r"(?:[A-Z][\w/-]*(?: (?:and|of|to|for|&))? ){0,4}[A-Z][\w/-]*: (?=[A-Z])"
)


def legal(text: str) -> Iterator[Block]:
    pages: list[Block] = []
    clauses: list[Block] = []
    for paragraph in map(closed_up, paragraphs(text)):
        if _is_page_furniture(paragraph):
            # Set apart, so that the sentence which it interrupts is joined up again.
            pages.append(Block(paragraph, False))
        elif words := flat(_UNDERLINE.sub("", paragraph)) if "---" in paragraph else paragraph:
            clauses.append(Block(words, not _is_heading_or_signature(words)))
    yield from rejoined(clauses)
    yield from pages


def without_heading(sentence: str) -> str:
    """Drop a heading that runs into its clause, as in "Ownership - The buyer agrees"."""
    found = _RUN_IN_HEADING.match(sentence) or _RUN_IN_LABEL.match(sentence)
    return sentence[found.end() :] if found else sentence


def _is_page_furniture(paragraph: str) -> bool:
    if len(paragraph) > _LEGEND_LENGTH:
        return False
    return bool(_PAGE.match(paragraph) or _LEGEND.search(paragraph.lower()))


def _is_heading_or_signature(paragraph: str) -> bool:
    if _SIGNATURE.match(paragraph) or "/s/" in paragraph:
        return True
    return len(paragraph) < 120 and not finished(paragraph) and capitalised(paragraph)
