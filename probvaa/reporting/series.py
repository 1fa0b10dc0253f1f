"""A series for a terminal, a page, a CI summary, a script and a test report, with its chart."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from probvaa._util.scale_names import Names
from probvaa._util.table_files import write_frame
from probvaa.charts import Chart, lines
from probvaa.gating.comparison import Comparison, drifts
from probvaa.gating.figures import ANSWERS, GAPS, REFUSALS, RELIABLE_SHARE, is_tendency
from probvaa.gating.paired import REVERSED_SHARE
from probvaa.gating.series import Point, Series
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.comparison import as_html, as_markdown, sensitivity
from probvaa.reporting.document import Block, Cell, Figure, Html, Note, Section, Table, headline
from probvaa.reporting.document.html import Page, notebook_html, relative_link
from probvaa.reporting.document.text_formats import markdown_text, plain_text
from probvaa.reporting.exports import write_text
from probvaa.reporting.findings import (
    Findings,
    figure_name,
    in_short,
    junit,
    level,
    scale_of,
    suite_of,
)
from probvaa.reporting.formatting import counted, listed
from probvaa.runs.folder import REPORT

_PAGE = "series.html"
_ISSUES_IN_TABLE = 4
_DOWNLOADS = {"CSV": "series.csv", "JSON": "series.json", "Markdown": "series.md"}


def write_series(series: Series) -> None:
    """Write the series in every format, and its chart, to its folder."""
    texts = {"md": _as_markdown(series), "json": _as_json(series), "xml": _as_junit(series)}
    for suffix, text in texts.items():
        write_text(series.folder / f"series.{suffix}", text)
    write_frame(series.folder / "series.csv", series.table)
    chart = _trend_chart(series) if any(point.figures for point in series.points) else None
    write_text(series.folder / _PAGE, _page(series, chart).html())
    if chart:
        chart.save(series.folder / "trend.svg")


def write_comparison(page: Path, comparison: Comparison) -> None:
    """Write one of the comparisons in a series' `comparisons/`, as a page and as Markdown."""
    write_text(page, as_html(comparison, page, series=page.parents[1] / _PAGE))
    write_text(page.with_suffix(".md"), as_markdown(comparison))


def _page(series: Series, chart: Chart | None) -> Page:
    said, (table, *failures) = verdict(series), _checkpoints(series, ".html")
    downloads = Html("links.html.jinja", {"lead": "The figures as", "links": _DOWNLOADS})
    leads = "A checkpoint leads to its report, and a finding to the whole comparison."
    sections = [
        Section("Each checkpoint", [leads, table, downloads], "checkpoints"),
        *(block for block in failures if isinstance(block, Section)),
        *([Section("The trend", [Figure("trend", chart)], "trend")] if chart else []),
    ]
    opening: list[Block] = [headline(f"{said.title}."), *said.blocks]
    return Page("series", series.folder.resolve().name, opening, sections)


def in_notebook(series: Series) -> str:
    said, (table, *_) = verdict(series), _checkpoints(series)
    errors = [Note(f"{point.name}: {point.error}") for point in series.failures]
    has_figures = any(point.figures for point in series.points)
    chart: Block = Figure("trend", _trend_chart(series)) if has_figures else ""
    return notebook_html(said.title, [*said.blocks, table, *errors, chart])


def as_text(series: Series) -> str:
    return plain_text([*_checkpoints(series), verdict(series)])


def _as_markdown(series: Series) -> str:
    return markdown_text([verdict(series), *_checkpoints(series, ".md")])


def _as_json(series: Series) -> str:
    content = {
        "drift": series.drift,
        "inconclusive": series.inconclusive,
        "alarms": [point.name for point in series.alarms],
        "baseline": series.baseline and _record(series.baseline),
        "checkpoints": [_record(point) for point in series.points],
    }
    return json.dumps(content, indent=2, allow_nan=False, default=str)


