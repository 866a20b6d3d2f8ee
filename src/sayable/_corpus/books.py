"""Telling a book's own text from its licence, front and back matter, headings and notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sayable._corpus.blocks import Block, capitalised, finished, flat, paragraphs

_START = re.compile(
    r"\n(?:\*+ ?START OF (?:TH\w+ )?PROJECT GUTENBERG[^*]{0,300}\*+|\*END\*? ?THE SMALL PRINT.*)",
    re.IGNORECASE,
)
_END = re.compile(r"\n[* ]*End of (?:th\w+ )?Project Gutenberg", re.IGNORECASE)
_GAP = re.compile(r"(\n\s*\n)")
_LISTS = r"(?:table of )?contents|(?:list of )?illustrations"
_OPENING = re.compile(rf"(?:{_LISTS}|preface)\b", re.IGNORECASE)
_LIST = re.compile(_LISTS, re.IGNORECASE)
_APPARATUS = re.compile(
    rf"(?:the |an? )?(?:\w+['’]s?['’]? |prefatory |introductory |biographical |general )?"
    rf"(?:{_LISTS}|preface|foreword|introduction|dedication|advertisements?|acknowledge?ments?"
    r"|(?:foot|end)?notes?|index|appendix|glossary|bibliography|errata|memoir|dramatis person\w+"
    r"|(?:persons|characters|scenes)(?= (?:in|of) the (?:play|drama)|\W*$))"
    r"(?:\W*$| (?:to|of|in|on|by) | [A-Z\d]{1,4}\W*$)",
    re.IGNORECASE,
)
_CHAPTER = re.compile(
    r"(?i:chapter|act|book|part|canto|letter|scene) (?:[IVXLC]+|\d+|(?i:one|first|the first))\b"
    r"|(?i:first (?:act|part|book))|(?:I|1)\.?$"
)
_CREDIT = re.compile(
    r"(?:Produced by|Transcribed (?:from|by)|(?:This )?[Ee]-?(?:text|[Bb]ook)|Copyright"
    r"|Printed (?:in|by)|All rights reserved|Entered,? according to|Transcriber|Proofread|Scanned"
    r"|Note: |Footnote|\[(?:\d+|[A-Z*])\] |\{\d+\} |\* [A-Z])"
)
_NUMBERED_LIST = re.compile(r"(?:\d+\. [^.]{1,40}(?:\.[^.\d]{0,20}){0,2} ){3}")
_NOTE_MARK = re.compile(r"\[(?:\d+|[A-Z*])\]|\{\d+[a-z]?\}")
_STAGE_DIRECTION = re.compile(r"\[[A-Z][^\[\]]{0,600}[.!]\]")
_SPEAKER = re.compile(r"(?:[A-Z][A-Z.']+ ){0,2}[A-Z][A-Z']+: ")
_SPACED_CLITIC = re.compile(r" (?<=\w )(?='(?:s|d|ll|ve|re|m)\b)|(?<=\B'[Tt]) (?=is\b|w[ae])")
_LONGEST_NOTE = 30  # paragraphs
_FRONT = 8000  # characters


@dataclass(frozen=True, slots=True)
class _Paragraph:
    text: str
    gap: int  # blank lines above it
    lines: int
    heading: bool


def book(text: str) -> Iterator[Block]:
    head, body, tail = _between_marks(text)
    yield from (Block(paragraph, False) for paragraph in paragraphs(head))
    held: list[str] = []
    for paragraph, main in _classified(list(_paragraphs(body))):
        if main and (words := _unmarked(paragraph.text)):
            held.append(words)
            # A sentence may run over several stanzas.
            if paragraph.lines > 1 and not finished(words) and not words.rstrip("-—").endswith(":"):
                continue
        if held:
            yield Block(" ".join(held))
            held = []
        if not main:
            yield Block(paragraph.text, False)
    if held:
        yield Block(" ".join(held))
    yield from (Block(paragraph, False) for paragraph in paragraphs(tail))


def _between_marks(text: str) -> tuple[str, str, str]:
    text = f"\n{text}"
    start = found.end() if (found := _START.search(text, 0, 50_000)) else 0
    found = _END.search(text, max(start, len(text) - 100_000))
    end = found.start() if found else len(text)
    return text[:start], text[start:end], text[end:]


def _paragraphs(body: str) -> Iterator[_Paragraph]:
    pieces = ["\n\n\n", *_GAP.split(body)]
    for gap, raw in zip(pieces[::2], pieces[1::2], strict=True):
        if text := flat(raw.replace("_", "").replace("=", "")):
            lines = raw.count("\n") + 1
            yield _Paragraph(text, gap.count("\n") - 1, lines, _is_heading(text, lines))


def _is_heading(text: str, lines: int) -> bool:
    if text.upper() == text and text.lower() != text:
        return text[0] not in "\"'“‘"
    if lines > 2 or len(text) > 70 or text[0] in "\"'“‘[" or text[-1] in "?!":
        return False
    if _CHAPTER.match(text):
        return True
    # In a play, "Lane. Mr. Ernest Worthing." is a speech.
    speech = finished(text) and ". " in text
    return not speech and (text[0].isupper() or not text[0].isalpha()) and capitalised(text)


def _classified(found: list[_Paragraph]) -> Iterator[tuple[_Paragraph, bool]]:
    section: _Paragraph | None = None  # the heading of the preface, index or the like now open
    front, note_end = _front_matter(found), -1
    for number, paragraph in enumerate(found):
        text = paragraph.text
        if number > note_end and text[0] == "[":
            note_end = _bracket_end(found, number)
        if number < front or number <= note_end:
            yield paragraph, False
            continue
        if paragraph.heading and _APPARATUS.match(text):
            section = paragraph
        elif section and _closes(section, paragraph):
            section = None
        yield paragraph, not (section or paragraph.heading or _is_credit_or_list(paragraph))


def _is_credit_or_list(paragraph: _Paragraph) -> bool:
    text = paragraph.text
    if _CREDIT.match(text) or "Project Gutenberg" in text:
        return True
    return paragraph.lines > 2 and (capitalised(text[:200]) or bool(_NUMBERED_LIST.match(text)))


def _front_matter(found: list[_Paragraph]) -> int:
    """How many paragraphs come before contents or a preface near the start."""
    length = 0
    for number, paragraph in enumerate(found):
        if paragraph.heading and _OPENING.match(paragraph.text):
            return number
        length += len(paragraph.text)
        if length > _FRONT or (paragraph.heading and _CHAPTER.match(paragraph.text)):
            break
    return 0


def _bracket_end(found: list[_Paragraph], start: int) -> int:
    """The last paragraph of a footnote, caption or stage direction that opens at ``start``."""
    depth = 0
    for number, paragraph in enumerate(found[start : start + _LONGEST_NOTE], start):
        depth += paragraph.text.count("[") - paragraph.text.count("]")
        if depth <= 0:
            aside = number > start or paragraph.text.rstrip(".").endswith("]")
            return number if aside else -1
    # Stage directions are often left open: "[Exit."
    return start


def _closes(section: _Paragraph, paragraph: _Paragraph) -> bool:
    if not paragraph.heading:
        is_prose = paragraph.lines > 1 and finished(paragraph.text) and _mostly_lower(paragraph)
        return is_prose and bool(_LIST.match(section.text))
    if "index" in section.text.lower():
        # Its short entries and its letters look like headings.
        return len(paragraph.text) > 2 and bool(_CHAPTER.match(paragraph.text))
    # A signature or a subheading has less space above it than the section's own heading has.
    return paragraph.gap >= min(section.gap, 2) or bool(_CHAPTER.match(paragraph.text))


def _mostly_lower(paragraph: _Paragraph) -> bool:
    words = paragraph.text.split()
    return sum(map(str.islower, words)) > 0.7 * len(words) and paragraph.text.count("--") < 3


def _unmarked(text: str) -> str:
    if "[" in text or "{" in text:
        text = flat(_STAGE_DIRECTION.sub("", _NOTE_MARK.sub("", text)))
    if " '" in text or text.startswith("'"):
        text = _SPACED_CLITIC.sub("", text)
    return text[found.end() :] if (found := _SPEAKER.match(text)) else text
