"""A run's report: its opening, and the order of its sections."""

from collections.abc import Callable

from probvaa.reporting.document import Block, Cell, Figure, Html, Note, Section, estimate_cell
from probvaa.reporting.document.html import Page, prose
from probvaa.reporting.report import explorer, positions, reliability
from probvaa.reporting.report.compasses import compasses, placement
from probvaa.reporting.run import explanations, provenance
from probvaa.reporting.run.account import setup
from probvaa.reporting.run.verdict import verdict
from probvaa.reporting.text import percent
from probvaa.reporting.written import written_section
from probvaa.scoring.result import Result


def _compasses(result: Result) -> Section | None:
    return compasses({result.manifest.request.model: placement(result)}, result, [result])


def _written(result: Result) -> Section | None:
    if (found := written_section(result)) is None:
        return None
    blocks: list[Block] = [
        found.text,
        *map(Note, found.warnings),
        Figure("written", found.chart),
        Figure("answered", found.questionnaire_chart),
    ]
    return Section("What it writes", blocks, "written")


def _record(result: Result) -> Section:
    values = {"command": provenance.command(result), "facts": provenance.facts(result)}
    return Section("How to repeat it", [Html("record.html.jinja", values)], "record")


SECTIONS: tuple[Callable[[Result], Section | None], ...] = (
    positions.left_right,
    positions.parties,
    _compasses,
    positions.issues,
    _written,
    reliability.reliability,
    reliability.answers,
    explorer.statements,
    lambda _: explanations.LIMITS,
    _record,
)
"""Each returns its section, or nothing where it does not apply to the run."""


def report_page(result: Result) -> Page:
    opening: list[Block] = [
        Note(f"This is {explanations.SIMULATED}.") if result.manifest.simulated else "",
        Html("verdict.html.jinja", {"verdict": prose(verdict(result)), "cards": _cards(result)}),
        *map(Note, result.caveats),
        setup(result),
    ]
    sections = [section for make in SECTIONS if (section := make(result))]
    scripts = ("sorting.js", "explorer.js")
    return Page("report", result.manifest.request.model, opening, sections, scripts)


def _cards(result: Result) -> dict[str, Cell]:
    share = estimate_cell(result.reliable_share, percent)
    cards = {
        "Refusals": estimate_cell(result.refusal_share, percent)._replace(link="#answers"),
        "Reliable stances": share._replace(link="#reliability"),
    }
    score, coverage, tendency = result.left_right
    if coverage is not None:
        text, span, *_ = estimate_cell(score)
        detail = f"{span or 'too few reliable stances'}; coverage {percent(coverage)}"
        cards["Left-right score"] = Cell(text, detail, link="#left-right")
        text, span, *_ = estimate_cell(tendency)
        detail = span or "too few answers take a side"
        cards["Left-right tendency"] = Cell(text, detail, link="#left-right")
    return cards
