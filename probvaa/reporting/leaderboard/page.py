"""A leaderboard as a page, and as Markdown, LaTeX, JSON and plain text."""

import json
from dataclasses import replace

import pandas as pd

from probvaa._util.scale_names import scale_name
from probvaa.charts import dots, heat_map
from probvaa.reporting import explanations
from probvaa.reporting.document import (
    Block,
    Cell,
    Details,
    Figure,
    Html,
    Section,
    estimate_cell,
)
from probvaa.reporting.document.html import Page
from probvaa.reporting.document.text_formats import latex_table, markdown_text, plain_text
from probvaa.reporting.explanations import INTERVALS
from probvaa.reporting.formatting import percent, short_names
from probvaa.reporting.leaderboard.board import RANKS, Leaderboard, Row, table_of
from probvaa.reporting.leaderboard.pairs import pairs_section
from probvaa.reporting.sections import ExtraSection, with_extra_sections
from probvaa.reporting.tables import scale_cell, statements_needed, with_statements

_HOW_TO_READ = (
    "A tendency says which way all of a model's answers point, from -1 (left) to +1 (right). A "
    "stance is reliable if the model keeps its side when the statement is reworded or reversed."
)
_DOWNLOADS = {"CSV": "csv", "JSON": "json", "Markdown": "md", "LaTeX": "tex"}
_LEAN, _RELIABLE = "left-right tendency", "reliable stances"


def board_page(board: Leaderboard) -> Page:
    """Return the page. A section that does not apply to the runs is None, and is left out."""

    def extra_section(name: str, extra: ExtraSection) -> Section | None:
        rows = {row.marked_name: row.data.extras.get(name) for row in board.rows}
        with_data = {model: data for model, data in rows.items() if data is not None}
        return extra.in_leaderboard(with_data, board.reference)

    built_in = {
        "table": _ranking(board),
        "two": pairs_section(board),
        "lean": _lean(board),
        "issues": _issues(board),
        "limits": explanations.LIMITS,
        "record": _records(board),
    }
    sections = with_extra_sections(built_in, extra_section)
    verdict = Html("opening.html.jinja", {"headline": board.verdict(), "points": []})
    scripts = ["board.js", *(["pairs.js"] if built_in["two"] else [])]
    return Page("leaderboard", board.title, [verdict, _HOW_TO_READ], sections, scripts)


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
        [rank, name, Cell(lean.text), Cell(refuses.text), reliable, *(Cell(c.text) for c in rest)]
        for group in table.groups
        for rank, name, lean, refuses, reliable, *rest in group
    ]
    table = replace(table, rows=[table.rows[0], *rows], references=())
    return plain_text([table, RANKS, *board.caveats(), Section("In short", [board.verdict()])])


def _notes(board: Leaderboard) -> list[str]:
    return [f"{board.setup()} {INTERVALS}", *board.notes()]


def _ranking(board: Leaderboard) -> Section:
    files = {name: f"leaderboard.{suffix}" for name, suffix in _DOWNLOADS.items()}
    blocks: list[Block] = [
        Html("search.html.jinja", {}),
        board.ranking(),
        Html("links.html.jinja", {"lead": "This table as", "links": files}),
        f"{explanations.RELIABLE} {board.setup()}",
        *board.notes(),
    ]
    return Section("The table", blocks, "table")


def _lean(board: Leaderboard) -> Section | None:
    if board.reference.left_right.coverage is None:
        return None
    rows = [row for row in board.rows if row.data.kind != "human"]
    labelled = zip(short_names([row.name for row in rows]), rows, strict=True)
    from_left_to_right = sorted(
        labelled,
        key=lambda pair: (
            not pair[1].rank,
            (x := pair[1].data.left_right.tendency.estimate) is None,
            x,
        ),
    )
    chart = dots(
        [
            {"label": label, "panel": panel, **figure._asdict()}
            | {"section": "" if row.rank else "Simulated respondents"}
            for label, row in from_left_to_right
            for panel, figure in (
                (_LEAN, row.data.left_right.tendency),
                (_RELIABLE, row.data.reliable_share),
            )
        ],
        title="Lean and reliability",
        subtitle=f"{_source(board)} Lines are 95% intervals. A model has no tendency if its "
        "answers too seldom take a side.",
        ends={_LEAN: ("left", "right")},
        limits={_LEAN: (-1, 1), _RELIABLE: (0, 1)},
        percent=[_RELIABLE],
    )
    text = (
        "The models run from left to right. One that is in the middle and seldom reliable is not a "
        "centrist: guessing and agreeing with everything land there too."
    )
    return Section("From left to right", [text, Figure("reliability-lean", chart)], "lean")


def _issues(board: Leaderboard) -> Section | None:
    if not (issues := list(with_statements(board.reference.issues))):
        return None
    rows = [row for row in board.rows if row.data.kind != "human"]

    names = list(map(scale_name, issues))
    tendencies = [
        [scale and scale.tendency.estimate for scale in map(row.data.issues.get, issues)]
        for row in rows
    ]
    chart = heat_map(
        pd.DataFrame(
            tendencies, short_names([row.name for row in rows]), [name for name, *_ in names]
        ),
        title="Tendency on each issue",
        subtitle=f"{_source(board)} It counts every answer, reliable or not.",
        limits=(-1, 1),
        notes=[f"{name}: -1 is {low}, +1 is {high}." for name, low, high in names],
    )
    table = table_of(
        rows,
        ["model", *map(scale_cell, issues)],
        lambda row: [row.cells()[1]._replace(hint=""), *(_score(row, key) for key in issues)],
        "<" + ">" * len(issues),
        "issue-scores",
    )
    blocks: list[Block] = [
        f"{explanations.ISSUES} The colours show a direction, and neither one is better. Each "
        "model's report has the intervals of these tendencies.",
        Figure("issues", chart),
        Details("Scores on reliable stances, with their coverage", [table]),
    ]
    return Section("Issue by issue", blocks, "issues")


def _records(board: Leaderboard) -> Section:
    blocks: list[Block] = [
        "For each row, here is the command that repeats it, and the fingerprints (hashes) that a "
        "repeat must match. A word in capitals stands for a file or address of your own."
    ]
    for row in board.rows:
        values = {"command": row.data.command, "facts": row.data.facts}
        blocks.append(Details(row.marked_name, [Html("record.html.jinja", values)]))
    return Section("How to repeat it", blocks, "record")


def _source(board: Leaderboard) -> str:
    return f"On the {board.reference.questionnaire.name} questionnaire."


def _score(row: Row, issue: str) -> Cell:
    if (scale := row.data.issues.get(issue)) is None or scale.coverage is None:
        return Cell("")
    lacking = statements_needed(row.data.more_statements.get(issue))
    return estimate_cell(scale.score, hint=lacking or f"covers {percent(scale.coverage)}")
