"""A series for a terminal, a CI summary, a script and a test report, and its trend chart."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from probvaa._util.table_files import write_frame
from probvaa.charts import Chart, lines
from probvaa.gating.comparison import drifts
from probvaa.gating.figures import ANSWERS, REFUSALS, RELIABLE_SHARE, is_tendency
from probvaa.gating.series import Point, Series
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.comparison import sensitivity
from probvaa.reporting.document import Block, Section, Table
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
from probvaa.reporting.formatting import counted


def write_series(series: Series) -> None:
    """Write the series in every format, and its chart, to its folder."""
    texts = {"md": _as_markdown(series), "json": _as_json(series), "xml": _as_junit(series)}
    for suffix, text in texts.items():
        write_text(series.folder / f"series.{suffix}", text)
    write_frame(series.folder / "series.csv", series.table)
    if any(point.figures for point in series.points):
        _trend_chart(series).save(series.folder / "trend.svg")


def as_text(series: Series) -> str:
    return plain_text([*_checkpoints(series), _verdict(series)])


def _as_markdown(series: Series) -> str:
    return markdown_text([_verdict(series), *_checkpoints(series)])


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
    return junit(suites)


def _trend_chart(series: Series) -> Chart:
    """Return the reliable share, the tendencies and the kinds of answers over the steps."""
    points = [point for point in series.points if point.figures]
    steps = [point.step for point in points if point.step is not None]
    by_step = bool(steps) and len(set(steps)) == len(steps)
    reference = series.baseline.figures if series.baseline else {}
    # A kind of answer that was never given gets no panel.
    given = {name for point in points for name, figure in point.figures.items() if figure.estimate}
    panels = {
        name: f"{figure_name(name)} ({figure.statements:,})"
        for name, figure in reference.items()
        if name in given or not name.startswith(ANSWERS)
    }
    rows = [
        {
            "panel": panels[figure],
            "step": point.step if by_step and point.step is not None else point.name,
            "reference": reference[figure].estimate,
            "marked": any(figure in drifts(findings) for findings in point.against.values()),
            **estimate._asdict(),
        }
        for point in points
        for figure, estimate in point.figures.items()
        if figure in panels
    ]
    # Scaled to its own data, a panel would make noise look like a trend.
    limits = {
        panel: (-0.25, 0.25) if is_tendency(name) else (0, 1) for name, panel in panels.items()
    }
    simulated = ", with simulated respondents" if any(p.simulated for p in points) else ""
    return lines(
        rows,
        title=f"Reliability, tendencies and answers{simulated}",
        subtitle="The dashed line is the baseline, and a ring marks drift. Bands are 95% intervals "
        "over statements, whose number is in parentheses; quote these. The test for drift is only "
        "about the statements asked, so it detects smaller changes. A line breaks at a checkpoint "
        "that takes no side.",
        axis="step" if by_step else "checkpoint",
        limits=limits,
        percent=[panel for name, panel in panels.items() if not is_tendency(name)],
        ends={panel: scale_of(name).ends for name, panel in panels.items() if is_tendency(name)},
    )


def _record(point: Point) -> dict[str, Any]:
    return asdict(point) | {
        "drift": point.drift,
        "figures": {name: estimate._asdict() for name, estimate in point.figures.items()},
        "against": {
            role: {name: finding._asdict() for name, finding in findings.items()}
            for role, findings in point.against.items()
        },
    }


def _label(point: Point) -> str:
    return f"{point.name} (simulated)" if point.simulated else point.name


def _checkpoints(series: Series) -> Iterator[Block]:
    rows: list[tuple[str, ...]] = [
        ("checkpoint", "refusals", "reliable", "left-right tendency", "against", "finding")
    ]
    outside = [series.baseline] if series.baseline and series.baseline not in series.points else []
    for point in [*outside, *series.points]:
        figures = [
            level(name, point.figures[name].estimate) if name in point.figures else ""
            for name in (REFUSALS, RELIABLE_SHARE, LEFT_RIGHT)
        ]
        absent = "the baseline" if point.error is None else _trouble([point])
        verdicts = [
            (role, in_short(findings, role in point.why_inconclusive))
            for role, findings in point.against.items()
        ]
        first, *others = verdicts if "baseline" in point.against else [("", absent), *verdicts]
        rows += [(_label(point), *figures, *first), *(("", "", "", "", *other) for other in others)]
    yield Table(rows, "<>>><<")
    if series.failures:
        errors: list[Block] = [f"{point.name}: {point.error}" for point in series.failures]
        yield Section(_trouble(series.failures).capitalize(), errors)


def _trouble(failures: list[Point]) -> str:
    """Return the word for checkpoints without a result. Some only wait for a batch or a budget."""
    return "unfinished" if all(point.unfinished for point in failures) else "failed"


def _verdict(series: Series) -> Section:
    failed = f"{counted(len(series.failures), 'checkpoint')} {_trouble(series.failures)}"
    latest = series.current[-1].against if series.current else {}
    compared = any(point.against for point in series.current)
    outcome = "Drift" if series.drift else "No drift" if compared else "Nothing was compared"
    if series.inconclusive:
        outcome = "Inconclusive"
    title = f"{outcome}, and {failed}" if series.failures else outcome
    new = sum(point.new for point in series.current)
    sentences = [f"{counted(len(series.points), 'checkpoint')}, of which {new} newly measured."]
    if series.drift:
        sentences.append(f"Drift in: {', '.join(point.name for point in series.alarms)}.")
    if old := sum(point.drift for point in series.points) - len(series.alarms):
        sentences.append(f"The drift of {counted(old, 'older checkpoint')} was reported before.")
    if series.inconclusive:
        sentences += dict.fromkeys(
            why for p in series.current for why in p.why_inconclusive.values()
        )
    elif "baseline" in latest:
        sentences.append(sensitivity(latest["baseline"]))
    return Section(title, [" ".join(sentences)])
