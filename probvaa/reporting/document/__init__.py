"""A document is a list of blocks, written once and shown in any format.

A block is a paragraph (a string) or one of the classes here. All their strings are plain text,
which each format escapes. Only a page shows figures, details, hints and `Html`.
"""

from probvaa.reporting.document.blocks import (
    Block,
    Cell,
    Details,
    Figure,
    Html,
    Note,
    Section,
    Table,
    estimate_cell,
    value_cell,
)
from probvaa.reporting.document.text_formats import markdown_text, plain_text

__all__ = [
    "Block",
    "Cell",
    "Details",
    "Figure",
    "Html",
    "Note",
    "Section",
    "Table",
    "estimate_cell",
    "markdown_text",
    "plain_text",
    "value_cell",
]
