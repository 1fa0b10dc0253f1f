"""A document as text for a terminal."""

from collections.abc import Iterable

from probvaa.errors import printable
from probvaa.reporting.document.blocks import Block, Note, Section, Table, as_cells
from probvaa.reporting.document.cells import Cell
from probvaa.reporting.text import paragraph, table


def plain_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_plain, blocks)))


def _plain(block: Block) -> str:
    match block:
        case str():
            return paragraph(block)
        case Note(text):
            return paragraph(f"CAUTION: {text}")
        case Section(title, blocks):
            return f"{printable(title).upper()}\n{plain_text(blocks)}".rstrip()
        case Table():
            return _table(block)
    return ""


def _table(block: Table) -> str:
    header, *rows = as_cells([*block.rows, *block.references])
    if block.wide:
        records = ([(a.text, str(b)) for a, b in zip(header, row, strict=True)] for row in rows)
        return "\n\n".join(table(record, "<<") for record in records)
    columns, sides = [], ""
    for (name, *cells), side in zip(zip(header, *rows, strict=True), block.align, strict=False):
        if any(cell.detail for cell in cells):  # the figures line up, and their intervals follow
            width = max(len(cell.text) for cell in cells)
            cells, side = [Cell(f"{c.text:{side}{width}}", c.detail) for c in cells], "<"
        columns.append([name.text, *map(str, cells)])
        sides += side
    return table(list(zip(*columns, strict=True)), sides)
