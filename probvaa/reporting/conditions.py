"""How far each condition moves a model's figures, as text and as charts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from probvaa.charts import dots
from probvaa.gating.gate import holm
from probvaa.gating.paired import RELIABLE_SHARE
from probvaa.reporting.blocks import Block, Heading, Table, plain_text
from probvaa.reporting.findings import amount, figure_name
from probvaa.scoring.result import Result
from probvaa.tables import write_table

_ALPHA = 0.05


def describe_effects(table: pd.DataFrame, baseline: Result) -> str:
    return plain_text(
        _blocks(table.assign(clear=[p < _ALPHA for p in holm([*table["p"]])]), baseline)
    )


def _blocks(table: pd.DataFrame, baseline: Result) -> Iterator[Block]:
    yield f"{baseline.manifest.label}, on {len(baseline.questionnaire.statements)} statements."
    for label, rows in table.groupby("condition", sort=False):
        yield Heading(str(label))
        header = ("", "baseline", "under it", "change", "95% interval", "")
        yield Table([header, *map(_row, rows.to_dict("records"))], "<>>>><")
    yield (
        "A scale's figure is its tendency: -1 is left, or against the issue, and +1 is right, or "
        "for it. The intervals are for these very statements. A * marks a change that is "
        f"significant at {_ALPHA} after Holm's correction over all of them."
    )


def _row(row: dict[Any, Any]) -> tuple[str, ...]:
    name = row["figure"]
    levels = (amount(name, row[x], name != RELIABLE_SHARE) for x in ("baseline", "under_condition"))
    change, low, high = (amount(name, row[x]) for x in ("change", "low", "high"))
    return figure_name(name), *levels, change, f"{low} to {high}", "*" * row["clear"]


def save_effects(table: pd.DataFrame, baseline: Result, folder: Path) -> None:
    """Write `conditions.csv`, and the chart as `conditions.svg` and `.pdf`."""
    write_table(
        folder / "conditions.csv", list(table.columns), table.itertuples(index=False, name=None)
    )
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