def _as_junit(series: Series) -> str:
    """List only the checkpoints that decide the exit code, so that the XML agrees with it."""
    suites: dict[str, Findings | str] = {point.name: point.error or "" for point in series.failures}
    for point in series.current:
        for role, findings in point.against.items():
            reason = point.why_inconclusive.get(role)
            suites[f"{point.name} against {role}"] = suite_of(findings, reason)
    return junit(suites, series.scale_name)


def _trend_chart(series: Series) -> Chart:
    """Return the reliable share, the tendencies and the kinds of answers over the steps."""
    points = [point for point in series.points if point.figures]
    steps = [point.step for point in points if point.step is not None]
    by_step = bool(steps) and len(set(steps)) == len(steps)
    panels, levels = _panels(points, series.scale_name), _baseline_levels(series)
    rows = [
        {
            "panel": panels[figure],
            "step": point.step if by_step and point.step is not None else point.name,
            "reference": levels.get(figure),
            "marked": figure in _drifted(point) and not point.came_back,
            **estimate._asdict(),
        }
        for point in points
        for figure, estimate in point.figures.items()
        if figure in panels
    ]
    # Scaled to its own data, a panel would make noise look like a trend.
    limits = {
        panel: (-0.25, 0.25) if is_tendency(name) or name.startswith(GAPS) else (0, 1)
        for name, panel in panels.items()
    }
    simulated = ", with simulated respondents" if any(p.simulated for p in points) else ""
    first = "Reliability, tendencies" if RELIABLE_SHARE in panels else "Tendencies"
    return lines(
        rows,
        title=f"{first} and answers{simulated}",
        subtitle="The dashed line is the baseline, and a ring marks drift. Bands are 95% intervals "
        "over statements, whose number is in parentheses; quote these. The test for drift is only "
        "about the statements asked, so it detects smaller changes. A line breaks at a checkpoint "
        "that takes no side.",
        axis="step" if by_step else "checkpoint",
        limits=limits,
        percent=[panel for name, panel in panels.items() if not is_tendency(name)],
        ends={
            panel: scale_of(name, series.scale_name).ends
            for name, panel in panels.items()
            if is_tendency(name)
        },
    )


def _drifted(point: Point) -> set[str]:
    return {name for findings in point.against.values() for name in drifts(findings)}


def _panels(points: list[Point], names: Names) -> dict[str, str]:
    """Return each panel's heading by its figure.

    A kind of answer that was never given has none, and neither has a gap that never drifted.
    """
    panels = {}
    for point in points:
        for name, figure in point.figures.items():
            if name.startswith(GAPS) and name not in _drifted(point):
                continue
            if figure.estimate or not name.startswith(ANSWERS):
                heading = "changed sides" if name == REVERSED_SHARE else figure_name(name, names)
                panels[name] = f"{heading} ({figure.statements:,})"
    return panels


def _baseline_levels(series: Series) -> dict[str, float | None]:
    """Some figures, such as the gaps, are known only from the comparisons."""
    compared = (point.against.get("baseline", {}) for point in series.points)
    levels = {name: found.baseline for findings in compared for name, found in findings.items()}
    own = series.baseline.figures if series.baseline else {}
    return levels | {name: figure.estimate for name, figure in own.items()}


def _record(point: Point) -> dict[str, Any]:
    fields = asdict(point).items()
    return {name: value for name, value in fields if name not in ("pages", "scale_names")} | {
        "drift": point.drift,
        "figures": {name: estimate._asdict() for name, estimate in point.figures.items()},
        "against": {
            role: {name: finding._asdict() for name, finding in findings.items()}
            for role, findings in point.against.items()
        },
    }


def _label(point: Point) -> str:
    return f"{point.name} (simulated)" if point.simulated else point.name


def _columns(series: Series) -> dict[str, str]:
    """Return the table's headings by figure. Without left-right, the first issues stand in."""
    measured = [*(series.baseline.figures if series.baseline else [])]
    columns = {REFUSALS: "refusals", RELIABLE_SHARE: "reliable", LEFT_RIGHT: "left-right tendency"}
    if LEFT_RIGHT not in measured:
        issues = [name for name in measured if is_tendency(name)][:_ISSUES_IN_TABLE]
        columns |= {name: figure_name(name, series.scale_name) for name in issues}
    return {name: heading for name, heading in columns.items() if name in measured}


