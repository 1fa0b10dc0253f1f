"""Who votes alike: cosine similarity, blocs, and the variation within a party."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.scale_names import ISSUE_NAMES
from probvaa._util.table_files import write_frame
from probvaa.positions.result import Floats
from probvaa.votes.matrix import MIN_ITEMS, Votes, aligned, as_votes, values_and_mask

if TYPE_CHECKING:
    from probvaa.charts import Chart

_MAX_ACTORS = 5_000
_PAPER_BLOCS = 3
_ALWAYS_ONE_BLOC = 0.1
"""Actors within this cosine distance of each other are too alike to be different blocs."""
_NEIGHBOURS_TRIED = 50
_ALL_TOPICS = "(all)"


@dataclass(frozen=True, eq=False)
class Similarity:
    """Cosines from -1 (always opposed) to +1 (always alike); NaN without enough shared items."""

    _cosines: pd.DataFrame
    party: Mapping[str, str]
    paper_conventions: bool = False

    @cached_property
    def cosines(self) -> pd.DataFrame:
        """Actors by actors, in the order of the clustering, so that each bloc is contiguous."""
        from scipy.cluster.hierarchy import leaves_list

        leaves = leaves_list(self._linkage).tolist() if len(self._linkage) else []
        order = [*self._comparable.index[leaves], *self.incomparable]
        return self._cosines.loc[order, order]

    @cached_property
    def incomparable(self) -> list[str]:
        """The actors that have a cosine with nobody else, such as one who always abstains."""
        return list(self._cosines.index[self._cosines.count() < 2])

    @property
    def merge_distances(self) -> list[float]:
        """The cosine distance (1 - cosine) at each merge of two clusters, smallest first."""
        return list(self._linkage[:, 2])

    @property
    def linkage_method(self) -> Literal["single", "complete"]:
        """Whether two clusters are as far apart as their nearest members, or their farthest."""
        return "single" if self.paper_conventions else "complete"

    @property
    def least_bloc_cosine(self) -> float:
        """The minimum cosine between any two actors of a default bloc. It is never negative.

        It lies halfway between 1 and the lowest cosine of any two actors. Votes on which all agree
        raise every cosine, and this limit with them.
        """
        lowest = np.nanmin(self._comparable.to_numpy(), initial=1.0)
        return float(min((1 + lowest) / 2, 1 - _ALWAYS_ONE_BLOC))

    def blocs(self, count: int | None = None) -> list[list[str]]:
        """Group the comparable actors into blocs, each within `least_bloc_cosine`.

        A `count` gives that many blocs instead, or fewer where distances tie. Under the paper's
        conventions it defaults to 3.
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

    def table(self) -> pd.DataFrame:
        """Return the cosines, with the rows' names under the heading `actor`."""
        return self.cosines.rename_axis("actor")

    def save(self, path: str | Path) -> None:
        """Write `table()` to a .csv, .tsv, .xlsx or .jsonl file."""
        write_frame(path, self.table())

    def chart(self, *, title: str = "Who votes alike", note: str = "") -> "Chart":
        """Return a heat map of the cosines. With many actors, the labels are their parties."""
        from probvaa.charts import heat_map
        from probvaa.positions.output import MOST_NAMES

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
        # Imported here, to save the commands that do not cluster a fifth of a second.
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if self._comparable.empty:
            return np.empty((0, 4))
        distances = 1 - self._comparable.to_numpy()
        if not self.paper_conventions:
            distances = _fill_unknown_distances(distances)
        distances = np.nan_to_num(distances, nan=2)  # unlinked actors merge last
        return np.asarray(linkage(squareform(distances, checks=False), self.linkage_method))


def similarity(votes: Votes | pd.DataFrame, *newcomers: Votes | pd.DataFrame) -> Similarity:
    """Return the cosine of every two actors, over the items that neither is missing."""
    votes = as_votes(votes)
    own = votes.matrix
    others = [aligned(newcomer, own.columns) for newcomer in newcomers]
    # A newcomer can have the same name as one of the actors.
    others = [m.rename(index=lambda n: f"{n} (placed)" if n in own.index else n) for m in others]
    matrix = as_votes(pd.concat([own, *others])).matrix if others else own
    if not 2 <= len(matrix) <= _MAX_ACTORS:
        raise InputError(
            f"Similarity needs 2 to {_MAX_ACTORS:,} actors, and there are {len(matrix):,}."
        )
    # A committee can have fewer votes than the minimum, and then needs all of them.
    least = min(MIN_ITEMS, matrix.shape[1])
    cosines, _ = _cosines(matrix, matrix, least)
    table = pd.DataFrame(cosines, matrix.index, matrix.index)
    return Similarity(table, votes.party, votes.paper_conventions)


