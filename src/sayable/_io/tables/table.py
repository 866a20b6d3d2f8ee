"""A user's table, whole or row by row: text cells that know where they came from."""

from __future__ import annotations

import logging
import os
import unicodedata
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sayable._core.errors import InputError, suggest
from sayable._io.files import PathLike
from sayable._io.tables.cells import (
    GUARD,
    NumeralError,
    column_as_text,
    composed,
    fold,
    parse_numerals,
    unguard,
)
from sayable._io.tables.formats import open_grid
from sayable._io.tables.layout import (
    TOTAL,
    Grid,
    Layout,
    Options,
    column_names,
    is_blank,
    lay_out,
    place,
)
from sayable._io.tables.text import Source

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

_log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 2_000_000_000

_BATCH_ROWS = 512
_WORTH_ARROW = 1_000_000  # bytes
# ASCII without quotes, which may enclose a cell or guard it.
_PLAIN_BYTES = bytes({10, *range(32, 127)} - set(b"\"'"))
_MOST_LABELS = 200
_LONGEST_LABEL = 40
_ODD_CHARACTERS = {
    # One after a title or before a unit is typography. Two between words is a paste.
    "[a-z]\xa0[A-Za-z][^ ]*\xa0": "no-break spaces between words",
    r"[\x00-\x08\x0e-\x1f]": "control characters",
    "Ã[\xa0-\xbf]|â€": "garbled accents or quotes, as from mixing two encodings",
}


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell of ``frame`` is a string, and an empty one is ""."""

    frame: pd.DataFrame
    name: str
    headerless: bool
    _written: tuple[str, ...] = field(repr=False)
    _separator: str = field(repr=False)
    _rows: Sequence[int] = field(repr=False)
    _lines: Sequence[int] = field(repr=False)

    def where(self, index: int) -> str:
        """The place of the frame's row ``index``, as a spreadsheet or an editor numbers it."""
        return place(self.name, self._rows[index], self._lines[index])

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, in any letter case."""
        for name in names:
            found = self._matches(name)
            if len(found) > 1:
                raise InputError(
                    f"{self.name} has {len(found)} columns called {name!r}, so it is unclear "
                    "which is meant. Rename or remove all but one."
                )
            if found:
                return found[0]
        return None

    def require(self, name: str) -> str:
        """Like ``find``, but the exact spelling chooses between "Text" and "text"."""
        if self._written.count(name) == 1:
            return self.frame.columns[self._written.index(name)]
        if (column := self.find(name)) is not None:
            return column
        if self.headerless and len(self._written) > 1:
            raise InputError(
                f"{self.name} has no column {name!r}, and seems to have no header. Add a first row "
                f"of names, or name a column by its position, 1 to {len(self._written)}."
            )
        raise InputError(f"{self.name} has no column {name!r}. {suggest(name, self.frame.columns)}")

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column's numbers, with decimal points or commas. Empty and NA cells are NaN."""
        import numpy as np

        if (plain := _plain_numbers(self.frame[column])) is not None:
            return plain
        codes, cells = self.frame[column].factorize()
        try:
            values = parse_numerals(cells.tolist(), comma_locale=self._separator == ";")
        except NumeralError as error:
            row = int(np.argmax(codes == error.index))
            raise InputError(f"{self.where(row)}, column {column!r}: {error}") from None
        return np.array(values, dtype=np.float64)[codes]

    def _matches(self, name: str) -> list[str]:
        pairs = list(zip(self.frame.columns, self._written, strict=True))
        return [column for column, written in pairs if fold(written) == fold(name)] or [
            column for column, _ in pairs if column == name
        ]


