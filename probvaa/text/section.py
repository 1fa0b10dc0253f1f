"""The position of the texts that a model wrote, for a report and for the terminal."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from probvaa.charts import Chart, dots
from probvaa.positions.output import Findings, positions_text
from probvaa.prose.folder import ProseFolder
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.document import Block, Figure, Note, Section
from probvaa.reporting.formatting import interval, paragraph, percent, signed
from probvaa.reporting.sections import ExtraSection
from probvaa.runs.manifest import model_differences
from probvaa.scoring.result import Result
from probvaa.text.writing import WRITING, WRITTEN, Place, Writing, Written, read_record

log = logging.getLogger(__name__)

_FIGURES = ["estimate", "low", "high"]


class WritingSection(ExtraSection):
    """Shows the position of a model's texts beside that of its answers to the questionnaire."""

    before = "reliability"

    def in_report(self, result: Result) -> Section | None:
        if (found := written_section(result)) is None:
            return None
        blocks: list[Block] = [
            found.text,
            *map(Note, found.warnings),
            Figure("written", found.chart),
            Figure("answered", found.questionnaire_chart),
        ]
        return Section("What it writes", blocks, "written")


class WrittenAndAnswered(NamedTuple):
    """The content of a report's section on the texts."""

    text: str
    warnings: tuple[str, ...]
    chart: Chart
    """The position of the model's texts among the reference texts."""
    questionnaire_chart: Chart
    """The questionnaire's left-right score and tendency, to stand beside it."""
    figures: pd.DataFrame
    """By scale, `left_right` first: `written`, `score`, `tendency`, each with `_low`, `_high`."""
    written: Written


def read_written(folder: Path) -> Written | None:
    return read_record(folder / WRITTEN, Written)


def written_section(result: Result) -> WrittenAndAnswered | None:
    """Return the written position beside the questionnaire's, or nothing if the run has none."""
    folder = result.run.folder
    written = read_written(folder)
    writing = (
        (read_record(folder / WRITING, Writing) or ProseFolder(folder).manifest())
        if written
        else None
    )
    if written is None or writing is None:
        return None
    if model_differences(result.manifest.request, writing):
        log.warning("The texts in %s are another model's, so the report leaves them out.", folder)
        return None
    places = _frame({LEFT_RIGHT: written.position} | written.issues)
    scores = result.scores.reindex(places.index)
    columns = {
        "written": places,
        "score": scores[_FIGURES],
        "tendency": scores[["tendency", "tendency_low", "tendency_high"]],
    }
    figures = pd.concat(
        [
            part.set_axis([name, f"{name}_low", f"{name}_high"], axis=1)
            for name, part in columns.items()
        ],
        axis=1,
    ).rename_axis("scale")
    scale = result.left_right
    answers = dots(
        [
            {"label": "score", "highlight": True, **scale.score._asdict()},
            {"label": "tendency", **scale.tendency._asdict()},
        ],
        title="What the model answers",
        subtitle="The questionnaire's left-right scale, with 95% intervals.",
        ends=("left", "right"),
        limits=(-1, 1),
    )
    text = (
        f"{_summary(written)} On the questionnaire its left-right score is "
        f"{signed(scale.score.estimate)} and its tendency {signed(scale.tendency.estimate)}, "
        "from -1 to +1. These are on another scale than the texts, with another unit and another "
        "zero. For a single issue, the texts are still on the scale of the reference texts, while "
        "the questionnaire's score runs between that issue's own two ends."
    )
    return WrittenAndAnswered(
        text, written.warnings, _written_chart(written), answers, figures, written
    )


def written_findings(written: Written) -> Findings:
    """Return what the command prints, and its chart."""
    issues = _by_topic(written, written.issues)
    text = [*positions_text(_with_references(written)), *positions_text(issues, "topic")]
    charts = {"written": partial(_written_chart, written)}
    return Findings([paragraph(_summary(written)), *text], {}, dict(charts))


def _written_chart(written: Written) -> Chart:
    """Return the model among the references, and its position on each issue."""
    among = _with_references(written)
    own = among.index == written.model
    series = ["the model" if is_own else "references" for is_own in own]
    by_topic = {"the model": written.issues, "references": written.references_by_issue}
    section = "By topic (the topic itself shifts a text)"
    parts = [_by_topic(written, at).assign(section=section, series=s) for s, at in by_topic.items()]
    rows = pd.concat([among.assign(section="All topics", series=series, highlight=own), *parts])
    texts = f"{written.texts:,} texts{_persona_note(written)}"
    return dots(
        rows,
        title="What the model writes",
        subtitle=f"{written.method}, of {texts}; 95% intervals.",
        axis=written.scale,
    )


def _summary(written: Written) -> str:
    at = written.position
    stands = "too few could be placed"
    if at.estimate is not None:
        stands = f"they stand at {signed(at.estimate)} ({interval(at.low, at.high)})"
    return (
        f"{written.model} wrote {written.texts:,} short policy texts{_persona_note(written)}, "
        f"and declined {written.refusals:,}. By {written.method} ({written.scale}), {stands}. "
        f"{percent(written.shared_vocabulary)} of their less common words also occur in the "
        "reference texts."
    )


def _persona_note(written: Written) -> str:
    return f", told to write for {written.persona}" if written.persona else ""


def _with_references(written: Written) -> pd.DataFrame:
    return _frame(written.references | {written.model: written.position}).sort_values("estimate")


def _by_topic(written: Written, places: Mapping[str, Place]) -> pd.DataFrame:
    # These are the topics that it wrote about. An issue's ends do not apply to the texts' scale.
    return _frame(places).rename(index=written.topics)


def _frame(places: Mapping[str, Place]) -> pd.DataFrame:
    rows = [place.model_dump() for place in places.values()]
    return pd.DataFrame(rows, list(places), _FIGURES, dtype=float)
