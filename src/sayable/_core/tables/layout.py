"""From records to rows: named columns, and every row as wide as the header."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from sayable._core.errors import InputError
from sayable._core.tables.cells import unguard
from sayable._core.tables.grid import SAMPLE_ROWS, Grid, Options, Record, is_blank, place
from sayable._core.tables.headers import find_start

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """``columns`` are as written, so some may be empty or repeated, and more may be added."""

    columns: list[str]
    rows: Iterator[Record]
    headerless: bool


def lay_out(grid: Grid, options: Options) -> Layout:
    records = (record for record in grid.records if any(map(str.strip, record[2])))
    if grid.columns is not None:
        return Layout(grid.columns, records, grid.headerless)
    sample = list(islice(records, SAMPLE_ROWS))
    if not sample:
        return Layout([], iter(()), True)
    start = find_start([cells for _, _, cells in sample], options, prose=grid.prose)
    if start.index:
        logger.warning(
            "%s is read as the header, and the %s above it as a title.",
            place(grid.name, *sample[start.index][:2]),
            "row" if start.index == 1 else f"{start.index} rows",
        )
    header = sample[start.index][2] if start.header else None
    if header is None:
        widths = [len(cells) for _, _, cells in sample]
        columns = [""] * (max(widths, key=widths.count) if grid.separator else max(widths))
    else:
        columns = [unguard(cell) if grid.guarded else cell for cell in header]
    rows = chain(sample[start.index + start.header :], records)
    return Layout(columns, _even_rows(rows, columns, header, grid), header is None)


def _even_rows(
    rows: Iterable[Record], columns: list[str], header: list[str] | None, grid: Grid
) -> Iterator[Record]:
    width = len(columns)
    short, repeats = _Tally(), _Tally()
    any_full = False
    for record in rows:
        cells = record[2]
        any_full = any_full or len(cells) >= width
        if cells == header and width > 1:
            repeats.add(record)
            continue
        if len(cells) < width:
            if grid.separator and (header is None or not is_blank(header[len(cells) :])):
                short.add(record)
            cells += [""] * (width - len(cells))
        elif len(cells) > width:
            if is_blank(cells[width:]):
                del cells[width:]
            elif grid.separator:
                raise _too_wide(grid, record, width)
            else:
                columns += [""] * (len(cells) - width)
                width = len(cells)
        yield record
    # MTurk's header ends with columns that no row has.
    if any_full:
        short.warn(grid, f"has fewer than {width} cells, and the missing ones are read as empty")
    repeats.warn(grid, "repeats the header, and is left out")


def _too_wide(grid: Grid, record: Record, width: int) -> InputError:
    row, line, cells = record
    return InputError(
        f"{place(grid.name, row, line)} has {len(cells)} cells, but the table has {width} "
        f"columns. If a cell holds {grid.separator!r}, put that cell in double quotes. If the "
        "header lacks a name, add it."
    )


class _Tally:
    def __init__(self) -> None:
        self._count = 0
        self._first = (0, 0)

    def add(self, record: Record) -> None:
        self._first = self._first if self._count else record[:2]
        self._count += 1

    def warn(self, grid: Grid, what: str) -> None:
        if self._count:
            more = f" ({self._count:,} such rows in all)" if self._count > 1 else ""
            logger.warning("%s %s%s.", place(grid.name, *self._first), what, more)


def column_names(written: list[str], *, headerless: bool) -> list[str]:
    """Distinct names. An unnamed column is called by its position, and a second "x" is "x (2)"."""
    if headerless and len(written) == 1:
        return ["text"]
    names: dict[str, None] = {}
    for position, cell in enumerate(written, 1):
        name = base = cell if cell.strip() else str(position)
        copy = 1
        while name in names or (name != cell and name in written):
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)
