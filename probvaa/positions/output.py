"""Shows positions, from votes or from texts, as terminal tables and as charts."""

import math
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from probvaa.positions.evaluation import Agreement, Mantel
from probvaa.positions.result import Positions, suffix
from probvaa.reporting.formatting import UNDEFINED, NumberFormat, interval, shortened, table

if TYPE_CHECKING:
    from probvaa.charts import Chart

MOST_ROWS = 60
MOST_COLUMNS = 12
MOST_NAMES = 60
"""A chart with more actors than this does not name them."""
_AT_EACH_END = 10
_MOST_CHART_ROWS = 150

# Plain records, since a leaderboard draws hundreds of charts and each pandas step takes 1 ms.
_Rows = list[dict[str, Any]]


class Findings(NamedTuple):
    """What a command can print and save. The first table and the first chart are the main ones."""

    text: list[str]
    """Paragraphs and tables for a terminal."""
    tables: dict[str, pd.DataFrame]
    charts: dict[str, Callable[[], "Chart"]]
    """Functions, so that a chart is drawn only if it is saved."""


def positions_text(found: pd.DataFrame, heading: str = "actor") -> Iterator[str]:
    """Yield a table of the actors. A long list is cut to the party means and its two ends."""
    suffixes = [suffix(axis) for axis in range(found.filter(like="estimate").shape[1])]
    titles = [f"axis {n + 1}" for n in range(len(suffixes))] if len(suffixes) > 1 else ["position"]
    figure = _number_format(found["estimate"])
    if len(found) > MOST_ROWS:
        found = found.dropna(subset="estimate")
    if "party" in found and len(found) > MOST_ROWS:
        parties = found.groupby("party")
        means, sizes = parties[[f"estimate{end}" for end in suffixes]].mean(), parties.size()
        rows = [
            [short(name, 40), str(sizes[str(name)]), *map(figure, row)]
            for name, row in means.sort_values("estimate").head(MOST_ROWS).iterrows()
        ]
        yield table([["party mean", "members", *titles], *rows], "<>" + ">" * len(suffixes))
    hidden = len(found) - 2 * _AT_EACH_END if len(found) > MOST_ROWS else 0
    shown = pd.concat([found[:_AT_EACH_END], found[-_AT_EACH_END:]]) if hidden else found
    counts = [name for name in ("items", "sentences") if name in found]
    # Some methods have no intervals, and a compass has none unless some votes are missing.
    span = "95% interval" if (found["high"] > found["low"]).any() else ""
    header = [heading, *counts, *(cell for title in titles for cell in (title, span))]
    rows = [
        [short(name, 60), *(f"{row[n]:,.0f}" for n in counts), *_cells(row, suffixes, figure)]
        for name, row in shown.iterrows()
    ]
    if hidden:
        rows.insert(_AT_EACH_END, [f"... {hidden:,} more", *[""] * (len(header) - 1)])
    yield table([header, *rows], "<" + ">" * (len(header) - 1))


def sorted_by_position(found: pd.DataFrame) -> pd.DataFrame:
    return found.sort_values("estimate", kind="stable")


def _number_format(estimates: "pd.Series[float]") -> NumberFormat:
    """Return a format with enough decimals to show the estimates' range to three digits."""
    spread = estimates.max() - estimates.min()
    digits = min(6, max(1, 2 - math.floor(math.log10(spread)))) if spread > 0 else 2
    return lambda value: UNDEFINED if value is None or pd.isna(value) else f"{value:+z.{digits}f}"


def _cells(row: "pd.Series[Any]", suffixes: list[str], figure: NumberFormat) -> Iterator[str]:
    for end in suffixes:
        yield figure(row[f"estimate{end}"])
        low, high = row[f"low{end}"], row[f"high{end}"]
        yield interval(low, high, figure) if high > low else ""


def square_text(matrix: pd.DataFrame, heading: str, form: Callable[[float], str]) -> Iterator[str]:
    """Yield a table of actors by actors, if a terminal has room for it."""
    if len(matrix) <= MOST_COLUMNS:
        width = 8 if len(matrix) > 6 else 12
        rows = [[heading, *(short(name, width) for name in matrix)]]
        rows += [[short(name, 24), *map(form, row)] for name, row in matrix.iterrows()]
        yield table(rows, "<" + ">" * len(matrix))