def _plain_numbers(cells: pd.Series) -> NDArray[np.float64] | None:
    """The usual column, which programs wrote, is read without making a Python string a cell."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    text = pa.array(cells)
    try:
        values = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
    except pa.ArrowInvalid:
        return None
    numbers = np.array(values, dtype=np.float64)
    return None if np.isinf(numbers).any() else numbers


def read_table(
    source: PathLike | pd.DataFrame,
    *,
    expect: Collection[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    empty_rows: bool = False,
) -> Table:
    """Read a file, "-" for standard input, or a DataFrame, keeping every cell as text.

    ``expect`` holds column names that the caller would recognise. They are evidence of where the
    header is, and none of them has to be there. ``empty_rows`` keeps those of a DataFrame. The
    other options overrule what is detected.
    """
    import pandas as pd

    options = _options(expect, encoding, separator, sheet, header)
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, empty_rows)
    with open_grid(source, None, options, lenient=False, limit=MAX_TABLE_BYTES) as grid:
        layout = lay_out(grid, options)
        plain = _read_plain(source, layout, grid)
        table = plain or _collect(layout, grid)
    for column in table.frame.columns:
        # Only the columns that the caller will use are looked at.
        if fold(column) in options.expect:
            if not plain:
                _warn_of_odd_characters(table, column)
            _warn_of_lookalike_labels(table, column)
    return table


def stream_rows(
    source: Source,
    *,
    name: str | None = None,
    expect: Collection[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number and cells, in flat memory, from a file of any size.

    A JSON record lacks the keys that only later records bring. As in any corpus, a byte that
    cannot be decoded becomes U+FFFD.
    """
    options = _options(expect, encoding, separator, sheet, header)
    with open_grid(source, name, options, lenient=True) as grid:
        layout = lay_out(grid, options)
        names: list[str] = []
        for row, _, cells in layout.rows:
            if len(names) != len(cells):
                names = column_names(layout.columns, headerless=layout.headerless)
            if layout.guarded:
                cells = [unguard(cell) for cell in cells]
            yield row, dict(zip(names, map(composed, cells), strict=True))


