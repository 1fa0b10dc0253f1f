"""How much a party's members differ among themselves, or a model between its templates."""

import pandas as pd

from probvaa.votes.matrix import Votes

EVERY_TOPIC = "(all)"


def variation(votes: Votes) -> pd.DataFrame:
    """Return the standard deviation of votes within each party, averaged over items.

    There is one row for each party and topic, and one with the topic `(all)`. `deviation` runs from
    0 (always united) to 1 (always split in halves). It rests on `items`: those on which at least
    two of the party have a vote, since one alone cannot differ.
    """
    parties = votes.matrix.groupby(votes.parties(), sort=False)
    deviations = parties.std(ddof=0).where(parties.count() > 1)
    topics = {EVERY_TOPIC: list(deviations.columns), **votes.topics}
    tables = {}
    for topic, items in topics.items():
        part = deviations.loc[:, deviations.columns.isin(items)]
        tables[topic] = pd.DataFrame({"deviation": part.mean(axis=1), "items": part.count(axis=1)})
    return pd.concat(tables, names=["topic", "party"])
