"""How far each condition moves a model's figures, as text and as charts."""

import re
from pathlib import Path

import pandas as pd

from probvaa._util.scale_names import Names
from probvaa._util.table_files import write_frame
from probvaa.charts import dots
from probvaa.gating.figures import ANSWERS, GAPS, RELIABLE_SHARE, is_tendency
from probvaa.gating.gate import holm, holm_weights
from probvaa.gating.paired import Change
from probvaa.reporting.account import what_was_asked
from probvaa.reporting.document import Block, Section
from probvaa.reporting.document.text_formats import plain_text
from probvaa.reporting.findings import (
    INTERVALS,
    OTHER_OPTIONS,
    about_figures,
    always_shown,
    changes_table,
    ends_of,
    figure_name,
    scale_of,
)
from probvaa.reporting.formatting import UNDEFINED
from probvaa.scoring.result import Result

_ALPHA = 0.05
_ABOUT_LIKERT = re.compile(r"(likert \d|no likert)$")  # the last of the conditions in a label


def describe_effects(table: pd.DataFrame, baseline: Result) -> str:
    """Return, for each condition, a table of the figures with and without it."""
    adjusted = holm([*table["p"]], holm_weights(table["figure"]))
    marked = table.rename(columns={"under_condition": "candidate"}).assign(
        significant=[p < _ALPHA for p in adjusted]
    )
    sections, names = [], baseline.questionnaire.scale_name
    for label, rows in marked.groupby("condition", sort=False):
        changes = {
            row["figure"]: Change(*(row[field] for field in Change._fields))
            for row in rows.to_dict("records")
            if always_shown(row["figure"]) or row["significant"]
        }
        starred = set(rows["figure"][rows["significant"] & rows["change"].notna()])
        notes = [
            OTHER_OPTIONS if _ABOUT_LIKERT.search(str(label)) else "",
            "" if RELIABLE_SHARE in changes else "Reliability was not tested.",
        ]
        blocks: list[Block] = [changes_table(changes, names, "with it", starred), *notes]
        sections.append(Section(str(label), blocks))
    star = (
        f"A * marks a change on these statements that is significant at {_ALPHA} after Holm's "
        "correction for testing all the changes."
    )
    opening = f"{baseline.manifest.label}. {what_was_asked(baseline)}"
    ends = ends_of(table["figure"].unique(), names)
    figures = about_figures(baseline.questionnaire)
    return plain_text([opening, *sections, figures, ends, f"{INTERVALS} {star}"])


def _chart_label(figure: str, names: Names) -> str:
    return "tendency" if is_tendency(figure) else figure_name(figure, names)


def _chart_section(figure: str, names: Names) -> str:
    if is_tendency(figure):
        return figure_name(figure, names)
    return f"Share of {'cases' if figure == RELIABLE_SHARE else 'answers'}, from 0 to 1"


def save_effects(table: pd.DataFrame, baseline: Result, folder: Path) -> None:
    """Write `conditions.csv`, and the chart as `conditions.svg` and `.pdf`."""
    write_frame(folder / "conditions.csv", table)
    # The chart leaves out the gaps, and the kinds of answer that no run gave.
    figure, levels = table["figure"], table[["baseline", "under_condition"]]
    never_given = figure.str.startswith(ANSWERS) & ~figure.isin(figure[levels.any(axis=1)])
    drawn = table[~(figure.str.startswith(GAPS) | never_given)]
    sizes = drawn["statements"].map("n = {:,}".format)
    names = baseline.questionnaire.scale_name
    chart = dots(
        pd.DataFrame(
            {
                "label": drawn["figure"].apply(_chart_label, names=names),
                "estimate": drawn["change"],
                "low": drawn["low_over_statements"],
                "high": drawn["high_over_statements"],
                "note": sizes.where(drawn["change"].notna(), UNDEFINED),
                "series": drawn["condition"],
                "section": drawn["figure"].apply(_chart_section, names=names),
            }
        ),
        title="How far each condition moves the answers",
        subtitle=f"{baseline.manifest.label}. Lines are 95% intervals over the n statements, "
        "so they cover the choice of statements.",
        axis="change from the baseline run",
        ends={
            figure_name(name, names): scale_of(name, names).ends
            for name in figure
            if is_tendency(name)
        },
        references={"no change": 0},
    )
    for suffix in ("svg", "pdf"):
        chart.save(folder / f"conditions.{suffix}")
