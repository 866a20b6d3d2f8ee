"""Warnings about cells that were read as written, but are probably not what was meant."""

import logging
import unicodedata

from sayable._core.tables.grid import fold
from sayable._core.tables.table import Table

logger = logging.getLogger(__name__)

_MOST_LABELS = 200
_LONGEST_LABEL = 40


def warn_of_slips(table: Table, expect: frozenset[str]) -> None:
    """Only the columns that the caller will use are looked at."""
    for column in table.frame.columns:
        if fold(column) in expect:
            _no_break_spaces(table, column)
            _lookalike_labels(table, column)


def _no_break_spaces(table: Table, column: str) -> None:
    # One after a title or before a unit is typography. Two between words is a paste.
    pasted = table.frame[column].str.contains("[a-z]\xa0[A-Za-z][^ ]*\xa0")
    if pasted.any():
        logger.warning(
            "%s, column %r has no-break spaces between words (rows affected: %d). Models read "
            "them differently from spaces, so replace them if they came with a paste.",
            table.where(int(pasted.argmax())),
            column,
            pasted.sum(),
        )


def _lookalike_labels(table: Table, column: str) -> None:
    cells = table.frame[column]
    if cells.head(10 * _MOST_LABELS).nunique() > min(_MOST_LABELS, 0.75 * len(cells)):
        return
    commonest: dict[str, str] = {}
    for cell in cells.value_counts().index[:_MOST_LABELS]:
        key = fold(unicodedata.normalize("NFKC", cell)).rstrip(".")
        usual = commonest.setdefault(key, cell.strip())
        if usual != cell.strip() and len(key) <= _LONGEST_LABEL and any(map(str.isalpha, key)):
            logger.warning(
                "%s, column %r has %r where other rows have %r. If they mean the same, spell "
                "them alike.",
                table.where(int(cells.eq(cell).argmax())),
                column,
                cell,
                usual,
            )
            return
