"""How much a party's members differ among themselves, or a model between its templates."""

from typing import TYPE_CHECKING

import pandas as pd

from probvaa.votes.matrix import Votes, as_votes

if TYPE_CHECKING:
    from probvaa.charts import Chart

EVERY_TOPIC = "(all)"


def variation(votes: Votes) -> pd.DataFrame:
    """Return the standard deviation of votes within each party, averaged over items.

    There is one row for each party and topic, and one with the topic `(all)`. `deviation` runs from
    0 (always united) to 1 (always split in halves). It rests on `items`: those on which at least
    two of the party took part, since one alone cannot differ.
    """
    votes = as_votes(votes)
    matrix, party_of_row = votes.memberships()
    parties = matrix.groupby(party_of_row, sort=False)
    deviations = parties.std(ddof=0).where(parties.count() > 1)
    topics = {EVERY_TOPIC: list(deviations.columns), **votes.topics}
    tables = {}
    for topic, items in topics.items():
        part = deviations.loc[:, deviations.columns.isin(items)]
        tables[topic] = pd.DataFrame({"deviation": part.mean(axis=1), "items": part.count(axis=1)})
    return pd.concat(tables, names=["topic", "party"])


def variation_chart(
    variation: pd.DataFrame, *, title: str = "Variation within parties", note: str = ""
) -> "Chart":
    """Return a heat map of topics by parties, the most united party first."""
    from probvaa.charts import heat_map

    topics, parties = (variation.index.unique(level) for level in (0, 1))
    table = variation["deviation"].unstack().reindex(index=topics, columns=parties)
    return heat_map(
        table[table.iloc[0].sort_values(kind="stable").index],
        title=title,
        subtitle=f"Standard deviation on an item, averaged over the topic's items. {note}",
        diverging=False,
        limits=(0, max(0.5, table.max().max())),
        ends=("united", "divided"),
    )
