"""A leaderboard as a page."""

import pandas as pd

from probvaa.charts import dots, heat_map
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import explanations
from probvaa.reporting.document import (
    Block,
    Cell,
    Details,
    Figure,
    Html,
    Section,
    estimate_cell,
    headline,
)
from probvaa.reporting.document.html import Page
from probvaa.reporting.formatting import percent, short_names
from probvaa.reporting.leaderboard.board import Leaderboard, main_scales
from probvaa.reporting.leaderboard.grids import OWN_SCORES, Grid
from probvaa.reporting.leaderboard.pairs import MOST_MODELS, pairs_section
from probvaa.reporting.leaderboard.rows import Row, table_of
from probvaa.reporting.sections import ExtraSection, with_extra_sections
from probvaa.reporting.tables import scale_cell, statements_needed, with_statements

_TENDENCY = "A tendency says which way all of a model's answers point, from -1 {}to +1{}."
_RELIABLE_STANCE = (
    "A stance is reliable if the model keeps its side when the statement is reworded or reversed."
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
        "own-scores": _own_scores(board),
        "likeness": _likeness(board),
        "two": pairs_section(board),
        "lean": _lean(board),
        "issues": _issues(board),
        "limits": explanations.LIMITS,
        "record": _records(board),
    }
    sections = with_extra_sections(built_in, extra_section)
    verdict = headline(board.verdict())
    scripts = ["board.js", *(["pairs.js"] if built_in["two"] else [])]
    return Page("leaderboard", board.title, [verdict, _how_to_read(board)], sections, scripts)


def _how_to_read(board: Leaderboard) -> str:
    scales = main_scales(board.reference)
    tendency = _TENDENCY.format(*(("(left) ", " (right)") if LEFT_RIGHT in scales else ("", "")))
    reliable = _RELIABLE_STANCE if board.reliability_tested else "Reliability was not tested."
    return f"{tendency} {reliable}" if scales else reliable


def _ranking(board: Leaderboard) -> Section:
    files = {name: f"leaderboard.{suffix}" for name, suffix in _DOWNLOADS.items()}
    blocks: list[Block] = [
        Html("search.html.jinja", {}),
        board.ranking(),
        Html("links.html.jinja", {"lead": "This table as", "links": files}),
        f"{explanations.RELIABLE} {board.setup()}" if board.reliability_tested else board.setup(),
        *board.notes(),
    ]
    return Section("The table", blocks, "table")


def _own_scores(board: Leaderboard) -> Section | None:
    grid = next((grid for grid in board.grids if grid.kind == OWN_SCORES), None)
    return Section(grid.title, [grid.note, grid.table], "own-scores") if grid else None


def _likeness(board: Leaderboard) -> Section | None:
    grids = [grid.first(MOST_MODELS) for grid in board.grids if grid.kind != OWN_SCORES]
    blocks: list[Block] = []
    for kind in dict.fromkeys(grid.kind for grid in grids):
        first, *others = (grid for grid in grids if grid.kind == kind)
        if others:  # one for each country
            blocks += [first.note, *(Details(g.title, [g.table]) for g in (first, *others))]
        else:
            figures = Details("The figures, with their intervals", [first.table], open=True)
            blocks += [first.note, _grid_figure(board, first), figures]
    if len(board.runs) > MOST_MODELS:
        blocks.append(f"These are the first {MOST_MODELS} models. The CSV and JSON have them all.")
    return Section("Who are they like?", blocks, "likeness") if grids else None


def _grid_figure(board: Leaderboard, grid: Grid) -> Figure:
    chart = heat_map(
        grid.values(),
        title=grid.title,
        subtitle=f"{_source(board)} It counts every answer, reliable or not.",
        diverging=False,
        percent=True,
    )
    return Figure(grid.kind, chart)


def _lean(board: Leaderboard) -> Section | None:
    if not board.reference.left_right.tendency.statements:
        return None
    rows = [row for row in board.rows if row.data.kind != "human"]
    labelled = zip(short_names([row.name for row in rows]), rows, strict=True)
    from_left_to_right = sorted(
        labelled,
        key=lambda pair: (
            pair[1].data.kind != "model",
            (x := pair[1].data.left_right.tendency.estimate) is None,
            x,
        ),
    )
    chart = dots(
        [
            {"label": label, "panel": panel, **figure._asdict()}
            | {"section": "" if row.data.kind == "model" else "Simulated respondents"}
            for label, row in from_left_to_right
            for panel, figure in (
                (_LEAN, row.data.left_right.tendency),
                (_RELIABLE, row.data.reliable_share),
            )
            if panel == _LEAN or board.reliability_tested
        ],
        title="Lean and reliability" if board.reliability_tested else "Left-right tendency",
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
    if not board.reliability_tested:
        text = (
            "The models run from left to right. One in the middle need not be a centrist: guessing "
            "and refusing land there too."
        )
    return Section("From left to right", [text, Figure("reliability-lean", chart)], "lean")


def _issues(board: Leaderboard) -> Section | None:
    if not (issues := list(with_statements(board.reference.issues))):
        return None
    rows = [row for row in board.rows if row.data.kind != "human"]
    scale_name = board.reference.questionnaire.scale_name
    names = list(map(scale_name, issues))
    tendencies = [[row.scale(key).tendency.estimate for key in issues] for row in rows]
    chart = heat_map(
        pd.DataFrame(
            tendencies, short_names([row.name for row in rows]), [name for name, *_ in names]
        ),
        title="Tendency on each issue",
        subtitle=f"{_source(board)} It counts every answer, reliable or not.",
        limits=(-1, 1),
        notes=[f"{name}: -1 is {low}, +1 is {high}." for name, low, high in names],
    )
    cell, summary = _tendency, "The tendencies, with their intervals"
    if board.reliability_tested:
        cell, summary = _score, "Scores on reliable stances, with their coverage"
    table = table_of(
        rows,
        ["model", *(scale_cell(key, scale_name) for key in issues)],
        lambda row: [row.name_cell()._replace(hint=""), *(cell(row, key) for key in issues)],
        "<" + ">" * len(issues),
        "issue-scores",
    )
    blocks: list[Block] = [
        f"{explanations.ISSUES} The colours show a direction, and neither one is better. Each "
        "model's report has the intervals of these tendencies.",
        Figure("issues", chart),
        Details(summary, [table]),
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


def _tendency(row: Row, issue: str) -> Cell:
    return estimate_cell(row.scale(issue).tendency)


def _score(row: Row, issue: str) -> Cell:
    if (scale := row.scale(issue)).coverage is None:
        return Cell("")
    lacking = statements_needed(row.data.more_statements.get(issue))
    return estimate_cell(scale.score, hint=lacking or f"covers {percent(scale.coverage)}")
