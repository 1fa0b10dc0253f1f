"""A document as plain text, Markdown or LaTeX, in which any text stays text."""

import html
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from probvaa._util.errors import printable
from probvaa.reporting.document.blocks import Block, Cell, Note, Section, Table, as_cells
from probvaa.reporting.text import paragraph, table

# A document as text for a terminal.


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


# A document as Markdown in which any text stays text, on GitHub and in other renderers.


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


def escape_markdown(text: str) -> str:
    """Return one line that renders as the text. A line end or control character is spelt out."""
    line = _SYNTAX.sub(r"\\\g<0>", html.escape(printable(text), quote=False))
    return _OUTER_SPACE.sub("&#32;", _NUMBERED.sub(r"\1\\\2", line))


def markdown_text(blocks: Iterable[Block], level: int = 3) -> str:
    """`level` is that of the sections' headings."""
    return "\n\n".join(filter(None, (_marked_up(block, level) for block in blocks)))


def _marked_up(block: Block, level: int) -> str:
    match block:
        case str():
            return escape_markdown(block)
        case Note(text):
            return f"**Caution:** {escape_markdown(text)}"
        case Section(title, blocks):
            heading = f"{'#' * level} {escape_markdown(title)}"
            return f"{heading}\n\n{markdown_text(blocks, level + 1)}".rstrip()
        case Table():
            header = [_cell(cell) for cell in block.header]
            rule = [":--" if side == "<" else "--:" for side in block.align[: len(header)]]
            body = (map(_cell, row) for group in block.groups for row in group)
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return ""


def _cell(cell: Cell) -> str:
    text, to_file = escape_markdown(str(cell)), cell.link and not cell.link.startswith("#")
    return f"[{text}]({quote(cell.link)})" if to_file else text


# A booktabs table in which any text stays text.


_ROWS_A_PAGE = 36
_LONG = 50  # characters; a longer name is wrapped, or it would push the figures off the page
_SPECIALS = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{DAGGER}": r"\dag{}",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
}
# Any other character stops pdfLaTeX, so it is written as its code point.
_TYPESETTABLE = re.compile("(?![ĦħĸĿŀŉŦŧ])[ -~À-ž]")
_LIGATURE = re.compile(r"([-,])(?=\1)")

# \@nodocument is \relax once a document has begun. So the file serves \input, and compiles alone.
_OPENING = r"""% Compile this file alone, or \input it.
% The document then needs \usepackage{booktabs} and \usepackage[T1]{fontenc}.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\probvaaend{}\else
\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}
\usepackage[landscape,margin=15mm]{geometry}\def\probvaaend{\end{document}}\begin{document}\fi"""


def escape_latex(text: str) -> str:
    spelt = (
        _SPECIALS.get(c) or (c if _TYPESETTABLE.match(c) else f"{{[}}U+{ord(c):04X}]")
        for c in printable(text)
    )
    escaped = _LIGATURE.sub(r"\1{}", "".join(spelt))
    return escaped.replace("/", r"/\allowbreak{}") if len(text) > _LONG else escaped


def latex_table(table: Table, note: str) -> str:
    """Return the rows, with a rule above the references. A long table is cut into one a page."""

    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(escape_latex(str(cell)) for cell in cells) + r" \\"

    rows = [(place == 0, row) for group in table.groups for place, row in enumerate(group)]
    columns = "".join(
        "r" if side == ">" else "p{80mm}" if max(len(c.text) for c in cells) > _LONG else "l"
        for side, cells in zip(
            table.align, zip(*(row for _, row in rows), strict=True), strict=True
        )
    )
    lines = [_OPENING, r"{\footnotesize"]
    for start in range(0, len(rows), _ROWS_A_PAGE):
        lines += [rf"\noindent\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.header)]
        for place, (opens_group, row) in enumerate(rows[start : start + _ROWS_A_PAGE]):
            lines += [r"\midrule"] * (opens_group or place == 0) + [line(row)]
        lines += [r"\bottomrule", r"\end{tabular}\par\medskip"]
    return "\n".join([*lines, rf"\noindent {escape_latex(note)}\par}}", r"\probvaaend"])
