"""A document is a list of blocks, written once and shown in any format.

A block is a paragraph (a string) or one of the classes here. All their strings are plain text,
which each format escapes. Only a page shows figures, details, hints and `Html`.
"""

from probvaa.reporting.document.blocks import Block, Details, Figure, Html, Note, Section, Table
from probvaa.reporting.document.cells import Cell, estimate_cell, value_cell
from probvaa.reporting.document.markdown import markdown_text
from probvaa.reporting.document.plain import plain_text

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
