"""A leaderboard's table as Markdown, LaTeX, JSON and plain text."""

import json
from dataclasses import replace

from probvaa.reporting.document import Cell, Section, markdown_text, plain_text
from probvaa.reporting.document.latex import latex_table
from probvaa.reporting.leaderboard.board import RANKS, Leaderboard
from probvaa.reporting.run.explanations import INTERVALS


def _notes(board: Leaderboard) -> list[str]:
    return [f"{board.setup()} {INTERVALS}", *board.notes()]


def as_markdown(board: Leaderboard) -> str:
    repeat = "Each row's command and fingerprints are in leaderboard.json and leaderboard.csv."
    return markdown_text([Section(board.title, [board.ranking(), *_notes(board), repeat])], 1)


def as_latex(board: Leaderboard) -> str:
    return latex_table(board.ranking(), " ".join(_notes(board)))


def as_json(board: Leaderboard) -> str:
    content = {
        "title": board.title,
        "notes": [board.setup(), *board.notes()],
        "rows": [row.record() for row in board.rows],
    }
    return json.dumps(content, indent=2, allow_nan=False)


def as_text(board: Leaderboard) -> str:
    """Return the table for a terminal, where only the reliable share has room for its interval."""
    table = board.ranking()
    rows = [
        [rank, name, Cell(refuses.text), reliable, *(Cell(cell.text) for cell in rest)]
        for group in table.groups
        for rank, name, refuses, reliable, *rest in group
    ]
    table = replace(table, rows=[table.rows[0], *rows], references=())
    return plain_text([table, RANKS, *board.caveats(), Section("In short", [board.verdict()])])
