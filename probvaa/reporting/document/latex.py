"""A booktabs table in which any text stays text."""

import re
from collections.abc import Sequence

from probvaa.errors import printable
from probvaa.reporting.document.blocks import Table
from probvaa.reporting.document.cells import Cell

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


def escape(text: str) -> str:
    spelt = (
        _SPECIALS.get(c) or (c if _TYPESETTABLE.match(c) else f"{{[}}U+{ord(c):04X}]")
        for c in printable(text)
    )
    escaped = _LIGATURE.sub(r"\1{}", "".join(spelt))
    return escaped.replace("/", r"/\allowbreak{}") if len(text) > _LONG else escaped


def latex_table(table: Table, note: str) -> str:
    """Return the rows, with a rule above the references. A long table is cut into one a page."""

    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(escape(str(cell)) for cell in cells) + r" \\"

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
    return "\n".join([*lines, rf"\noindent {escape(note)}\par}}", r"\probvaaend"])
