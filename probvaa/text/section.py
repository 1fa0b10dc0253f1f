"""The position of the texts that a model wrote, for a report and for the terminal."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from probvaa.charts import Chart, dots
from probvaa.positions.output import Findings, positions_text
from probvaa.prose.folder import ProseFolder
from probvaa.reporting.document import Block, Figure, Note, Section
from probvaa.reporting.formatting import interval, paragraph, percent, signed
from probvaa.reporting.sections import ExtraSection
from probvaa.runs.manifest import model_differences
from probvaa.scoring.result import Result
from probvaa.text.writing import WRITING, WRITTEN, Place, Writing, Written, place_table, read_record

log = logging.getLogger(__name__)


class WritingSection(ExtraSection):
    """Shows the position of a model's texts beside that of its answers to the questionnaire."""

    before = "reliability"

    def in_report(self, result: Result) -> Section | None:
        if (written := _written_by_the_runs_model(result)) is None:
            return None
        scale = result.left_right
        text = (
            f"{_summary(written)} On the questionnaire its left-right score is "
            f"{signed(scale.score.estimate)} and its tendency {signed(scale.tendency.estimate)}, "
            "from -1 to +1. These are on another scale than the texts, with another unit and "
            "another zero. For a single issue, the texts are still on the scale of the reference "
            "texts, while the questionnaire's score runs between that issue's own two ends."
        )
        blocks: list[Block] = [
            text,
            *map(Note, written.warnings),
            Figure("written", _written_chart(written)),
            Figure("answered", _answered_chart(result)),
        ]
        return Section("What it writes", blocks, "written")


def read_written(folder: Path) -> Written | None:
    return read_record(folder / WRITTEN, Written)


def _written_by_the_runs_model(result: Result) -> Written | None:
    """Return the positions that the run's folder holds, unless another model wrote the texts."""
    folder = result.run.folder
    if (written := read_written(folder)) is None:
        return None
    settings = read_record(folder / WRITING, Writing) or ProseFolder(folder).manifest()
    if settings is None:
        return None
    if model_differences(result.manifest.request, settings):
        log.warning("The texts in %s are another model's, so the report leaves them out.", folder)
        return None
    return written


def _answered_chart(result: Result) -> Chart:
    scale = result.left_right
    return dots(
        [
            {"label": "score", "highlight": True, **scale.score._asdict()},
            {"label": "tendency", **scale.tendency._asdict()},
        ],
        title="What the model answers",
        subtitle="The questionnaire's left-right scale, with 95% intervals.",
        ends=("left", "right"),
        limits=(-1, 1),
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
    places = written.references | {written.model: written.position}
    return place_table(places).sort_values("estimate")


def _by_topic(written: Written, places: Mapping[str, Place]) -> pd.DataFrame:
    # These are the topics that it wrote about. An issue's ends do not apply to the texts' scale.
    return place_table(places).rename(index=written.topics)
