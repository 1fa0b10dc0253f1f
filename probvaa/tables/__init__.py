"""Tables as people save them, and as spreadsheets can safely open them."""

from probvaa.tables.formats import SUFFIXES, WORKBOOKS
from probvaa.tables.reading import MissingColumnError, open_table, read_table
from probvaa.tables.rows import Row, Table, normalise
from probvaa.tables.writing import write_table

__all__ = [
    "SUFFIXES",
    "WORKBOOKS",
    "MissingColumnError",
    "Row",
    "Table",
    "normalise",
    "open_table",
    "read_table",
    "write_table",
]