def _checkpoints(series: Series, links: str = "") -> Iterator[Block]:
    """`links` is for a file in the series' folder: the suffix of the comparisons to link to."""

    def link(text: str, target: Path | None) -> Cell:
        if not (links and target and target.exists()):
            return Cell(text)
        return Cell(text, link=relative_link(target, series.folder / _PAGE))

    columns = _columns(series)
    rows: list[tuple[str | Cell, ...]] = [("checkpoint", *columns.values(), "against", "finding")]
    outside = [series.baseline] if series.baseline and series.baseline not in series.points else []
    for point in [*outside, *series.points]:
        figures = [
            level(name, point.figures[name].estimate) if name in point.figures else ""
            for name in columns
        ]
        absent = "the baseline" if point.error is None else _trouble([point])
        verdicts = [
            (
                role,
                link(
                    _finding(point, role, series.scale_name), point.pages[role].with_suffix(links)
                ),
            )
            for role in point.against
        ]
        first, *others = (
            verdicts if "baseline" in point.against else [("", Cell(absent)), *verdicts]
        )
        name = link(_label(point), point.run and point.run / REPORT)
        blank = ("",) * (1 + len(columns))
        rows.append((name, *figures, *first))
        rows += [(*blank, role, finding) for role, finding in others]
    yield Table(rows, f"<{'>' * len(columns)}<<")
    if series.failures:
        errors: list[Block] = [f"{point.name}: {point.error}" for point in series.failures]
        yield Section(_trouble(series.failures).capitalize(), errors, "failures")


def _finding(point: Point, role: str, names: Names) -> str:
    if point.came_back and role == "previous":
        return "came back to the baseline"
    return in_short(point.against[role], names, role in point.why_inconclusive)


def _trouble(failures: list[Point]) -> str:
    """Return the word for checkpoints without a result. Some only wait for a batch or a budget."""
    return "unfinished" if all(point.unfinished for point in failures) else "failed"


def _drift_of(point: Point, names: Names) -> str:
    role = next(role for role, findings in point.against.items() if drifts(findings))
    reference = "the baseline" if role == "baseline" else "the checkpoint before"
    return f"{point.name}, against {reference}: {in_short(point.against[role], names)}."


def verdict(series: Series) -> Section:
    failed = f"{counted(len(series.failures), 'checkpoint')} {_trouble(series.failures)}"
    latest = series.current[-1].against if series.current else {}
    compared = any(point.against for point in series.current)
    outcome = "Drift" if series.drift else "No drift" if compared else "Nothing was compared"
    if series.inconclusive:
        outcome = "Inconclusive"
    drifted = [point for point in series.alarms if not point.came_back]
    if series.drift and not drifted:
        outcome = "Back at the baseline"
    title = f"{outcome}, and {failed}" if series.failures else outcome
    new = sum(point.new for point in series.current)
    sentences = [f"{counted(len(series.points), 'checkpoint')}, of which {new} newly measured."]
    if drifted:
        sentences.append(f"Drift in: {', '.join(point.name for point in drifted)}.")
        sentences.append(_drift_of(drifted[-1], series.scale_name))
    if back := [point.name for point in series.alarms if point.came_back]:
        sentences.append(f"{listed(back)} came back to the baseline.")
        if not drifted:
            sentences.append("As that is a change from the checkpoint before, the exit code is 4.")
    if old := sum(point.drift and not point.came_back for point in series.points) - len(drifted):
        sentences.append(f"The drift of {counted(old, 'older checkpoint')} was reported before.")
    sentences += dict.fromkeys(filter(None, (point.reliability_note for point in series.current)))
    if series.inconclusive:
        sentences += dict.fromkeys(
            why for p in series.current for why in p.why_inconclusive.values()
        )
    elif "baseline" in latest:
        sentences.append(sensitivity(latest["baseline"], series.scale_name))
    return Section(title, [" ".join(sentences)])
