"""A short document that is written once, and shown in a terminal or as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from probvaa.reporting import markdown, text


class Heading(str):
    pass


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]
    """The first is the header."""
    align: str
    wide: bool = False
    """Too wide for a terminal, which gets a line for each cell."""


Block = str | Heading | Table


def plain_text(blocks: Iterable[Block]) -> str:
    return "".join(map(_plain, blocks)).rstrip()


def markdown_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_marked_up, blocks))


def _plain(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{text.printable(block).upper()}\n"
    if isinstance(block, str):
        return f"{text.paragraph(block)}\n\n"
    if not block.wide:
        return f"{text.table(block.rows, block.align)}\n\n"
    header, *rows = block.rows
    return "".join(f"{text.table([*zip(header, row, strict=True)], '<<')}\n\n" for row in rows)


def _marked_up(block: Block) -> str:
    if isinstance(block, Table):
        return markdown.table(block.rows, block.align)
    return f"{'### ' * isinstance(block, Heading)}{markdown.escape(block)}"
