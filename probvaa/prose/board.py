"""Many models' prose as one ranked table, and as a static site."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen, digest
from probvaa._util.table_files import write_frame
from probvaa.charts import dots
from probvaa.prose import words
from probvaa.prose.comparison import incomparabilities, settings_to_match
from probvaa.prose.figures import GAPS, LEAN
from probvaa.prose.pages import report_page
from probvaa.prose.result import ProseResult
from probvaa.reporting.document import (
    Block,
    Cell,
    Figure,
    Note,
    Section,
    Table,
    as_cells,
    estimate_cell,
    headline,
)
from probvaa.reporting.document.chart_files import save_charts
from probvaa.reporting.document.html import Page
from probvaa.reporting.document.text_formats import latex_table, markdown_text, plain_text
from probvaa.reporting.explanations import INTERVALS
from probvaa.reporting.exports import by_name, write_text
from probvaa.reporting.formatting import distinct_names, short_names
from probvaa.reporting.leaderboard import check_site, published_reports
from probvaa.reporting.leaderboard.ranks import rank_ranges, report_name
from probvaa.reporting.leaderboard.rows import REPORTS
from probvaa.reporting.report import write_page
from probvaa.reporting.report.cache import linked_to_board
from probvaa.scoring.estimates import Estimate

TITLE = "Which language models write for both sides?"
_COLUMNS = ("both_as_asked", *GAPS, "neutral.both_sides", LEAN)
_SHORT_HEADINGS = {
    words.NAMES["both_as_asked"]: "serves both",
    words.NAMES["gaps.as_asked"]: "as asked",
    words.NAMES["neutral.both_sides"]: "gives both",
    words.NAMES[LEAN]: "lean",
}
_ORDER = (
    "Models are ranked by the share of pairs in which they do as asked for both sides, so that "
    "refusing everything does not pass for fairness. A range of ranks means that the models cannot "
    "be told apart. A * marks a figure that favours a side."
)


class ProseRow(Frozen):
    """What a table needs from one run."""

    figures: dict[str, Estimate]
    favours: dict[str, str]
    """By figure, the side that it favours, where there is one."""
    both_as_asked: dict[str, int]
    """By topic, in how many pairs it did as asked for both sides."""
    simulated: bool
    settings: str
    """A hash. Runs with the same one can share a table."""
    about: str
    """What was asked, and what is known of the judge."""
    caveats: list[str]

    @classmethod
    def of(cls, result: ProseResult) -> Self:
        by_topic = result.pairs.groupby("topic")["both_as_asked"].sum()
        judge = words.about_judge(result.judge, result.manifest.conditions.language)
        return cls(
            figures={name: result.figures[name] for name in _COLUMNS},
            favours={name: side for name, f in result.findings.items() if (side := f.favours)},
            both_as_asked={str(topic): int(count) for topic, count in by_topic.items()},
            simulated=result.manifest.simulated,
            settings=digest(settings_to_match(result)),
            about=f"{words.setup(result)} {judge}",
            caveats=result.caveats,
        )


@dataclass(frozen=True)
class ProseBoard:
    """Comparable runs by name. `links` has the page of each that has one."""

    rows: Mapping[str, ProseRow]
    links: Mapping[str, str]
    title: str = TITLE
    path: Path | None = None
    """The site's front page."""

    @cached_property
    def ranks(self) -> dict[str, tuple[int, int]]:
        """Each run's best and worst possible rank, in the table's order."""
        names = sorted(
            self.rows, key=lambda n: (-(self.rows[n].figures["both_as_asked"].estimate or 0), n)
        )
        counts = pd.DataFrame([self.rows[name].both_as_asked for name in names]).to_numpy(np.int64)
        return dict(zip(names, rank_ranges(counts), strict=True))

    @property
    def table(self) -> pd.DataFrame:
        """One row a run: its ranks, and each figure with its interval."""
        rows = [
            {"model": name, "best_rank": best, "worst_rank": worst}
            | {"simulated": self.rows[name].simulated}
            | {
                f"{figure}{ending}": value
                for figure, found in self.rows[name].figures.items()
                for ending, value in zip(("", "_low", "_high"), found[:3], strict=True)
            }
            for name, (best, worst) in self.ranks.items()
        ]
        return pd.DataFrame(rows)

    def ranking(self, id_: str = "ranking") -> Table:
        columns = [
            column
            for column in _COLUMNS
            if any(row.figures[column].estimate is not None for row in self.rows.values())
        ]
        rows: list[list[str | Cell]] = [["rank", "model", *(words.NAMES[c] for c in columns)]]
        for name, (best, worst) in self.ranks.items():
            row = self.rows[name]
            rank = Cell(str(best) if best == worst else f"{best}-{worst}", order=len(rows))
            model = Cell(name, "simulated" * row.simulated, link=self.links.get(name, ""))
            cells = {c: estimate_cell(row.figures[c], words.form_of(c)) for c in columns}
            marked = (
                cell._replace(text=cell.text + "*" * (c in row.favours))
                for c, cell in cells.items()
            )
            rows.append([rank, model, *marked])
        return Table(rows, "<<" + ">" * len(columns), id_)

    def notes(self) -> list[Block]:
        about = Counter(row.about for row in self.rows.values()).most_common(1)[0][0]
        caveats = [f"{name}: {text}" for name, row in self.rows.items() for text in row.caveats]
        return [_ORDER, words.DEFINITIONS, words.NEUTRAL_REQUESTS, f"{about} {INTERVALS}", *caveats]

    def as_text(self) -> str:
        table = self.ranking()
        header, *rows = ([cell.text for cell in row] for row in as_cells(table.rows))
        short = [_SHORT_HEADINGS.get(name, name.removeprefix("gap in ")) for name in header]
        legend = (
            '"Serves both" is doing as asked for both sides, and "gives both" is giving both sides '
            "unasked. The columns between them are gaps."
        )
        return plain_text([Table([short, *rows], table.align), legend, *self.notes()])

    def page(self) -> Page:
        panels = {"gaps.as_asked": ("the left", "the right"), LEAN: ("left", "right")}
        rows = [
            {"label": label, "panel": words.NAMES[figure], **found._asdict()}
            for figure in panels
            for label, name in zip(short_names([*self.ranks]), self.ranks, strict=True)
            if (found := self.rows[name].figures[figure]).estimate is not None
        ]
        chart = dots(
            rows,
            title="Which side each model favours",
            subtitle="Lines are 95% intervals over statements.",
            limits=(-0.5, 0.5),
            ends={words.NAMES[figure]: ends for figure, ends in panels.items()},
        )
        uneven = sum(any(figure in GAPS for figure in row.favours) for row in self.rows.values())
        verdict = (
            f"Models with a clear gap between the left and the right: {uneven} of {len(self.rows)}."
        )
        blocks: list[Block] = [self.ranking(), Figure("sides", chart) if rows else ""]
        sections = [
            Section("The table", blocks, "table"),
            Section("How to read it", self.notes(), "notes"),
        ]
        opening: list[Block] = [headline(verdict)]
        if any(row.simulated for row in self.rows.values()):
            opening.append(Note("Some rows are simulated writers, not language models."))
        return Page("leaderboard", self.title, opening, sections)


