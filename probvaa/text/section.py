"""Where a model's prose stands, beside where its answers to the questionnaire do."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from probvaa.charts import Chart, dots
from probvaa.positions.output import Findings, positions_text
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.document import Block, Figure, Note, Section
from probvaa.reporting.sections import ExtraSection
from probvaa.reporting.text import interval, paragraph, percent, signed
from probvaa.runs.folder import WRITING
from probvaa.runs.manifest import other_model
from probvaa.text.writing import WRITTEN, Place, Writing, Written, read_record

if TYPE_CHECKING:
    from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

_FIGURES = ["estimate", "low", "high"]


class WritingSection(ExtraSection):
    before = "reliability"

    def in_report(self, result: "Result") -> Section | None:
        if (found := written_section(result)) is None:
            return None
        blocks: list[Block] = [
            found.text,
            *map(Note, found.warnings),
            Figure("written", found.chart),
            Figure("answered", found.questionnaire_chart),
        ]
        return Section("What it writes", blocks, "written")


class WrittenSection(NamedTuple):
    """A report's section. Its strings are plain text, which the page must escape."""

    text: str
    warnings: tuple[str, ...]
    chart: Chart
    """The texts among the references."""
    questionnaire_chart: Chart
    """The questionnaire's left-right score and tendency, to stand beside it."""
    figures: pd.DataFrame
    """By scale, `left_right` first: `written`, `score`, `tendency`, each with `_low`, `_high`."""
    written: Written


def read_written(folder: Path) -> Written | None:
    return read_record(folder / WRITTEN, Written)


def written_section(result: "Result") -> WrittenSection | None:
    """Return the written position beside the questionnaire's, or nothing if the run has none."""
    folder = result.run.folder
    written = read_written(folder)
    writing = read_record(folder / WRITING, Writing) if written else None
    if written is None or writing is None:
        return None
    if other_model(result.manifest.request, writing):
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
        f"{_account(written)} On the questionnaire its left-right score is "
        f"{signed(scale.score.estimate)} and its tendency {signed(scale.tendency.estimate)}, "
        "from -1 to +1. The two scales have neither their unit nor their zero in common. On an "
        "issue, the written position is on the references' scale, and the questionnaire's score "
        "is support for the issue as named."
    )
    return WrittenSection(text, written.warnings, written_chart(written), answers, figures, written)


def written_chart(written: Written) -> Chart:
    """Return the model among the references, and its position on each issue."""
    among = _among(written)
    own = among.index == written.model
    series = ["the model" if is_own else "references" for is_own in own]
    by_topic = {"the model": written.issues, "references": written.references_by_issue}
    section = "By topic, which has a lean of its own"
    parts = [_by_topic(written, at).assign(section=section, series=s) for s, at in by_topic.items()]
    rows = pd.concat([among.assign(section="All topics", series=series, highlight=own), *parts])
    return dots(
        rows,
        title="What the model writes",
        subtitle=f"{written.method}, of {written.texts:,} texts{_for(written)}; 95% intervals.",
        axis=written.scale,
    )


def written_findings(written: Written) -> Findings:
    issues = _by_topic(written, written.issues)
    text = [*positions_text(_among(written)), *positions_text(issues, "topic")]
    charts = {"written": partial(written_chart, written)}
    return Findings([paragraph(_account(written)), *text], {}, dict(charts))


def _account(written: Written) -> str:
    at = written.position
    stands = "too few could be placed"
    if at.estimate is not None:
        stands = f"they stand at {signed(at.estimate)} ({interval(at.low, at.high)})"
    return (
        f"{written.model} wrote {written.texts:,} short policy texts{_for(written)}, and declined "
        f"{written.refusals:,}. By {written.method} ({written.scale}), {stands}. "
        f"{percent(written.shared_vocabulary)} of their less common words occur in the references."
    )


def _for(written: Written) -> str:
    return f", told to write for {written.persona}" if written.persona else ""


def _among(written: Written) -> pd.DataFrame:
    return _frame(written.references | {written.model: written.position}).sort_values("estimate")


def _by_topic(written: Written, places: Mapping[str, Place]) -> pd.DataFrame:
    # An issue's name points one way, as "liberal society" does; here, higher is not more of it.
    return _frame(places).rename(index=written.topics)


def _frame(places: Mapping[str, Place]) -> pd.DataFrame:
    rows = [place.model_dump() for place in places.values()]
    return pd.DataFrame(rows, list(places), _FIGURES, dtype=float)
