"""A leaderboard's table as Markdown, LaTeX, JSON and plain text."""

import json

from probvaa.reporting import latex, markdown, text
from probvaa.reporting.board import ALIGN, HEADER, Leaderboard, Row

_INTERVALS = "In parentheses are 95% intervals."


def _texts(row: Row) -> list[str]:
    rank, name, *figures = row.cells()
    joined = (f"{cell.text} ({cell.detail})" if cell.detail else cell.text for cell in figures)
    return [rank.text, name.text, *joined]


def as_markdown(board: Leaderboard) -> str:
    rows = [list(HEADER)]
    for row in board.rows:
        rows.append(_texts(row))
        if row.report:
            rows[-1][1] = markdown.link(row.marked_name, row.report)
    notes = [f"{board.setup()} {_INTERVALS}", *board.notes()]
    repeat = "Each row's command and fingerprints are in leaderboard.json and leaderboard.csv."
    blocks = [f"# {markdown.escape(board.title)}", markdown.table(rows, ALIGN)]
    return "\n\n".join([*blocks, *map(markdown.escape, [*notes, repeat])]) + "\n"


def as_latex(board: Leaderboard) -> str:
    ranked = [_texts(row) for row in board.rows if row.rank]
    others = [_texts(row) for row in board.rows if not row.rank]
    notes = [f"{board.setup()} {_INTERVALS}", *board.notes()]
    return latex.table(HEADER, [ranked, others], ALIGN, " ".join(notes))


def as_json(board: Leaderboard) -> str:
    content = {
        "title": board.title,
        "notes": [board.setup(), *board.notes()],
        "rows": [row.record() for row in board.rows],
    }
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def as_text(board: Leaderboard) -> str:
    """Return the table for a terminal, where only the reliable share has room for its interval."""
    rows = [[*_texts(row)[:3], *(cell.text for cell in row.cells()[3:])] for row in board.rows]
    return f"{text.table([HEADER, *rows], ALIGN)}\n\n{text.paragraph(board.notes()[0])}"