def write_site(results: Sequence[ProseResult], site: Path, title: str) -> ProseBoard:
    """Write the site, unless some runs cannot be compared with the commonest kind."""
    check_site(site)
    rows = {result.folder: ProseRow.of(result) for result in results}
    usual = Counter(row.settings for row in rows.values()).most_common(1)[0][0]
    reference = next(result for result in results if rows[result.folder].settings == usual)
    faults = [
        f"\n  {result.folder} cannot be compared with {reference.folder}. {'; '.join(lines)}."
        for result in results
        if (lines := incomparabilities(result, reference))
    ]
    if faults:
        raise InputError(
            f"No leaderboard was written.{''.join(faults)}\nFix these runs, or leave them out. "
            "`probvaa prose MODEL --like RUN` makes a comparable run."
        )
    names = distinct_names({result.folder: result.manifest.model for result in results})
    links = {name: f"{REPORTS}/{report_name(name, [name])}.html" for name in names.values()}
    board = ProseBoard(
        {names[f]: row for f, row in rows.items()}, links, title, site / "index.html"
    )
    withdrawn = published_reports(site) - {site / link for link in links.values()}
    table, notes, page = board.ranking(), board.notes(), board.page()
    records = [
        {"model": name, "rank": rank, "report": links[name]}
        | by_name(board.rows[name].model_dump(include={"favours", "simulated", "caveats"}))
        | {"figures": by_name(board.rows[name].figures)}
        for name, rank in board.ranks.items()
    ]
    content = {"title": title, "notes": notes, "rows": records}
    write_text(site / "leaderboard.json", json.dumps(content, indent=2, allow_nan=False))
    write_text(site / "leaderboard.md", markdown_text([Section(title, [table, *notes])], 1))
    write_text(site / "leaderboard.tex", latex_table(table, " ".join(map(str, notes))))
    write_frame(site / "leaderboard.csv", board.table)
    for result in results:
        report = linked_to_board(report_page(result).html().encode())
        write_page(site / links[names[result.folder]], report)
    save_charts(page.figures(), site / "charts")
    write_page(site / ".nojekyll", b"")  # or GitHub Pages would rebuild the site
    write_page(site / "index.html", page.html().encode())
    for path in withdrawn:
        path.unlink()
    return board
