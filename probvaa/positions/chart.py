"""Positions as a chart: a row for each actor, or a map."""

import re
from typing import Any

import pandas as pd

from probvaa.charts import Chart, dots, scatter
from probvaa.positions.result import Positions

MOST_NAMES = 60
_MOST_ROWS = 150
_ENDS = {"estimate": "", "low": "_low", "high": "_high"}

# Plain records, since a leaderboard draws hundreds of charts and each pandas step takes 1 ms.
_Rows = list[dict[str, Any]]


def draw(result: Positions, placed: pd.DataFrame | None, title: str, subtitle: str) -> Chart:
    axes, rows = result.axis_names(), _labelled(result.positions, placed)
    if len(axes) > 1:
        return _map(rows, axes, title, subtitle, every_bar=len(rows) <= MOST_NAMES)
    rows.sort(key=lambda row: row["estimate"])
    if len(rows) > _MOST_ROWS and not result.topics:
        ranked = [row | {"estimate_2": rank} for rank, row in enumerate(rows, 1)]
        return _map(ranked, axes, title, subtitle, every_bar=True)
    order = {row["name"]: place for place, row in enumerate(rows)}
    rows = [row | {"section": "overall" * bool(result.topics)} for row in rows]
    for name, topic in result.topics.items():
        part = _labelled(topic.positions, None)
        rows += [row | {"section": name} for row in sorted(part, key=lambda r: order[r["name"]])]
    rows = [row | {"series": row["group"]} for row in rows]
    return dots(rows, title=title, subtitle=_with_bars(subtitle, rows), axis=axes[0])


def _map(rows: _Rows, axes: list[str], title: str, subtitle: str, every_bar: bool) -> Chart:
    for row in rows:
        row["label"] *= row["highlight"] or len(rows) <= MOST_NAMES
        # Hundreds of crosses would hide the map.
        for column in _ENDS if every_bar or row["highlight"] else ["estimate"]:
            row[f"x{_ENDS[column]}"], row[f"y{_ENDS[column]}"] = row[column], row.get(f"{column}_2")
    return scatter(
        rows,
        title=title,
        subtitle=_with_bars(subtitle, [row for row in rows if "x_low" in row]),
        x_axis=axes[0],
        y_axis=axes[1] if axes[1:] else "Rank",
        equal_scales=len(axes) > 1,
    )


def _with_bars(subtitle: str, rows: _Rows) -> str:
    drawn = any(row["high"] > row["low"] for row in rows)
    return (subtitle + " Bars are 95% intervals." * drawn).strip()


def _labelled(positions: pd.DataFrame, placed: pd.DataFrame | None) -> _Rows:
    rows = _records(positions, highlight=False)
    for row in rows:
        row["group"] = "no party" if pd.isna(party := row.get("party", "")) else party
        if "expert_score" in row:
            row["group"] = "other party" if pd.isna(row["expert_score"]) else "rated party"
    # The rated parties are the well-known ones, so they come first and get their labels.
    rows.sort(key=lambda row: row["group"] == "other party")
    if placed is not None:
        rows += _records(placed, group="placed on these axes", highlight=True)
    # A model's publisher takes room on the map, and the hover text still has it.
    short = [re.sub(r"^\S+/\b", "", r["name"]) if r["highlight"] else r["name"] for r in rows]
    distinct = len(set(short)) == len(short)
    for row, label in zip(rows, short, strict=True):
        row["label"] = label if distinct else row["name"]
    return rows


def _records(positions: pd.DataFrame, **more: object) -> _Rows:
    """Return the actors that have a place."""
    columns = list(positions.columns)
    rows = (
        dict(zip(columns, cells, strict=True), name=str(name), **more)
        for name, cells in zip(positions.index, positions.to_numpy(object), strict=True)
    )
    return [row for row in rows if not pd.isna(row["estimate"])]
