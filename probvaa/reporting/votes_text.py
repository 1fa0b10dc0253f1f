"""The tables that only `probvaa votes` has, cut to what a terminal can show."""

import math
from collections import Counter

import pandas as pd

from probvaa.reporting.positions import MOST_COLUMNS, MOST_ROWS, short
from probvaa.reporting.text import UNDEFINED, paragraph, signed, table
from probvaa.votes import Similarity


def blocs(found: Similarity, count: int | None) -> str:
    groups = {f"Bloc {number}": bloc for number, bloc in enumerate(found.blocs(count), 1)}
    if found.incomparable:
        groups["Too few votes to compare"] = found.incomparable
    lines = []
    if count is None and not found.paper_conventions and found.blocs():
        least = math.floor(100 * found.least_bloc_cosine + 1e-6) / 100
        lines.append(f"Every two in a bloc have a cosine of {least:.2f} or more.")
    for title, members in groups.items():
        names = list(map(str, members[:MOST_ROWS])) + ["..."] * (len(members) > MOST_ROWS)
        if found.party and len(members) > MOST_COLUMNS:
            sizes = Counter(found.party.get(member, "no party") for member in members)
            names = [f"{size} of {name}" for name, size in sizes.most_common()]
        lines.append(paragraph(f"{title}: {', '.join(names)}"))
    return "\n".join(lines)


def deviations(variation: pd.DataFrame) -> str:
    parties = list(variation.index.unique("party"))
    rows = [["topic", "most items", *(short(name, 24) for name in parties)]]
    for topic, part in variation.groupby("topic", sort=False):
        values = part["deviation"].droplevel("topic").reindex(parties)
        cells = [UNDEFINED if pd.isna(value) else f"{value:.3f}" for value in values]
        rows.append([short(topic, 32), f"{part['items'].max():,}", *cells])
    return table(rows, "<>" + ">" * len(parties))


def loadings(items: pd.DataFrame) -> str:
    rows = [
        (signed(row["loading"]), short(item, 20), short(row.get("text"), 64))
        for item, row in items.iterrows()
    ]
    return table([("yes moves", "item", ""), *rows], "><<")
