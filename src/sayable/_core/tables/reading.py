"""Reading a user's file, whole or row by row."""

import re
from array import array
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from sayable._core.errors import InputError
from sayable._core.files import PathLike
from sayable._core.tables.cells import GUARD, unguard
from sayable._core.tables.decoding import decode
from sayable._core.tables.delimited import read_delimited
from sayable._core.tables.grid import Grid, Options, fold, is_blank
from sayable._core.tables.layout import Layout, column_names, lay_out
from sayable._core.tables.objects import read_json
from sayable._core.tables.opening import Source, open_content
from sayable._core.tables.table import Table
from sayable._core.tables.workbooks import read_workbook

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 2_000_000_000

_BATCH_ROWS = 2048
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[?\s*"[^\n]*"\s*[,\]]')


def read_table(
    source: "PathLike | pd.DataFrame",
    *,
    expect: Collection[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a file, "-" for standard input, or a DataFrame, keeping every cell as text.

    ``expect`` holds column names that the caller would recognise. They are evidence of where the
    header is, and none of them has to be there. The other options overrule what is detected.
    """
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    options = _options(expect, encoding, separator, sheet, header)
    with _open_grid(source, None, options, tolerant=False, limit=MAX_TABLE_BYTES) as grid:
        return _collect(lay_out(grid, options), grid)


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

    A JSON record lacks the keys that only later records bring.
    """
    options = _options(expect, encoding, separator, sheet, header)
    with _open_grid(source, name, options, tolerant=True) as grid:
        layout = lay_out(grid, options)
        names: list[str] = []
        for row, _, cells in layout.rows:
            if len(names) != len(cells):
                names = column_names(layout.columns, headerless=layout.headerless)
            if _is_guarded(grid, layout):
                cells = [unguard(cell) for cell in cells]
            yield row, dict(zip(names, cells, strict=True))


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
    with _open_grid(source, name, options, tolerant=False) as grid:
        records = ((row, cells) for row, _, cells in grid.records if not is_blank(cells))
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


@contextmanager
def _open_grid(
    source: Source, name: str | None, options: Options, *, tolerant: bool, limit: int | None = None
) -> Iterator[Grid]:
    with open_content(source, name=name, limit=limit) as content:
        if content.suffix == ".xlsx":
            yield read_workbook(content, options)
        elif content.head(5) == b"PAR1\x15":
            from sayable._core.tables.columnar import read_parquet

            yield read_parquet(content)
        else:
            with decode(content, options.encoding, tolerant=tolerant, newline="") as text:
                start = text.read(4096)
                text.seek(0)
                if re.match(r"\s*<(!doctype html|html|\?xml)", start, re.IGNORECASE):
                    raise InputError(
                        f"{content.name} is a web page or XML. Give its data as CSV or xlsx."
                    )
                if content.suffix in _JSON_SUFFIXES or (
                    options.separator is None and _JSON_START.match(start)
                ):
                    text.reconfigure(newline=None)
                    yield read_json(text, content.name, options)
                else:
                    yield read_delimited(text, content.name, content.suffix, options)


def _is_guarded(grid: Grid, layout: Layout) -> bool:
    # What we write has a header.
    return grid.guarded and not layout.headerless


def _collect(layout: Layout, grid: Grid) -> Table:
    """Rows go into Arrow a batch at a time, since Python strings take ten times the room."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    chunks: list[list[Any]] = []
    rows, lines = array("q"), array("q")
    while batch := list(islice(layout.rows, _BATCH_ROWS)):
        numbers, starts, records = zip(*batch, strict=True)
        width = len(layout.columns)
        while len(chunks) < width:
            chunks.append([pa.array([""] * len(rows), pa.large_string())])
        if len(records[0]) < width:
            records = tuple(cells + [""] * (width - len(cells)) for cells in records)
        for parts, cells in zip(chunks, zip(*records, strict=True), strict=True):
            part = pa.array(cells, pa.large_string())
            if _is_guarded(grid, layout) and pc.any(pc.starts_with(part, GUARD)).as_py():
                part = pa.array([unguard(cell) for cell in cells], pa.large_string())
            parts.append(part)
        rows.extend(numbers)
        lines.extend(starts)
    if not layout.columns:
        raise InputError(f"{grid.name} is empty. Check that it is the right file, and was saved.")
    chunks += [[] for _ in layout.columns[len(chunks) :]]
    columns = [
        pd.Series(pa.chunked_array(parts, pa.large_string()), dtype="str") for parts in chunks
    ]
    return _table(columns, layout.columns, layout.headerless, grid, rows, lines)


def _table(
    columns: "list[pd.Series]", written: list[str], headerless: bool, grid: Grid, *places: Any
) -> Table:
    import pandas as pd

    # Spreadsheets save columns that once held something, or only a colour.
    kept = [
        index
        for index, column in enumerate(columns)
        if written[index].strip() or column.str.strip().ne("").any()
    ]
    if headerless and len(kept) == 1:
        frame, as_written = pd.DataFrame({"text": columns[kept[0]]}), ["text"]
    else:
        names = column_names(written, headerless=headerless)
        kept = list(range(kept[-1] + 1)) if headerless and kept else kept
        frame = pd.DataFrame({names[index]: columns[index] for index in kept}, copy=False)
        as_written = [written[index] if written[index].strip() else names[index] for index in kept]
    return Table(frame, grid.name, headerless, tuple(as_written), grid.separator, *places)


def _from_frame(source: "pd.DataFrame") -> Table:
    import numpy as np

    from sayable._core.tables.columnar import column_as_text

    if any(name is not None and name not in source.columns for name in source.index.names):
        source = source.reset_index(allow_duplicates=True)
    columns = [column_as_text(column) for _, column in source.items()]
    filled = np.zeros(len(source), dtype=bool)
    for column in columns:
        if not filled.all():
            filled |= column.str.strip().ne("").to_numpy()
    if not filled.all():
        columns = [column[filled].reset_index(drop=True) for column in columns]
    headerless = list(source.columns) == list(range(len(columns)))
    written = ["" if headerless else str(name) for name in source.columns]
    rows = np.flatnonzero(filled) + 1
    return _table(columns, written, headerless, Grid("the DataFrame", iter(())), rows, rows)
