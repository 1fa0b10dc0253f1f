"""Tables as people save them, and as spreadsheets can safely open them."""

from probvaa.tables.cells import FLAGS, by_name, composed, look_up, normalise, number
from probvaa.tables.formats import SUFFIXES, WORKBOOKS, name_parts
from probvaa.tables.reading import MissingColumnError, open_table, read_table
from probvaa.tables.rows import Row, Table
from probvaa.tables.writing import table_bytes, write_frame, write_table

__all__ = [
    "FLAGS",
    "SUFFIXES",
    "WORKBOOKS",
    "MissingColumnError",
    "Row",
    "Table",
    "by_name",
    "composed",
    "look_up",
    "name_parts",
    "normalise",
    "number",
    "open_table",
    "read_table",
    "table_bytes",
    "write_frame",
    "write_table",
]
