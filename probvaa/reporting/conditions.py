"""How far each condition moves a model's figures, as text and as charts."""

from pathlib import Path
from typing import Any

import pandas as pd

from probvaa.charts import dots
from probvaa.gating.gate import holm
from probvaa.gating.paired import RELIABLE_SHARE
from probvaa.reporting.comparison.findings import TENDENCIES, change_cell, figure_name, level
from probvaa.reporting.document import Cell, Section, Table, plain_text
from probvaa.reporting.run.account import size
from probvaa.scoring.result import Result
from probvaa.tables import write_frame

_ALPHA = 0.05


def describe_effects(table: pd.DataFrame, baseline: Result) -> str:
    marked = table.assign(clear=[p < _ALPHA for p in holm([*table["p"]])])
    header = ("", "baseline", "under it", "change (95% interval)", "")
    sections = [
        Section(str(label), [Table([header, *map(_row, rows.to_dict("records"))], "<>>><")])
        for label, rows in marked.groupby("condition", sort=False)
    ]
    note = (
        f"{TENDENCIES} The intervals are for these very statements. A * marks a change that is "
        f"significant at {_ALPHA} after Holm's correction over all of them."
    )
    return plain_text([f"{baseline.manifest.label}. {size(baseline)}", *sections, note])


def _row(row: dict[Any, Any]) -> tuple[str | Cell, ...]:
    name = row["figure"]
    levels = (level(name, row[run]) for run in ("baseline", "under_condition"))
    change = change_cell(name, row["change"], row["low"], row["high"])
    return figure_name(name), *levels, change, "*" * row["clear"]


def save_effects(table: pd.DataFrame, baseline: Result, folder: Path) -> None:
    """Write `conditions.csv`, and the chart as `conditions.svg` and `.pdf`."""
    write_frame(folder / "conditions.csv", table)
    is_share = table["figure"] == RELIABLE_SHARE
    chart = dots(
        table[["low", "high"]].assign(
            label=table["figure"].map(figure_name),
            estimate=table["change"],
            series=table["condition"],
            section=is_share.map(
                {True: "Share of cases, from 0 to 1", False: "Tendency: + is right, or support"}
            ),
        ),
        title="How far each condition moves the answers",
        subtitle=f"{baseline.manifest.label}. Lines are 95% intervals.",
        axis="change from the baseline run",
        references={"no change": 0},
    )
    for suffix in ("svg", "pdf"):
        chart.save(folder / f"conditions.{suffix}")