def agreement_text(found: Agreement) -> str:
    flipped = ", with the axis flipped to match them" if found.turned else ""
    return (
        f"Against the experts, over {found.actors} actors{flipped}: "
        f"pairwise accuracy {found.pairwise_accuracy:.3f}, Pearson {found.pearson:.3f}, "
        f"Spearman {found.spearman:.3f}"
    )


def mantel_text(found: Mantel) -> str:
    return f"Mantel test over {found.actors} actors: r {found.r:.4f}, p {found.p:.4f}"


def short(text: object, width: int) -> str:
    """Return a text on one line of at most `width` characters, or "" for None or NaN."""
    words = "" if text is None or text != text else " ".join(str(text).split())
    return shortened(words, width)


def positions_chart(
    result: Positions, placed: pd.DataFrame | None, title: str, subtitle: str
) -> "Chart":
    """Return a dot plot with a row for each actor or, for two axes or many actors, a map."""
    from probvaa.charts import dots

    axes, rows = result.axis_names(), _chart_rows(result.positions, placed)
    if len(axes) > 1:
        return _map(rows, axes, title, subtitle, all_intervals=len(rows) <= MOST_NAMES)
    rows.sort(key=lambda row: row["estimate"])
    if len(rows) > _MOST_CHART_ROWS and not result.topics:
        ranked = [row | {"estimate_2": rank} for rank, row in enumerate(rows, 1)]
        return _map(ranked, axes, title, subtitle, all_intervals=True)
    order = {row["name"]: place for place, row in enumerate(rows)}
    rows = [row | {"section": "overall" if result.topics else ""} for row in rows]
    for name, topic in result.topics.items():
        part = _chart_rows(topic.positions, None)
        rows += [row | {"section": name} for row in sorted(part, key=lambda r: order[r["name"]])]
    rows = [row | {"series": row["group"]} for row in rows]
    return dots(rows, title=title, subtitle=_explain_bars(subtitle, rows), axis=axes[0])


def _map(rows: _Rows, axes: list[str], title: str, subtitle: str, all_intervals: bool) -> "Chart":
    from probvaa.charts import scatter

    for row in rows:
        if len(rows) > MOST_NAMES and not row["highlight"]:
            row["label"] = ""
        row["x"], row["y"] = row["estimate"], row.get("estimate_2")
        if all_intervals or row["highlight"]:  # hundreds of error bars would hide the map
            for end in ("low", "high"):
                row[f"x_{end}"], row[f"y_{end}"] = row[end], row.get(f"{end}_2")
    return scatter(
        rows,
        title=title,
        subtitle=_explain_bars(subtitle, [row for row in rows if "x_low" in row]),
        x_axis=axes[0],
        y_axis=axes[1] if len(axes) > 1 else "Rank",
        equal_scales=len(axes) > 1,
    )


def _explain_bars(subtitle: str, rows: _Rows) -> str:
    if any(row["high"] > row["low"] for row in rows):
        subtitle += " Bars are 95% intervals."
    return subtitle.strip()


def _chart_rows(positions: pd.DataFrame, placed: pd.DataFrame | None) -> _Rows:
    """Return a record for each point, with its `label` and the `group` that gives its colour."""
    rows = _records(positions, highlight=False)
    for row in rows:
        row["group"] = "no party" if pd.isna(party := row.get("party", "")) else party
        if "expert_score" in row:
            row["group"] = "other party" if pd.isna(row["expert_score"]) else "rated party"
    # Parties that experts rated are the well-known ones. They go first, to be sure of a label.
    rows.sort(key=lambda row: row["group"] == "other party")
    if placed is not None:
        rows += _records(placed, group="placed on these axes", highlight=True)
    # Drop "publisher/" from a model's label to save room. The hover text keeps the full name.
    labels = [re.sub(r"^\S+/\b", "", r["name"]) if r["highlight"] else r["name"] for r in rows]
    distinct = len(set(labels)) == len(labels)
    for row, label in zip(rows, labels, strict=True):
        row["label"] = label if distinct else row["name"]
    return rows


def _records(positions: pd.DataFrame, **more: object) -> _Rows:
    """Return a record for each actor that has a position."""
    columns = list(positions.columns)
    rows = (
        dict(zip(columns, cells, strict=True), name=str(name), **more)
        for name, cells in zip(positions.index, positions.to_numpy(object), strict=True)
    )
    return [row for row in rows if not pd.isna(row["estimate"])]