def stream_records(
    source: Source,
    *,
    name: str | None = None,
    expect: Collection[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, headers included, with as many cells as it was saved with.

    The column names of JSON and Parquet come first, as row 0.
    """
    options = _options(expect, encoding, separator, sheet, None)
    with open_grid(source, name, options, lenient=False) as grid:
        records = (
            (row, [composed(cell) for cell in cells])
            for row, _, cells in grid.records
            if not is_blank(cells)
        )
        if grid.columns is None:
            yield from records
            return
        # The last JSON record may still bring a new column.
        rows = list(records)
        yield 0, grid.columns
        for row, cells in rows:
            yield row, cells + [""] * (len(grid.columns) - len(cells))


def _options(
    expect: Collection[str],
    encoding: str | None,
    separator: str | None,
    sheet: str | None,
    header: bool | None,
) -> Options:
    # A column's position, such as "4", would match data.
    names = frozenset(fold(name) for name in expect if name.strip() and not name.isdigit())
    return Options(names, encoding, separator, sheet, header)


def _read_plain(source: PathLike, layout: Layout, grid: Grid) -> Table | None:
    """A large CSV file in which no row needs a second look, read by Arrow many times faster."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    if grid.separator != "," or layout.headerless or not isinstance(source, str | os.PathLike):
        return None
    path, header = Path(source).expanduser(), ",".join(layout.columns).encode() + b"\n"
    data = path.read_bytes() if path.is_file() and path.stat().st_size >= _WORTH_ARROW else b""
    last = data[data.rfind(b"\n", 0, -1) + 1 :].partition(b",")[0]
    if (
        not data.startswith(header)
        or data.translate(None, _PLAIN_BYTES)
        or any(odd in data for odd in (b", ", b"\n ", b"\n,", b"\n\n", b"\n" + header[:-1]))
        or TOTAL.fullmatch(last.decode().strip())
    ):
        return None
    names = [str(place) for place in range(len(layout.columns))]
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
    try:
        read = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=names, skip_rows=1),
            convert_options=as_text,
            memory_pool=pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    columns = [pd.Series(column, dtype="str") for column in read.columns]
    frame, written = _name(columns, layout.columns, headerless=False)
    rows = range(2, len(frame) + 2)
    return Table(frame, grid.name, False, written, grid.separator, rows, rows)


def _collect(layout: Layout, grid: Grid) -> Table:
    """Rows go into Arrow a batch at a time, since Python strings take five times the room."""
    import pandas as pd
    import pyarrow as pa

    chunks: list[list[Any]] = []
    rows, lines = array("q"), array("q")
    while batch := list(islice(layout.rows, _BATCH_ROWS)):
        numbers, starts, records = zip(*batch, strict=True)
        width = len(layout.columns)
        while len(chunks) < width:
            chunks.append([_chunk([""] * len(rows), guarded=False)])
        if len(records[0]) < width:
            records = tuple(cells + [""] * (width - len(cells)) for cells in records)
        for parts, cells in zip(chunks, zip(*records, strict=True), strict=True):
            parts.append(_chunk(cells, guarded=layout.guarded))
        rows.extend(numbers)
        lines.extend(starts)
    if not layout.columns:
        raise InputError(f"{grid.name} is empty. Check that it is the right file, and was saved.")
    chunks += [[] for _ in layout.columns[len(chunks) :]]
    columns = []
    for parts in chunks:
        # Arrow compiles a pattern anew for each chunk, which makes searching many of them slow.
        whole = pa.chunked_array(parts, pa.large_string()).combine_chunks(pa.system_memory_pool())
        columns.append(pd.Series(whole, dtype="str"))
        parts.clear()
    frame, written = _name(columns, layout.columns, layout.headerless)
    return Table(frame, grid.name, layout.headerless, written, grid.separator, rows, lines)


def _chunk(cells: Sequence[str], *, guarded: bool) -> Any:
    import pyarrow as pa

    together = "".join(cells)
    if guarded and GUARD in together:
        cells = [unguard(cell) for cell in cells]
    if not together.isascii():
        cells = [composed(cell) for cell in cells]
    # Arrow's own allocator rounds these small buffers up, to twice the memory in all.
    return pa.array(cells, pa.large_string(), memory_pool=pa.system_memory_pool())


def _from_frame(source: pd.DataFrame, empty_rows: bool) -> Table:
    import numpy as np

    if any(name is not None and name not in source.columns for name in source.index.names):
        source = source.reset_index(allow_duplicates=True)
    columns = [_composed(column_as_text(column)) for _, column in source.items()]
    filled = np.full(len(source), empty_rows)
    for column in columns:
        if not filled.all():
            filled |= column.str.strip().ne("").to_numpy()
    if not filled.all():
        columns = [column[filled].reset_index(drop=True) for column in columns]
    headerless = list(source.columns) == list(range(len(columns)))
    names = ["" if headerless else str(name) for name in source.columns]
    frame, written = _name(columns, names, headerless)
    rows: Any = np.flatnonzero(filled) + 1
    return Table(frame, "the DataFrame", headerless, written, "", rows, rows)


def _composed(column: pd.Series) -> pd.Series:
    return column if column.str.isascii().all() else column.map(composed)


def _name(
    columns: list[pd.Series], written: list[str], headerless: bool
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The frame, and its names before repeats were told apart."""
    import pandas as pd

    # Spreadsheets save columns that once held something, or only a colour.
    kept = [
        index
        for index, column in enumerate(columns)
        if written[index].strip() or column.str.strip().ne("").any()
    ]
    if headerless and len(kept) == 1:
        return pd.DataFrame({"text": columns[kept[0]]}), ("text",)
    if headerless and kept:
        kept = list(range(kept[-1] + 1))
    names = column_names(written, headerless=headerless)
    frame = pd.DataFrame({names[index]: columns[index] for index in kept}, copy=False)
    return frame, tuple(written[at] if written[at].strip() else names[at] for at in kept)


def _warn_of_odd_characters(table: Table, column: str) -> None:
    for pattern, what in _ODD_CHARACTERS.items():
        if (found := table.frame[column].str.contains(pattern)).any():
            _log.warning(
                "%s, column %r has %s (rows affected: %d). They change what a model reads, so "
                "mend them if they came with a paste or an export.",
                table.where(int(found.argmax())),
                column,
                what,
                found.sum(),
            )


def _warn_of_lookalike_labels(table: Table, column: str) -> None:
    cells = table.frame[column]
    if cells.head(10 * _MOST_LABELS).nunique() > min(_MOST_LABELS, 0.75 * len(cells)):
        return
    commonest: dict[str, str] = {}
    for cell in cells.value_counts().index[:_MOST_LABELS]:
        key = fold(unicodedata.normalize("NFKC", cell)).rstrip(".")
        usual = commonest.setdefault(key, cell.strip())
        if usual != cell.strip() and len(key) <= _LONGEST_LABEL and any(map(str.isalpha, key)):
            _log.warning(
                "%s, column %r has %r where other rows have %r. If they mean the same, spell "
                "them alike.",
                table.where(int(cells.eq(cell).argmax())),
                column,
                cell,
                usual,
            )
            return
