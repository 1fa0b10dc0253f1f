"""What a command that places actors prints and writes, whether from votes or from texts."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from probvaa.positions.evaluation import Agreement, Mantel
from probvaa.positions.result import suffix
from probvaa.reporting.text import UNDEFINED, Form, interval, shortened, table

if TYPE_CHECKING:
    from probvaa.charts import Chart

MOST_ROWS = 60
MOST_COLUMNS = 12
_AT_EACH_END = 10


class Findings(NamedTuple):
    """The first table, and the first chart, are the main ones."""

    text: list[str]
    """Paragraphs and tables for a terminal."""
    tables: dict[str, pd.DataFrame]
    charts: dict[str, Callable[[], "Chart"]]
    """Drawn only if they are written."""


def positions_text(found: pd.DataFrame, heading: str = "actor") -> Iterator[str]:
    """Yield the actors in their order: all of a few, or the parties' means and the two ends."""
    ends = [suffix(axis) for axis in range(found.filter(like="estimate").shape[1])]
    titles = [f"axis {axis}" for axis in range(1, len(ends) + 1)] if ends[1:] else ["position"]
    figure = _form(found["estimate"])
    if len(found) > MOST_ROWS:
        found = found.dropna(subset="estimate")
    if "party" in found and len(found) > MOST_ROWS:
        parties = found.groupby("party")
        means, sizes = parties[[f"estimate{end}" for end in ends]].mean(), parties.size()
        rows = [
            [short(name, 40), str(sizes[str(name)]), *map(figure, row)]
            for name, row in means.sort_values("estimate").head(MOST_ROWS).iterrows()
        ]
        yield table([["party mean", "members", *titles], *rows], "<>" + ">" * len(ends))
    hidden = len(found) - 2 * _AT_EACH_END if len(found) > MOST_ROWS else 0
    shown = pd.concat([found[:_AT_EACH_END], found[-_AT_EACH_END:]]) if hidden else found
    counts = [name for name in ("items", "sentences") if name in found]
    # Some methods have no intervals, and a compass has none unless some votes are missing.
    span = "95% interval" * bool((found["high"] > found["low"]).any())
    header = [heading, *counts, *(cell for title in titles for cell in (title, span))]
    rows = [
        [short(name, 60), *(f"{row[n]:,.0f}" for n in counts), *_cells(row, ends, figure)]
        for name, row in shown.iterrows()
    ]
    if hidden:
        rows.insert(_AT_EACH_END, [f"... {hidden:,} more", *[""] * (len(header) - 1)])
    yield table([header, *rows], "<" + ">" * (len(header) - 1))


def by_position(found: pd.DataFrame) -> pd.DataFrame:
    return found.sort_values("estimate", kind="stable")


def _form(estimates: "pd.Series[float]") -> Form:
    """Return a way to write figures with three digits of their range, whatever the unit."""
    spread = estimates.max() - estimates.min()
    digits = min(6, max(1, 2 - math.floor(math.log10(spread)))) if spread > 0 else 2
    return lambda value: UNDEFINED if value is None or pd.isna(value) else f"{value:+z.{digits}f}"


def _cells(row: "pd.Series[Any]", ends: list[str], figure: Form) -> Iterator[str]:
    for end in ends:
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
    turned = ", with the axis turned" * found.turned
    return (
        f"Against the experts, over {found.actors} actors{turned}: "
        f"pairwise accuracy {found.pairwise_accuracy:.3f}, Pearson {found.pearson:.3f}, "
        f"Spearman {found.spearman:.3f}"
    )


def mantel_text(found: Mantel) -> str:
    return f"Mantel test over {found.actors} actors: r {found.r:.4f}, p {found.p:.4f}"


def short(text: object, width: int) -> str:
    """Return a name or a text on one line, and nothing for a missing one."""
    words = "" if text is None or text != text else " ".join(str(text).split())
    return shortened(words, width)
