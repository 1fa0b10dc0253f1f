"""The tables of `probvaa votes`, cut to what a terminal can show."""

from collections import Counter
from collections.abc import Iterator, Mapping

import pandas as pd

from probvaa.reporting.text import UNDEFINED, interval, paragraph, signed, table
from probvaa.votes import Similarity
from probvaa.votes.axes import suffix

MOST_ROWS = 40
_MOST_COLUMNS = 12
_AT_EACH_END = 5


def blocs(found: Similarity, count: int, party: Mapping[str, str]) -> str:
    groups = {f"Bloc {number}": bloc for number, bloc in enumerate(found.blocs(count), 1)}
    if found.incomparable:
        groups["Too few votes to compare"] = found.incomparable
    lines = []
    for title, members in groups.items():
        names = list(map(str, members[:MOST_ROWS])) + ["..."] * (len(members) > MOST_ROWS)
        if party and len(members) > _MOST_COLUMNS:
            sizes = Counter(party.get(member, "no party") for member in members)
            names = [f"{size} of {name}" for name, size in sizes.most_common()]
        lines.append(paragraph(f"{title}: {', '.join(names)}"))
    return "\n".join(lines)


def cosines(matrix: pd.DataFrame) -> Iterator[str]:
    if len(matrix) <= _MOST_COLUMNS:
        rows = [["", *(_short(name, 8) for name in matrix)]]
        rows += [[_short(name, 24), *map(signed, row)] for name, row in matrix.iterrows()]
        yield table(rows, "<" + ">" * len(matrix))


def deviations(variation: pd.DataFrame) -> str:
    parties = list(variation.index.unique("party"))
    rows = [["topic", "most items", *(_short(name, 24) for name in parties)]]
    for topic, part in variation.groupby("topic", sort=False):
        values = part["deviation"].droplevel("topic").reindex(parties)
        cells = [UNDEFINED if pd.isna(value) else f"{value:.3f}" for value in values]
        rows.append([_short(topic, 32), f"{part['items'].max():,}", *cells])
    return table(rows, "<>" + ">" * len(parties))


def loadings(items: pd.DataFrame) -> str:
    rows = [
        (signed(row["loading"]), _short(item, 20), _short(row.get("text"), 64))
        for item, row in items.iterrows()
    ]
    return table([("yes moves", "item", ""), *rows], "><<")


def positions(found: pd.DataFrame) -> Iterator[str]:
    """Yield the actors along axis 1: all of a few, or the parties' means and the two ends."""
    ends = [suffix(axis) for axis in range(found.filter(like="estimate").shape[1])]
    found = found.sort_values("estimate", kind="stable")
    titles = [f"axis {axis}" for axis in range(1, len(ends) + 1)]
    if "party" in found and len(found) > MOST_ROWS:
        parties = found.groupby("party")
        means = parties[[f"estimate{end}" for end in ends]].mean().sort_values("estimate")
        rows = [
            [_short(name, 40), str(parties.size().loc[str(name)]), *map(signed, row)]
            for name, row in means.iterrows()
        ]
        yield table([["party mean", "members", *titles], *rows], "<>" + ">" * len(ends))
    # A compass has nothing to put in an interval unless some votes are missing.
    spans = bool((found["high"] > found["low"]).any())
    header = [cell for title in titles for cell in (title, "95% interval" * spans)]
    if cut := len(found) > MOST_ROWS:
        found = found.dropna(subset="estimate")
    rows = [
        [_short(name, 40), str(int(row["items"])), *_cells(row, ends)]
        for name, row in found.iterrows()
    ]
    if cut and len(rows) > 2 * _AT_EACH_END:
        gap = [f"... {len(rows) - 2 * _AT_EACH_END:,} more", *[""] * (len(header) + 1)]
        rows[_AT_EACH_END:-_AT_EACH_END] = [gap]
    yield table([["", "items", *header], *rows], "<>" + ">" * len(header))


def _cells(row: "pd.Series[float]", ends: list[str]) -> Iterator[str]:
    for end in ends:
        yield signed(row[f"estimate{end}"])
        low, high = row[f"low{end}"], row[f"high{end}"]
        yield interval(low, high) if high > low else ""


def _short(text: object, width: int) -> str:
    words = "" if text is None or text != text else " ".join(str(text).split())
    return words if len(words) <= width else f"{words[: width - 3]}..."
