"""A leaderboard as Markdown, LaTeX, JSON and plain text."""

import json
from collections import Counter
from dataclasses import replace

from probvaa.reporting.document import Block, Cell, Section, Table
from probvaa.reporting.document.text_formats import latex_table, markdown_text, plain_text
from probvaa.reporting.explanations import INTERVALS
from probvaa.reporting.leaderboard.board import Leaderboard
from probvaa.reporting.leaderboard.grids import AGREEMENT, CLOSENESS, OWN_SCORES

LATEX_FILES = [f"leaderboard-{kind}-[1-9]*.tex" for kind in (AGREEMENT, CLOSENESS, OWN_SCORES)]
"""The patterns of the names of the grids' files."""
_COLUMNS_IN_LATEX, _COLUMNS_IN_TEXT = 6, 8


def as_markdown(board: Leaderboard) -> str:
    repeat = "Each row's command and fingerprints are in leaderboard.json and leaderboard.csv."
    grids = (Section(grid.title, [grid.table, grid.note]) for grid in board.grids)
    blocks: list[Block] = [board.ranking(), *_notes(board), repeat, *grids]
    return markdown_text([Section(board.title, blocks)], 1)


def latex_files(board: Leaderboard) -> dict[str, str]:
    """Return each table by its file's name. A paper places each table by itself."""
    files = {"leaderboard.tex": latex_table(board.ranking(), " ".join(_notes(board)))}
    numbers: Counter[str] = Counter()
    for grid in board.grids:
        note = " ".join([f"{grid.title}.", grid.note, INTERVALS, *board.caveats()])
        for table in grid.in_parts(_COLUMNS_IN_LATEX):
            numbers[grid.kind] += 1
            files[f"leaderboard-{grid.kind}-{numbers[grid.kind]}.tex"] = latex_table(table, note)
    return files


def as_json(board: Leaderboard) -> str:
    content = {
        "title": board.title,
        "notes": [board.setup(), *board.notes()],
        "rows": [row.record() for row in board.rows],
    }
    return json.dumps(content, indent=2, allow_nan=False)


def as_text(board: Leaderboard) -> str:
    """Return the tables for a terminal. The parties of several countries would not fit."""
    table = board.ranking()
    has_interval = [cell.text == "Reliable" for cell in table.header]
    blocks: list[Block] = [_narrow(table, has_interval), board.order_note(), *board.caveats()]
    for grid in board.grids:
        if sum(other.kind == grid.kind for other in board.grids) == 1:
            parts = (_narrow(t, [False] * len(t.align)) for t in grid.in_parts(_COLUMNS_IN_TEXT))
            blocks.append(Section(grid.title, [*parts, grid.note]))
    return plain_text([*blocks, Section("In short", [board.verdict()])])


def _narrow(table: Table, has_interval: list[bool]) -> Table:
    """Return the table with intervals only in these columns."""
    rows = [
        [cell if kept else Cell(cell.text) for cell, kept in zip(row, has_interval, strict=True)]
        for group in table.groups
        for row in group
    ]
    return replace(table, rows=[table.rows[0], *rows], references=())


def _notes(board: Leaderboard) -> list[str]:
    return [f"{board.setup()} {INTERVALS}", *board.notes()]
