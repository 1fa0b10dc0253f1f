"""Tables as people save them, and as spreadsheets can safely open them."""

from probvaa.tables.cells import FLAGS, by_name, composed, is_spreadsheet_error, look_up, normalise
from probvaa.tables.formats import SUFFIXES, WORKBOOKS, name_parts
from probvaa.tables.numbers import DECIMAL, POINT, Marks, is_ambiguous, marks_in, number
from probvaa.tables.reading import MissingColumnError, open_table, read_table
from probvaa.tables.rows import Row, Table
from probvaa.tables.writing import table_bytes, write_frame, write_table

__all__ = [
    "DECIMAL",
    "FLAGS",
    "POINT",
    "SUFFIXES",
    "WORKBOOKS",
    "Marks",
    "MissingColumnError",
    "Row",
    "Table",
    "by_name",
    "composed",
    "is_ambiguous",
    "is_spreadsheet_error",
    "look_up",
    "marks_in",
    "name_parts",
    "normalise",
    "number",
    "open_table",
    "read_table",
    "table_bytes",
    "write_frame",
    "write_table",
]