def nearest(votes: Votes | pd.DataFrame, newcomers: Votes | pd.DataFrame) -> pd.DataFrame:
    """Return a row for each pair of a newcomer and an actor that has a cosine, nearest first.

    `items` counts the items that they share. `same` and `opposite` count those on which they take
    the same side, and opposite sides. Actors with the same cosine share a `rank`.
    """
    own = as_votes(votes).matrix
    new = aligned(newcomers, own.columns)
    cosines, shared = _cosines(new, own, MIN_ITEMS)
    theirs, ours = (np.sign(values_and_mask(matrix)[0]) for matrix in (new, own))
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


class Variation(pd.DataFrame):
    """A DataFrame with a row for each topic and party, which can also chart and save itself.

    The topic `(all)` covers every item. `deviation` runs from 0 (always united) to 1 (always split
    in halves). `items` counts the items behind it: those on which two or more members voted.
    A selection from it is a plain DataFrame, and `Variation(frame)` makes that chartable again.
    """

    def save(self, path: str | Path) -> None:
        """Write the table to a .csv, .tsv, .xlsx or .jsonl file."""
        write_frame(path, self)

    def chart(self, *, title: str = "Variation within parties", note: str = "") -> "Chart":
        """Return a heat map of topics by parties, the most united party first."""
        from probvaa.charts import heat_map

        topics, parties = (self.index.unique(level) for level in (0, 1))
        table = self["deviation"].unstack().reindex(index=topics, columns=parties)
        table = table.rename(index=topic_name)
        return heat_map(
            table[table.iloc[0].sort_values(kind="stable").index],
            title=title,
            subtitle=f"Standard deviation on an item, averaged over the topic's items. {note}",
            diverging=False,
            limits=(0, max(0.5, table.max().max())),
            ends=("united", "divided"),
        )


def topic_name(topic: str) -> str:
    """Return a topic as a reader sees it. Only a questionnaire's known issues have another name."""
    return ISSUE_NAMES[topic].name if topic in ISSUE_NAMES else topic


def variation(votes: Votes) -> Variation:
    """Return the standard deviation of votes within each party, averaged over items."""
    votes = as_votes(votes)
    matrix, party_of_row = votes.memberships()
    parties = matrix.groupby(party_of_row, sort=False)
    deviations = parties.std(ddof=0).where(parties.count() > 1)
    topics = {_ALL_TOPICS: list(deviations.columns), **votes.topics}
    tables = {}
    for topic, items in topics.items():
        part = deviations.loc[:, deviations.columns.isin(items)]
        tables[topic] = pd.DataFrame({"deviation": part.mean(axis=1), "items": part.count(axis=1)})
    return Variation(pd.concat(tables, names=["topic", "party"]))


def _fill_unknown_distances(distances: Floats) -> Floats:
    """Return the distances, with each unknown one set to the shortest path through a third actor.

    A member and their substitute share no vote, but belong in one bloc.
    """
    unknown, ways = np.isnan(distances), distances.copy()
    for actor in np.flatnonzero(unknown.any(axis=1)):
        near = np.argsort(distances[actor])[:_NEIGHBOURS_TRIED]
        onward = distances[np.ix_(near, unknown[actor])]
        ways[actor, unknown[actor]] = np.fmin.reduce(distances[actor, near, None] + onward)
    return np.fmin(ways, ways.T)


def _cosines(left: pd.DataFrame, right: pd.DataFrame, least: int) -> tuple[Floats, Floats]:
    """Return the cosines of the rows of two matrices, and how many items each pair shares."""
    a, has_a = values_and_mask(left)
    b, has_b = (a, has_a) if right is left else values_and_mask(right)
    shared, length_a = has_a @ has_b.T, a**2 @ has_b.T
    lengths = np.sqrt(length_a * (length_a.T if right is left else has_a @ (b**2).T))
    lengths[(lengths == 0) | (shared < least)] = np.nan
    return np.clip(a @ b.T / lengths, -1, 1), shared
