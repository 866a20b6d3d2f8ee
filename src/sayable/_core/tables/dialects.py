"""Telling a text file's separator, and whether its quotes enclose cells or are text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sayable._core.errors import InputError
from sayable._core.tables.grid import SAMPLE_ROWS, Options, is_blank
from sayable._core.tables.headers import find_start

_SEPARATORS = ("\t", ",", ";", "|")
_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_CELL = r'"[^"]*(?:""[^"]*)*"'


@dataclass(frozen=True)
class Dialect:
    """With no ``separator`` each line is one cell. ``padded`` cells follow a space."""

    separator: str
    quoted: bool = True
    padded: bool = False


def named_separator(separator: str) -> str:
    character = _NAMED.get(separator.lower(), separator)
    if separator.lower() == "none":
        return ""
    if len(character) != 1 or character in '"\r\n':
        raise InputError(
            f"{separator!r} is not a separator. Give one character, or tab, comma, semicolon, "
            "pipe, space, or none for one sentence a line."
        )
    return character


def find_separator(lines: list[str], options: Options, *, prose: bool) -> str:
    """The separator that yields expected column names, else the one that yields even rows."""
    best, best_rank = "", (0, 0.0)
    for separator in _SEPARATORS:
        rows = sample_rows(lines, separator)
        if not rows:
            continue
        start = find_start(rows, options, prose=prose and separator != "\t")
        rows = rows[start.index :]
        even = _evenness(rows)
        if start.header and len(rows[0]) > 1:
            spaced = all(cell.startswith(" ") for cell in rows[0][1:])
            if start.expected_names:
                plausible = not ((prose or start.index) and spaced and even < 0.9)
            else:
                plausible = even > 0.5 and (separator == "\t" or not spaced)
        else:
            plausible = not start.expected_names and _divides_fields(rows, separator, prose)
        if start.expected_names and len(rows[0]) == 1:
            rank, separator = (start.expected_names, -0.5), ""
        elif plausible:
            rank = (start.expected_names, even)
        else:
            continue
        if rank > best_rank:
            best, best_rank = separator, rank
    return best


def sample_rows(lines: list[str], separator: str) -> list[list[str]]:
    try:
        rows = list(islice(_filled(csv.reader(lines, delimiter=separator)), SAMPLE_ROWS))
    except csv.Error:
        rows = []
    # An unbalanced quote swallows the lines after it, and with them the evidence.
    split = list(islice(_filled(line.rstrip("\n").split(separator) for line in lines), SAMPLE_ROWS))
    if not rows or (len(split) > len(rows) and _evenness(split) == 1):
        return [[cell.strip('"') for cell in row] for row in split]
    return rows


def _filled(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    return (row for row in rows if not is_blank(row))


def _evenness(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest number of cells, if that is more than one."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts.values(), default=0) / max(len(rows), 1)


def _divides_fields(rows: list[list[str]], separator: str, prose: bool) -> bool:
    """In prose a comma comes before a space, or inside a number. Between fields it does not."""
    if separator == "\t":
        divided = sum(sum(map(bool, row)) > 1 for row in rows)
        return divided >= (0.9 if prose else 0.6) * len(rows)
    tight = sum(any(not cell.startswith(" ") for cell in row[1:]) for row in rows)
    return not prose and tight >= 0.8 * len(rows)


def is_padded(lines: list[str], separator: str, options: Options) -> bool:
    rows = sample_rows(lines, separator)
    first = rows[find_start(rows, options).index] if rows else []
    return len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])


def quotes_enclose_cells(lines: Iterable[str], separator: str, *, sure: bool = False) -> bool:
    """Whether a tab-separated or one-column file was written by a program that quotes cells.

    Such a program quotes every cell that holds a quote, and doubles that quote. It quotes either
    the cells that need it or all text. Anything else means that quotes are part of the sentences.
    ``sure`` says that the file has a header, as the files of such programs do.
    """
    stop = re.escape(separator) if separator else ""
    cell = rf'(?:{_CELL}|[^"\n{stop}]*)'
    record = re.compile(rf"{cell}(?:{stop}{cell})*\n?" if separator else rf"{cell}\n?")
    needed = bare = stray = False
    pending: list[str] = []
    for line in lines:
        if not pending and '"' not in line:
            bare = bare or bool(line.strip())
            continue
        pending.append(line)
        if (line.count('"') % 2 == 1) == (len(pending) == 1):
            if len(pending) > 10_000:
                return False
            continue
        text = "".join(pending)
        if len(pending) > 1 and _are_whole_rows(pending, separator, sure):
            return False
        if not record.fullmatch(text):
            return False
        needed = needed or any(
            re.search(r'[",;\t\n]', found[1:-1]) for found in re.findall(_CELL, text)
        )
        stray = True
        pending.clear()
    return not pending and stray and (needed or not bare)


def _are_whole_rows(lines: list[str], separator: str, sure: bool) -> bool:
    """Two stray quotes on different rows look like one cell that spans them."""
    if not separator:
        return not sure or all(re.search(r'[.!?]"?\s*$', line) for line in lines)
    counts = {line.count(separator) for line in lines if line.strip()}
    return len(counts) == 1 and counts != {0}
