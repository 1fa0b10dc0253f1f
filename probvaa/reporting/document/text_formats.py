"""A document as plain text, Markdown or LaTeX. All text is escaped, so none can act as markup."""

import html
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from probvaa._util.errors import printable
from probvaa.reporting.document import Block, Cell, Note, Section, Table, as_cells
from probvaa.reporting.formatting import paragraph, table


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
            return _plain_table(block)
    return ""


def _plain_table(block: Table) -> str:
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


# What GitHub or another Markdown renderer would read as markup.
_MARKDOWN_SYNTAX = re.compile(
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
    """Return one line that renders as the text. A control character is shown as its code."""
    line = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", html.escape(printable(text), quote=False))
    return _OUTER_SPACE.sub("&#32;", _NUMBERED.sub(r"\1\\\2", line))


def markdown_text(blocks: Iterable[Block], level: int = 3) -> str:
    """`level` is that of the sections' headings."""
    return "\n\n".join(filter(None, (_markdown(block, level) for block in blocks)))


def _markdown(block: Block, level: int) -> str:
    match block:
        case str():
            return escape_markdown(block)
        case Note(text):
            return f"**Caution:** {escape_markdown(text)}"
        case Section(title, blocks):
            heading = f"{'#' * level} {escape_markdown(title)}"
            return f"{heading}\n\n{markdown_text(blocks, level + 1)}".rstrip()
        case Table():
            header = [_markdown_cell(cell) for cell in block.header]
            rule = [":--" if side == "<" else "--:" for side in block.align[: len(header)]]
            body = (map(_markdown_cell, row) for group in block.groups for row in group)
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return ""


def _markdown_cell(cell: Cell) -> str:
    text, to_file = escape_markdown(str(cell)), cell.link and not cell.link.startswith("#")
    return f"[{text}]({quote(cell.link)})" if to_file else text


_ROWS_PER_PAGE = 36
_LONG_CELL = 50  # characters; a longer name is wrapped, or it would push the figures off the page
_LATEX_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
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

# \@nodocument is \relax once a document has begun. So one file works with \input and on its own.
_LATEX_OPENING = r"""% Compile this file alone, or \input it.
% The document then needs \usepackage{booktabs} and \usepackage[T1]{fontenc}.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\probvaaend{}\else
\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}
\usepackage[landscape,margin=15mm]{geometry}\def\probvaaend{\end{document}}\begin{document}\fi"""


def _escape_latex(text: str) -> str:
    spelt = (
        _LATEX_ESCAPES.get(c) or (c if _TYPESETTABLE.match(c) else f"{{[}}U+{ord(c):04X}]")
        for c in printable(text)
    )
    escaped = _LIGATURE.sub(r"\1{}", "".join(spelt))
    return escaped.replace("/", r"/\allowbreak{}") if len(text) > _LONG_CELL else escaped


def latex_table(table: Table, note: str) -> str:
    """Return a booktabs table, with a rule above the references. A long one is split into pages."""

    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(_escape_latex(str(cell)) for cell in cells) + r" \\"

    rows = [(place == 0, row) for group in table.groups for place, row in enumerate(group)]
    columns = "".join(
        "r" if side == ">" else "p{80mm}" if max(len(c.text) for c in cells) > _LONG_CELL else "l"
        for side, cells in zip(
            table.align, zip(*(row for _, row in rows), strict=True), strict=True
        )
    )
    lines = [_LATEX_OPENING, r"{\footnotesize"]
    for start in range(0, len(rows), _ROWS_PER_PAGE):
        lines += [rf"\noindent\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.header)]
        for place, (opens_group, row) in enumerate(rows[start : start + _ROWS_PER_PAGE]):
            if opens_group or place == 0:
                lines.append(r"\midrule")
            lines.append(line(row))
        lines += [r"\bottomrule", r"\end{tabular}\par\medskip"]
    return "\n".join([*lines, rf"\noindent {_escape_latex(note)}\par}}", r"\probvaaend"])
