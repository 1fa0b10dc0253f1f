"""Who votes alike: cosine similarity, blocs, and the variation within a party."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa.positions.result import Floats
from probvaa.votes.matrix import MIN_ITEMS, Votes, aligned, as_votes, split

if TYPE_CHECKING:
    from probvaa.charts import Chart


# Who votes alike: cosine similarity, and the blocs that clustering finds in it.


MAX_ACTORS = 5_000
_PAPER_BLOCS = 3
_NEAR_ENOUGH = 0.1
"""Actors within this cosine distance of each other are too alike to be different blocs."""
_GO_BETWEENS = 50


@dataclass(frozen=True, eq=False)
class Similarity:
    """Cosines from -1 (always opposed) to +1 (always alike); NaN without enough shared items."""

    _cosines: pd.DataFrame
    party: Mapping[str, str]
    paper_conventions: bool = False

    @cached_property
    def cosines(self) -> pd.DataFrame:
        """Actors by actors, in the order of the clustering, so that a bloc stands together."""
        from scipy.cluster.hierarchy import leaves_list

        leaves = leaves_list(self._linkage).tolist() if len(self._linkage) else []
        order = [*self._comparable.index[leaves], *self.incomparable]
        return self._cosines.loc[order, order]

    @cached_property
    def incomparable(self) -> list[str]:
        """Those who have a cosine with nobody else, such as one who always abstains."""
        return list(self._cosines.index[self._cosines.count() < 2])

    @property
    def merge_distances(self) -> list[float]:
        """The cosine distance (1 - cosine) at which each two clusters join, nearest first."""
        return list(self._linkage[:, 2])

    @property
    def linkage_method(self) -> Literal["single", "complete"]:
        """Whether two clusters are as far apart as their nearest members, or their farthest."""
        return "single" if self.paper_conventions else "complete"

    @property
    def least_bloc_cosine(self) -> float:
        """The cosine that every two actors in a default bloc reach. It is never negative.

        It lies halfway between 1 and the lowest cosine of any two actors. Votes on which all agree
        raise every cosine, and this limit with them.
        """
        lowest = np.nanmin(self._comparable.to_numpy(), initial=1.0)
        return float(min((1 + lowest) / 2, 1 - _NEAR_ENOUGH))

    def blocs(self, count: int | None = None) -> list[list[str]]:
        """Return the comparable actors in blocs: as many as `least_bloc_cosine` calls for.

        With a `count` there are that many, or fewer where distances tie. The paper's count is 3.
        """
        from scipy.cluster.hierarchy import fcluster

        if self._comparable.empty:
            return []
        if count or self.paper_conventions:
            numbers = fcluster(self._linkage, count or _PAPER_BLOCS, "maxclust")
        else:
            numbers = fcluster(self._linkage, 1 - self.least_bloc_cosine + 1e-9, "distance")
        bloc = pd.Series(numbers, self._comparable.index)
        ordered = bloc.reindex(self.cosines.index).dropna()
        return [list(members.index) for _, members in ordered.groupby(ordered, sort=False)]

    def chart(self, *, title: str = "Who votes alike", note: str = "") -> "Chart":
        """Return a heat map of the cosines. Actors too many to name go by their party."""
        from probvaa.charts import heat_map
        from probvaa.positions.chart import MOST_NAMES

        table = self.cosines
        if self.party and len(table) > MOST_NAMES:
            labels = [self.party.get(actor, "") for actor in table.index]
            table = table.set_axis(labels).set_axis(labels, axis=1)
        subtitle = f"Cosine similarity, ordered by {self.linkage_method}-linkage clustering. {note}"
        return heat_map(
            table, title=title, subtitle=subtitle, limits=(-1, 1), ends=("opposed", "alike")
        )

    @cached_property
    def _comparable(self) -> pd.DataFrame:
        # Sorted, so that the order of a file's rows does not decide between tied distances.
        actors = sorted(self._cosines.index.drop(self.incomparable), key=str)
        return self._cosines.loc[actors, actors]

    @cached_property
    def _linkage(self) -> Floats:
        # Imported here, because a fifth of a second is long for the commands that do not cluster.
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if self._comparable.empty:
            return np.empty((0, 4))
        distances = 1 - self._comparable.to_numpy()
        if not self.paper_conventions:
            distances = _through_others(distances)
        distances = np.nan_to_num(distances, nan=2)  # those whom nothing links join last
        return np.asarray(linkage(squareform(distances, checks=False), self.linkage_method))


def _through_others(distances: Floats) -> Floats:
    """Return the distances, with each unknown one taken as the shortest way over a third actor.

    A member and their substitute share no vote, but belong in one bloc.
    """
    unknown, ways = np.isnan(distances), distances.copy()
    for actor in np.flatnonzero(unknown.any(axis=1)):
        near = np.argsort(distances[actor])[:_GO_BETWEENS]
        onward = distances[np.ix_(near, unknown[actor])]
        ways[actor, unknown[actor]] = np.fmin.reduce(distances[actor, near, None] + onward)
    return np.fmin(ways, ways.T)


def similarity(votes: Votes | pd.DataFrame, *newcomers: Votes | pd.DataFrame) -> Similarity:
    """Return the cosine of every two actors, over the items that neither is missing."""
    votes = as_votes(votes)
    own = votes.matrix
    others = [aligned(newcomer, own.columns) for newcomer in newcomers]
    # A newcomer may well be one of the actors, entered again.
    others = [m.rename(index=lambda n: f"{n} (placed)" if n in own.index else n) for m in others]
    matrix = as_votes(pd.concat([own, *others])).matrix if others else own
    if not 2 <= len(matrix) <= MAX_ACTORS:
        raise InputError(
            f"Similarity needs 2 to {MAX_ACTORS:,} actors, and there are {len(matrix):,}."
        )
    # A committee can have fewer votes than the minimum, and then needs all of them.
    least = min(MIN_ITEMS, matrix.shape[1])
    cosines, _ = _cosines(matrix, matrix, least)
    table = pd.DataFrame(cosines, matrix.index, matrix.index)
    return Similarity(table, votes.party, votes.paper_conventions)


def nearest(votes: Votes | pd.DataFrame, newcomers: Votes | pd.DataFrame) -> pd.DataFrame:
    """Return one row for each newcomer and actor that have a cosine, the nearest first.

    `items` is how many they share, `same` on how many they take the same side, and `opposite` on
    how many they take opposite sides. Actors with the same cosine share a `rank`.
    """
    own = as_votes(votes).matrix
    new = aligned(newcomers, own.columns)
    cosines, shared = _cosines(new, own, MIN_ITEMS)
    theirs, ours = (np.sign(split(matrix)[0]) for matrix in (new, own))
    sided, net = abs(theirs) @ abs(ours).T, theirs @ ours.T
    counts = {"items": shared, "same": (sided + net) / 2, "opposite": (sided - net) / 2}
    falling = -cosines.round(9)
    ranks = np.array([np.searchsorted(np.sort(row), row) + 1 for row in falling], int)
    rows, columns = np.nonzero(~np.isnan(cosines))
    order = np.lexsort((falling[rows, columns], rows))
    at = rows[order], columns[order]
    return pd.DataFrame(
        {"newcomer": new.index[at[0]], "actor": own.index[at[1]], "cosine": cosines[at]}
        | {name: n[at].astype(int) for name, n in counts.items()}
        | {"rank": ranks.reshape(cosines.shape)[at]}
    )


def _cosines(left: pd.DataFrame, right: pd.DataFrame, least: int) -> tuple[Floats, Floats]:
    """Return the cosines of the rows of two matrices, and how many items each rests on."""
    a, has_a = split(left)
    b, has_b = (a, has_a) if right is left else split(right)
    shared, length_a = has_a @ has_b.T, a**2 @ has_b.T
    lengths = np.sqrt(length_a * (length_a.T if right is left else has_a @ (b**2).T))
    lengths[(lengths == 0) | (shared < least)] = np.nan
    return np.clip(a @ b.T / lengths, -1, 1), shared


# How much a party's members differ among themselves, or a model between its templates.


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
