"""The one reader and writer of users' tables, however they were saved."""

from sayable._core.tables.decoding import open_text
from sayable._core.tables.reading import read_table, stream_records, stream_rows
from sayable._core.tables.table import Table
from sayable._core.tables.writing import check_target, write_csv, write_table

__all__ = [
    "Table",
    "check_target",
    "open_text",
    "read_table",
    "stream_records",
    "stream_rows",
    "write_csv",
    "write_table",
]
