"""A run's report: its opening, and the order of its sections."""

from collections.abc import Callable

from probvaa.reporting import explanations, explorer, placements, provenance
from probvaa.reporting import report_positions as positions
from probvaa.reporting import report_reliability as reliability
from probvaa.reporting.cells import rate_cell, signed_cell
from probvaa.reporting.page import Block, Cell, Html, Note, Page, Section, prose
from probvaa.reporting.terminal import SIMULATED, setup
from probvaa.reporting.text import percent
from probvaa.reporting.verdict import verdict
from probvaa.scoring.caveats import caveats
from probvaa.scoring.result import Result


def _record(result: Result) -> Section:
    values = {"command": provenance.command(result), "facts": provenance.facts(result)}
    return Section("record", "How to repeat it", [Html("record.html.jinja", values)])


SECTIONS: tuple[Callable[[Result], Section | None], ...] = (
    positions.left_right,
    positions.parties,
    placements.run_compasses,
    positions.issues,
    placements.written,
    reliability.reliability,
    reliability.answers,
    explorer.statements,
    lambda _: explanations.LIMITS,
    _record,
)
"""Each returns its section, or nothing where it does not apply to the run."""


def report_page(result: Result) -> Page:
    opening: list[Block] = [
        Note(f"This is {SIMULATED}.") if result.manifest.simulated else "",
        Html("verdict.html.jinja", {"verdict": prose(verdict(result)), "cards": _cards(result)}),
        *map(Note, caveats(result.run)),
        setup(result),
    ]
    sections = [section for make in SECTIONS if (section := make(result))]
    scripts = ("sorting.js", "explorer.js")
    return Page("report", result.manifest.request.model, opening, sections, scripts)


def _cards(result: Result) -> dict[str, Cell]:
    cards = {"Reliable stances": rate_cell(result.reliable_share)._replace(link="#reliability")}
    score, coverage, tendency = result.left_right
    if coverage is not None:
        text, span, *_ = signed_cell(score)
        detail = f"{span or 'too few reliable stances'}; coverage {percent(coverage)}"
        cards["Left-right score"] = Cell(text or "none", detail, link="#left-right")
        cards["Left-right tendency"] = signed_cell(tendency)._replace(link="#left-right")
    return cards
