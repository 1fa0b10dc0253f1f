"""A document as Markdown in which any text stays text, on GitHub and in other renderers."""

import html
import re
from collections.abc import Iterable
from urllib.parse import quote

from probvaa.errors import printable
from probvaa.reporting.document.blocks import Block, Note, Section, Table
from probvaa.reporting.document.cells import Cell

_SYNTAX = re.compile(
    r"""[\\`*\[\]|~$#{}]                # $ opens a formula, and braces a Jekyll tag
    | (?<![^\W_])_ | _(?![^\W_])        # inside a word, an underscore is only a letter
    | :(?=\S) | (?<=www)\.              # bare addresses and emoji codes
    | ^[-+](?=[-\s]|$)                  # a list or a rule
    | ^=(?==*$)                         # a heading's underline
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?=\s|$)")
_OUTER_SPACE = re.compile(r"^ | $")


def escape(text: str) -> str:
    """Return one line that renders as the text. A line end or control character is spelt out."""
    line = _SYNTAX.sub(r"\\\g<0>", html.escape(printable(text), quote=False))
    return _OUTER_SPACE.sub("&#32;", _NUMBERED.sub(r"\1\\\2", line))


def markdown_text(blocks: Iterable[Block], level: int = 3) -> str:
    """`level` is that of the sections' headings."""
    return "\n\n".join(filter(None, (_marked_up(block, level) for block in blocks)))


def _marked_up(block: Block, level: int) -> str:
    match block:
        case str():
            return escape(block)
        case Note(text):
            return f"**Caution:** {escape(text)}"
        case Section(title, blocks):
            return f"{'#' * level} {escape(title)}\n\n{markdown_text(blocks, level + 1)}".rstrip()
        case Table():
            header = [_cell(cell) for cell in block.header]
            rule = [":--" if side == "<" else "--:" for side in block.align[: len(header)]]
            body = (map(_cell, row) for group in block.groups for row in group)
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return ""


def _cell(cell: Cell) -> str:
    text, to_file = escape(str(cell)), cell.link and not cell.link.startswith("#")
    return f"[{text}]({quote(cell.link)})" if to_file else text
